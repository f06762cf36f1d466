//! Writing a transcript.

use std::{fs, io::Write, path::PathBuf};

use serde_json::{Value, json};

use crate::support::World;

pub struct Transcript<'a> {
    world: &'a World,
    pub path: PathBuf,
    /// The next line's parent.
    pub last: Value,
    /// The lines so far, and the seconds since 10:00.
    pub count: u32,
}

impl<'a> Transcript<'a> {
    /// One at a path in the client's directory.
    pub fn new(world: &'a World, path: &str) -> Transcript<'a> {
        let path = world.home.join(".claude").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        Transcript { world, path, last: Value::Null, count: 0 }
    }

    fn time(&self) -> String {
        format!("2026-01-01T10:{:02}:{:02}.000Z", self.count / 60, self.count % 60)
    }

    pub fn append(&mut self, line: &Value) {
        writeln!(fs::File::options().create(true).append(true).open(&self.path).unwrap(), "{line}").unwrap();
        self.count += 1;
    }

    /// Adds a line to the tree.
    pub fn add(&mut self, mut line: Value) {
        line["uuid"] = format!("{}-{}", self.path.file_stem().unwrap().display(), self.count).into();
        line["parentUuid"] = std::mem::replace(&mut self.last, line["uuid"].clone());
        line["cwd"] = json!(self.world.root);
        line["timestamp"] = self.time().into();
        self.append(&line);
    }

    pub fn result(&mut self, result: Value) {
        self.add(json!({"type": "user", "toolUseResult": result}));
    }

    pub fn write(&mut self, path: &str, content: &str) {
        self.result(json!({"type": "create", "filePath": self.world.root.join(path), "content": content}));
    }

    pub fn edit(&mut self, path: &str, old: &str, new: &str) {
        self.result(json!({"filePath": self.world.root.join(path), "oldString": old, "newString": new}));
    }

    pub fn read(&mut self, path: &str, content: &str, start: usize, total: usize) {
        let path = self.world.root.join(path);
        self.result(json!({"file": {"filePath": path, "content": content, "startLine": start, "totalLines": total}}));
    }

    /// Copies a file of the project to the file history.
    pub fn back_up(&mut self, path: &str) {
        let dir = self.world.home.join(".claude/file-history").join(self.path.file_stem().unwrap());
        let name = format!("{}@v1", self.count);
        fs::create_dir_all(&dir).unwrap();
        fs::copy(self.world.root.join(path), dir.join(&name)).unwrap();
        let backup = json!({"backupFileName": name, "backupTime": self.time()});
        self.append(&json!({"type": "file-history-delta", "trackingPath": path, "backup": backup}));
    }
}
