//! The large files of snapshots, which are pruned apart from them.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use oops_common::{Result, name::Name};
use oops_store::{
    Body, Class, Folder, Id, Node, key,
    log::Entry,
    objects::LARGE,
    state::{MAX_DEPTH, Reader},
    timeline::{Role, Timeline},
    trigger::Ends,
};

use crate::retain;

/// Of local data that takes this much for each version, only the last [`VERSIONS`] are kept.
const COSTLY: u64 = 8 << 20;
const VERSIONS: usize = 2;

/// A large file in a snapshot.
#[derive(Clone, Debug, PartialEq)]
pub struct LargeFile {
    pub path: Name,
    pub id: Id,
    pub class: Class,
}

pub type LargeFiles = Rc<Vec<LargeFile>>;

/// Finds large files, and looks at each directory only once.
pub struct Finder<'a> {
    reader: &'a Reader<'a>,
    /// The large objects, if source is wanted too. A snapshot does not record the sizes of source files.
    large_objects: Option<&'a HashSet<Id>>,
    known: HashMap<Folder, LargeFiles>,
}

impl<'a> Finder<'a> {
    /// A finder of local data and secrets.
    pub fn of_data(reader: &'a Reader<'a>) -> Finder<'a> {
        Finder { reader, large_objects: None, known: HashMap::default() }
    }

    /// A finder of files of every class.
    pub fn of_all(reader: &'a Reader<'a>, large_objects: &'a HashSet<Id>) -> Finder<'a> {
        Finder { large_objects: Some(large_objects), ..Finder::of_data(reader) }
    }

    /// The large files of each snapshot.
    pub fn in_each(mut self, entries: &[Entry]) -> Result<Vec<LargeFiles>> {
        let mut all = Vec::new();
        for entry in entries {
            let top = self.reader.top(entry.state())?;
            let inside = self.below(top.node(b""), 0)?;
            let outside = self.below(top.node(key::OUTSIDE), 0)?;
            if outside.is_empty() {
                all.push(inside);
            } else {
                all.push(Rc::new(inside.iter().cloned().chain(prefixed(key::OUTSIDE, &outside)).collect()));
            }
        }
        Ok(all)
    }

    fn below(&mut self, node: Node, depth: usize) -> Result<LargeFiles> {
        let Some(mut folder) = node.folder() else { return Ok(Rc::default()) };
        if depth > MAX_DEPTH {
            return Ok(Rc::default());
        }
        if self.large_objects.is_none() {
            // Local data is all in the side tree, so two directories that differ only in source count as one.
            if node.class == Class::Git || folder.side == Id::NONE {
                return Ok(Rc::default());
            }
            folder.source = Id::NONE;
        }
        if let Some(known) = self.known.get(&folder) {
            return Ok(Rc::clone(known));
        }
        let mut found = Vec::new();
        for (name, child) in self.reader.list(&node)?.iter() {
            let is_large = |id| match self.large_objects {
                Some(large) => large.contains(&id),
                None => child.size >= LARGE && child.class != Class::Git,
            };
            match child.body {
                Body::File(id) if is_large(id) => found.push(LargeFile { path: name.clone(), id, class: child.class }),
                Body::Dir(_) => found.extend(prefixed(name, &self.below(*child, depth + 1)?)),
                _ => {}
            }
        }
        let found = Rc::new(found);
        self.known.insert(folder, Rc::clone(&found));
        Ok(found)
    }
}

/// The files of a directory, with the directory put before their paths.
fn prefixed(dir: &[u8], files: &[LargeFile]) -> impl Iterator<Item = LargeFile> {
    files.iter().map(move |file| LargeFile { path: key::join(dir, &file.path), ..file.clone() })
}

/// Whether a file is missing from the snapshot after its own, or that one has not saved it.
fn is_missing_next(files: &[LargeFiles], at: usize, file: &LargeFile) -> bool {
    files.get(at + 1).is_none_or(|next| !has_path(next, &file.path))
}

fn has_path(files: &[LargeFile], path: &Name) -> bool {
    files.iter().any(|file| file.path == *path)
}

/// The old versions of local data that is rewritten from end to end. `cost` is what a version takes if it shares
/// nothing with another. One stays if a call named it, if it is pinned, if oops replaced it, or if it was the last
/// before the file went missing: those are what people come back for.
pub fn outdated(timeline: &Timeline, files: &[LargeFiles], cost: impl Fn(Id) -> u64) -> HashSet<Id> {
    let mut recent = HashMap::<&Name, Vec<Id>>::default();
    let mut wanted = HashSet::default();
    let mut costly = HashSet::default();
    for (at, entry) in timeline.entries.iter().enumerate().rev() {
        let named = timeline.named(timeline.spans[at].pre.unwrap_or(at));
        for file in files[at].iter().filter(|file| cost(file.id) >= COSTLY) {
            costly.insert(file.id);
            let versions = recent.entry(&file.path).or_default();
            if versions.len() < VERSIONS && !versions.contains(&file.id) {
                versions.push(file.id);
            }
            let is_replaced = matches!(timeline.spans[at].role, Role::Restore | Role::Commit)
                && files.get(at + 1).is_none_or(|next| !next.contains(file));
            if is_replaced
                || versions.contains(&file.id)
                || is_missing_next(files, at, file)
                || entry.pinned
                || named.covers(&file.path)
            {
                wanted.insert(file.id);
            }
        }
    }
    &costly - &wanted
}

