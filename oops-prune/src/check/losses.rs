//! Walking snapshots to find the paths whose objects are not sound, and putting that in words.

use std::{collections::BTreeMap, rc::Rc};

use foldhash::{HashMap, HashSet};
use oops_common::name::Name;
use oops_store::{
    Folder, Id, Node, key,
    log::Log,
    state::{MAX_DEPTH, Reader, State},
};

use crate::report::Line;

/// What a snapshot has lost.
#[derive(Debug, PartialEq)]
pub enum Loss {
    /// These paths, which may be none.
    Paths(Vec<Name>),
    Everything,
}

/// Finds losses, and looks at each directory only once.
pub struct Walker<'a> {
    reader: &'a Reader<'a>,
    sound: &'a HashSet<Id>,
    /// What [`Walker::lost_below`] has said of each directory.
    known: HashMap<Folder, Option<Rc<Vec<Name>>>>,
}

impl<'a> Walker<'a> {
    pub fn new(reader: &'a Reader<'a>, sound: &'a HashSet<Id>) -> Walker<'a> {
        Walker { reader, sound, known: HashMap::default() }
    }

    /// The loss of each snapshot.
    pub fn losses_in_log(&mut self, log: &Log) -> Vec<Loss> {
        log.entries.iter().map(|entry| self.loss_in_state(entry.state())).collect()
    }

    pub fn loss_in_state(&mut self, state: State) -> Loss {
        let Ok(top) = self.reader.top(state) else { return Loss::Everything };
        if !self.sound.contains(&state.tree) {
            return Loss::Everything;
        }
        let mut lost = Vec::new();
        for start in [b"", key::OUTSIDE] {
            let Some(paths) = self.lost_below(&top.node(start), 0) else { return Loss::Everything };
            lost.extend(paths.iter().map(|path| key::join(start, path)));
        }
        Loss::Paths(lost)
    }

    /// The lost paths below a directory, relative to it, or `None` if the directory itself cannot be read.
    fn lost_below(&mut self, dir: &Node, depth: usize) -> Option<Rc<Vec<Name>>> {
        let folder = dir.folder()?;
        if let Some(known) = self.known.get(&folder) {
            return known.clone();
        }
        let lost = self.walk(dir, depth).map(Rc::new);
        self.known.insert(folder, lost.clone());
        lost
    }

    fn walk(&mut self, dir: &Node, depth: usize) -> Option<Vec<Name>> {
        if depth > MAX_DEPTH {
            return None;
        }
        let mut lost = Vec::new();
        for (name, child) in self.reader.list(dir).ok()?.iter() {
            if child.is_dir() {
                match self.lost_below(child, depth + 1) {
                    Some(paths) => lost.extend(paths.iter().map(|path| key::join(name, path))),
                    None => lost.push(name.clone()),
                }
            } else if child.blob().is_some_and(|id| !self.sound.contains(&id)) {
                lost.push(name.clone());
            }
        }
        Some(lost)
    }
}

pub fn damage(id: Option<&String>, path: Option<&Name>, reason: impl ToString) -> Line {
    Line::Damage { id: id.cloned(), path: path.cloned(), reason: reason.to_string() }
}

/// Lines that name the `losses` of a log's snapshots. A path is named once, with the newest snapshot that has lost it.
pub fn describe(log: &Log, losses: &[Loss]) -> Vec<Line> {
    struct LostIn<'a> {
        newest: &'a String,
        older: usize,
    }

    let mut lines = Vec::new();
    let mut by_path = BTreeMap::<&Name, LostIn>::new();
    for (entry, loss) in log.entries.iter().zip(losses) {
        let Loss::Paths(paths) = loss else {
            lines.push(damage(Some(&entry.id), None, "all of it is lost"));
            continue;
        };
        for path in paths {
            let older = by_path.get(path).map_or(0, |lost| lost.older + 1);
            by_path.insert(path, LostIn { newest: &entry.id, older });
        }
    }
    for (path, LostIn { newest, older }) in by_path {
        let reason = if older == 0 { "lost".into() } else { format!("lost, and in {older} older snapshots too") };
        lines.push(damage(Some(newest), Some(path), reason));
    }
    if log.damaged > 0 {
        let reason = format!("{} of the log's lines cannot be read, and their snapshots are lost", log.damaged);
        lines.push(damage(None, None, reason));
    }
    lines
}
