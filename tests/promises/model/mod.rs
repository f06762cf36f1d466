//! Random histories of edits, snapshots, restores, reverts and prunes, held against a model.
//!
//! `OOPS_TEST_HISTORIES=N` runs more, and `OOPS_TEST_SEED=N` says where to start.

pub mod edits;
mod oracle;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
};

use oracle::{Class, Moment, Rewind};
use serde_json::Value;

use crate::{
    rig::{self, Dice, Tools},
    support::{self, Ran, Tree, World, assert_same},
};

const TRACKED: &[&str] = &["data/a", "x.db", "node_modules/b"];

struct History {
    world: World,
    dice: Dice,
    tracked: &'static [&'static str],
    snapshots: Vec<(String, Moment)>,
    /// What the newest snapshot names.
    named: Option<PathBuf>,
    /// What has been done, for the report of a failure.
    story: Vec<String>,
    /// How many restores and reverts changed a file.
    applied: usize,
    /// How many held files a call changed.
    held: usize,
}

fn changes(ran: &Ran) -> Vec<Value> {
    ran.records().into_iter().filter(|record| record["type"] == "change").collect()
}

/// Each listed change happened, and nothing else did but directories coming and going with their files.
fn assert_previewed(listed: &[Value], before: &Tree, after: &Tree) {
    let ops = listed.iter().filter(|change| change["op"] != "keep");
    let ops: BTreeMap<PathBuf, &str> =
        ops.map(|change| (rig::path_of(change), change["op"].as_str().unwrap())).collect();
    for path in before.keys().chain(after.keys()).chain(ops.keys()) {
        let implied = || ops.keys().any(|other| other != path && other.starts_with(path));
        let holds = match (ops.get(path).copied(), before.get(path), after.get(path)) {
            (Some("create"), None, Some(_)) | (Some("delete"), Some(_), None) => true,
            (Some("overwrite" | "merge"), Some(old), Some(new)) => old != new,
            (None, None, Some(_)) | (None, Some(_), None) => implied(),
            (None, old, new) => old == new,
            _ => false,
        };
        assert!(holds, "the preview said {:?} of {path:?}, which is not what happened", ops.get(path));
    }
}

impl History {
    fn new(seed: u64) -> History {
        let (world, mut dice) = (rig::empty(), Dice(seed));
        let tracked = if dice.one_in(5) { TRACKED } else { &[] };
        if !tracked.is_empty() {
            let paths = tracked.join(" ");
            world.sh(&format!("git init -q --template=; mkdir data node_modules; touch {paths}; git add {paths}"));
        }
        std::fs::create_dir(world.root.with_file_name("outside")).unwrap();
        History { world, dice, tracked, snapshots: Vec::new(), named: None, story: Vec::new(), applied: 0, held: 0 }
    }

    fn now(&self) -> Moment {
        Moment {
            tree: self.world.tree(),
            tracked: self.tracked,
            named: None,
            named_before: self.named.clone(),
            held: Vec::new(),
        }
    }

    fn run(&mut self, tool: &str, args: &[&OsStr]) -> Ran {
        let files = self.world.tree().into_iter().map(|(path, (mode, bytes))| {
            format!("  {mode:6o} {path:?} {}\n", bytes[..bytes.len().min(40)].escape_ascii())
        });
        let (files, ran) = (files.collect::<String>(), self.world.tool(tool, args));
        self.story.push(format!("{files}$ {tool} {args:?}: {}\n{}{}", ran.code, ran.stdout, ran.stderr));
        ran
    }

    fn edit(&mut self, most: usize) {
        for _ in 0..=self.dice.below(most) {
            edits::change(&self.world.root, &mut self.dice);
        }
    }

    fn snap(&mut self) {
        let mut now = self.now();
        // A named symlink names its target too, which the model leaves to the hook's tests.
        let plain = now.tree.iter().filter(|(_, (mode, _))| mode & 0o170000 != 0o120000);
        let plain: Vec<PathBuf> = plain.map(|(path, _)| path.clone()).collect();
        now.named = (!plain.is_empty() && self.dice.one_in(4)).then(|| self.dice.pick(&plain));
        let named = now.named.as_ref().map(|path| self.world.root.join(path));
        let args: Vec<&OsStr> = named.iter().flat_map(|path| ["--also".as_ref(), path.as_os_str()]).collect();
        let ran = self.run("oops-snap", &args);
        assert_eq!(ran.code, 0);
        self.world.expect(&now.tree);
        self.named.clone_from(&now.named);
        self.snapshots.push((rig::text(&ran.records()[0]["id"]), now));
    }

    fn request(&mut self, trigger: &str) -> Value {
        let request = serde_json::json!({"trigger": trigger, "session": "s", "call": "c"});
        let ran = self.world.feed("oops-snap --stdin", request.to_string().as_bytes());
        self.story.push(format!("{request}: {}", ran.stdout));
        ran.records().remove(0)
    }

    /// An agent's call that names nothing. Its snapshot gets the secrets that it changes, and no others.
    fn call(&mut self) {
        let path = self.world.root.join(".env");
        if self.dice.one_in(2) && path.symlink_metadata().is_err() {
            std::fs::write(&path, "held\n").unwrap();
        }
        let mut then = self.now();
        let id = rig::text(&self.request("pre-bash")["id"]);
        self.named = None;
        self.edit(8);
        if self.dice.one_in(2) && path.is_file() {
            rig::remove(&path);
            std::fs::write(&path, "changed\n").unwrap();
        }
        // An interrupted call has no end.
        let is_ended = !self.dice.one_in(3);
        if is_ended {
            self.request("post-tool");
        }
        let after = self.world.tree();
        then.held = then.changed_secrets(&after);
        self.held += then.held.len();
        let (kept, undo) = self.apply(&[&id, "--revert", "--on-conflict", "skip"].map(OsStr::new));
        let reverted = self.now();
        for path in &then.held {
            let is_said = kept.iter().any(|kept| path.starts_with(kept));
            assert!(reverted.tree.get(path) == then.tree.get(path) || is_said, "{path:?} is not back");
        }
        self.take_back(undo, &after);
        assert_same(&self.world.written_out(&id), &then.saved());
        self.request("post-turn");
    }