/// How much a version of a large file would be missed. The first is missed least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    /// It came and went within one turn, or git has repacked it.
    Passing,
    /// A turn began or ended with it, and a later version has taken its place.
    Superseded,
    /// It is the last copy of a file that has gone.
    Last,
    /// The newest snapshot or a pin has it, or the last turn that changed a large file began with it.
    Protected,
}

/// What is known of one version of a large file.
#[derive(Clone, Copy, Debug)]
pub struct Appraisal {
    /// The most that any snapshot makes it worth.
    pub worth: Worth,
    /// The position of the newest snapshot that has it.
    pub last_seen: usize,
}

/// Appraises each version. Only the snapshots that are `needed` count.
pub fn appraise(timeline: &Timeline, files: &[LargeFiles], needed: &[bool]) -> HashMap<Id, Appraisal> {
    let entries = timeline.entries;
    let newest = entries.iter().rposition(|entry| !entry.dropped && !entry.is_import());
    let has_changed_since = |at: &usize| files[*at..].iter().any(|later| *later != files[*at]);
    let last_turn = (0..entries.len()).rev().filter(|at| timeline.spans[*at].role.is_turn()).find(has_changed_since);
    let is_pinned = retain::whole_units(timeline, |at| entries[at].pinned);
    let still_has_git = newest.is_some_and(|newest| files[newest].iter().any(|file| file.class == Class::Git));
    let mut versions: HashMap<Id, Appraisal> = HashMap::default();
    for at in (0..entries.len()).filter(|at| needed[*at]) {
        let is_within_a_turn = entries[at].turn.is_some() && entries[at].meaning().ends != Ends::Turn;
        let is_passing = is_within_a_turn || entries[at].is_interim();
        for file in files[at].iter() {
            let has_gone = !files[at + 1..].iter().any(|later| has_path(later, &file.path));
            let worth = if Some(at) == newest || is_pinned[at] {
                Worth::Protected
            } else if file.class == Class::Git && still_has_git {
                Worth::Passing
            } else if Some(at) == last_turn {
                Worth::Protected
            } else if has_gone {
                Worth::Last
            } else if is_passing {
                Worth::Passing
            } else {
                Worth::Superseded
            };
            let worth = versions.get(&file.id).map_or(worth, |known| known.worth.max(worth));
            versions.insert(file.id, Appraisal { worth, last_seen: at });
        }
    }
    versions
}

#[cfg(test)]
mod tests {
    use super::*;

    fn versions_of_db(versions: &[Option<u8>]) -> Vec<LargeFiles> {
        let file = |version| LargeFile { path: "db".into(), id: Id([version; 20]), class: Class::Local };
        versions.iter().map(|version| Rc::new(version.map(file).into_iter().collect())).collect()
    }

    #[test]
    fn costly_old_versions_go_unless_someone_may_come_back_for_them() {
        let files = versions_of_db(&[Some(1), Some(2), Some(3), None, Some(4), Some(5), Some(6), Some(6), Some(7)]);
        let mut entries: Vec<Entry> = files.iter().map(|_| Entry::new("manual")).collect();
        entries[0].named = vec!["db".into()];
        entries[4].trigger = "pre-restore".into();
        let timeline = Timeline::outline(&entries);
        assert_eq!(outdated(&timeline, &files, |_| COSTLY), [2, 5].map(|n| Id([n; 20])).into_iter().collect());
        assert!(outdated(&timeline, &files, |_| 0).is_empty());
    }

    #[test]
    fn a_version_is_worth_what_its_most_valued_snapshot_makes_it() {
        use Worth::*;
        let script = [
            ("prompt", "a", Some(1)),
            ("post-tool", "a", Some(2)),
            ("post-turn", "a", Some(3)),
            ("prompt", "b", Some(3)),
            ("post-tool", "b", Some(4)),
            ("post-tool", "b", Some(5)),
            ("post-turn", "b", None),
            ("prompt", "c", None),
        ];
        let entries = script.map(|(trigger, turn, _)| Entry { turn: Some(turn.into()), ..Entry::new(trigger) });
        let found =
            appraise(&Timeline::outline(&entries), &versions_of_db(&script.map(|(_, _, version)| version)), &[true; 8]);
        assert_eq!([1, 2, 3, 4, 5].map(|n| found[&Id([n; 20])].worth), [Superseded, Passing, Protected, Passing, Last]);
    }
}