    /// Previews and applies, and gives the paths that were kept and the ID that takes it back.
    fn apply(&mut self, args: &[&OsStr]) -> (Vec<PathBuf>, Option<String>) {
        let before = self.world.tree();
        let preview = self.run("oops-restore", &[&["-n".as_ref()], args].concat());
        self.world.expect(&before);
        let ran = self.run("oops-restore", &[&["-f".as_ref()], args].concat());
        let (listed, result) = (changes(&ran), ran.records().pop().expect("a result"));
        assert_eq!(changes(&preview), listed, "the preview is the plan");
        assert_eq!(ran.code == 0, result["errors"] == serde_json::json!([]), "the status tells of errors");
        assert_previewed(if ran.code == 3 { &[] } else { &listed }, &before, &self.world.tree());
        self.applied += usize::from(before != self.world.tree());
        self.named.take_if(|_| result["applied"] == true);
        let kept = listed.iter().filter(|change| change["op"] == "keep").map(rig::path_of).collect();
        (kept, result["undo"].as_str().map(String::from))
    }

    /// Promise 1: what a restore did can be taken back, in either way, with nothing lost.
    fn take_back(&mut self, undo: Option<String>, before: &Tree) {
        let (now, Some(undo)) = (self.now(), undo) else { return self.world.expect(before) };
        let changed = || before.keys().chain(now.tree.keys()).filter(|path| before.get(*path) != now.tree.get(*path));
        // What `.oopsignore` matches by now stays, so there the old bytes can only be written out.
        let is_left_out = |path: &PathBuf| path.ancestors().any(|at| now.class(at) == Some(Class::LeftOut));
        if changed().any(is_left_out) {
            let out = self.world.top.join(format!("tmp/{undo}"));
            self.run("oops-restore", &[undo.as_ref(), "--into".as_ref(), out.as_os_str()]);
            let saved = support::tree(&out);
            return changed().for_each(|path| assert_eq!(saved.get(path), before.get(path), "{path:?}"));
        }
        let args = ["-f", &undo, "--revert"].map(OsStr::new);
        let length = 2 + self.dice.below(2);
        self.run("oops-restore", &args[..length]);
        self.world.expect(before);
    }

    fn restore(&mut self) {
        let ((id, then), now) = (self.dice.pick(&self.snapshots), self.now());
        let saved: Vec<PathBuf> = then.saved().into_keys().collect();
        // A path is resolved as the shell would, so it must not lead through what is a symlink now.
        let is_direct = |path: &PathBuf| path.ancestors().skip(1).all(|dir| now.tree.get(dir).is_none_or(rig::is_dir));
        let only = (!saved.is_empty() && self.dice.one_in(5)).then(|| self.dice.pick(&saved)).filter(is_direct);
        let ignored = self.dice.one_in(4);
        let mut args = vec![OsStr::new(&id)];
        args.extend(ignored.then_some(OsStr::new("--ignored")));
        args.extend(only.iter().flat_map(|path| ["--".as_ref(), path.as_os_str()]));
        let (kept, undo) = self.apply(&args);
        Rewind { then: &then, now: &now, ignored, only: only.as_deref() }.check(&self.world.tree(), &kept);
        if !self.dice.one_in(4) {
            self.take_back(undo, &now.tree);
        }
    }

    fn revert(&mut self) {
        let (id, before) = (self.dice.pick(&self.snapshots).0, self.world.tree());
        let on_conflict = self.dice.pick(&["abort", "skip", "markers"]);
        let (_, undo) = self.apply(&[&id, "--revert", "--on-conflict", on_conflict].map(OsStr::new));
        self.take_back(undo, &before);
    }

    fn play(&mut self) {
        self.edit(20);
        self.snap();
        for _ in 0..3 {
            self.edit(8);
            match self.dice.below(8) {
                0..=2 => self.snap(),
                3 => self.revert(),
                _ => self.restore(),
            }
        }
        if self.dice.one_in(2) {
            self.call();
        }
        if self.dice.one_in(4) {
            assert_eq!(self.run("oops-prune", &[]).code, 0);
        }
        let (id, then) = self.dice.pick(&self.snapshots);
        assert_same(&self.world.written_out(&id), &then.saved());
        assert_same(&support::tree(&self.world.root.with_file_name("outside")), &Tree::new());
    }
}

#[test]
fn random_histories_keep_the_promises() {
    let (first, count) =
        (rig::setting("OOPS_TEST_SEED").unwrap_or(0), rig::setting("OOPS_TEST_HISTORIES").unwrap_or(100));
    let (mut failed, mut applied) = (Vec::new(), 0);
    let mut held = 0;
    for seed in first..first + count {
        let mut history = History::new(seed);
        if catch_unwind(AssertUnwindSafe(|| history.play())).is_err() {
            let story = if failed.is_empty() { history.story.join("\n") } else { String::new() };
            println!("{story}\nThat was OOPS_TEST_SEED={seed} OOPS_TEST_HISTORIES=1");
            failed.push(seed);
        }
        applied += history.applied;
        held += history.held;
    }
    rig::report(format!(
        "{count} histories, with {applied} restores and reverts that changed files, and {held} held files"
    ));
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(count < 20 || applied as u64 > count, "the histories hardly restore anything");
    assert!(count < 50 || held > 0, "no call changes a held file");
}
