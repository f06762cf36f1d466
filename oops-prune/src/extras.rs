//! Large extras, which are pruned apart from their snapshots, and taking any path out of snapshots.

use std::{collections::BTreeMap, rc::Rc};

use foldhash::{HashMap, HashSet};
use oops_common::{Result, name::Name};
use oops_store::{
    Body, Class, Id, Node, Reason, key,
    log::Entry,
    objects::{Batch, LARGE},
    state::{Reader, State},
    timeline::{Role, Timeline},
};

/// Of local data from this size on, only the last [`VERSIONS`] versions are kept.
const VERSIONED: u64 = 8 << 20;
const VERSIONS: usize = 2;

/// A large file that is not source or git state.
#[derive(Clone, Debug, PartialEq)]
pub struct Extra {
    pub path: Name,
    pub id: Id,
    pub size: u64,
}

/// The large extras of each snapshot.
pub fn large(reader: &Reader, entries: &[Entry]) -> Result<Vec<Rc<Vec<Extra>>>> {
    let mut known: HashMap<Id, Rc<Vec<Extra>>> = HashMap::default();
    for entry in entries {
        if known.contains_key(&entry.side) {
            continue;
        }
        let (top, mut found) = (reader.top(entry.state())?, Vec::new());
        for start in [b"", key::OUTSIDE] {
            reader.walk(start, &top.node(start), &mut |path, node| {
                if let (Body::File(id), Class::Local | Class::Secret, LARGE..) = (node.body, node.class, node.size) {
                    found.push(Extra { path: path.clone(), id, size: node.size });
                }
                node.class != Class::Git && node.folder().is_some_and(|folder| folder.side != Id::NONE)
            })?;
        }
        known.insert(entry.side, Rc::new(found));
    }
    Ok(entries.iter().map(|entry| Rc::clone(&known[&entry.side])).collect())
}

/// For each snapshot, the extras that are old versions. A version stays if a call named it, if it
/// is pinned, if oops replaced it, or if it was the last before the file went missing: those are
/// what people come back for.
pub fn outdated(timeline: &Timeline, extras: &[Rc<Vec<Extra>>]) -> Vec<Vec<Extra>> {
    let (mut recent, mut wanted) = (HashMap::<&Name, Vec<Id>>::default(), HashSet::default());
    for (at, entry) in timeline.entries.iter().enumerate().rev() {
        let named = timeline.named(timeline.spans[at].pre.unwrap_or(at));
        for extra in extras[at].iter() {
            let versions = recent.entry(&extra.path).or_default();
            if versions.len() < VERSIONS && !versions.contains(&extra.id) {
                versions.push(extra.id);
            }
            let is_last = extras.get(at + 1).is_none_or(|next| next.iter().all(|other| other.path != extra.path));
            let is_replaced = matches!(timeline.spans[at].role, Role::Restore | Role::Commit)
                && extras.get(at + 1).is_none_or(|next| !next.contains(extra));
            if extra.size < VERSIONED
                || is_replaced
                || versions.contains(&extra.id)
                || is_last
                || entry.pinned
                || named.covers(&extra.path)
            {
                wanted.insert(extra.id);
            }
        }
    }
    extras.iter().map(|extras| extras.iter().filter(|extra| !wanted.contains(&extra.id)).cloned().collect()).collect()
}

/// Gives snapshots new states. Their IDs stay.
pub struct Editor<'a> {
    pub reader: &'a Reader<'a>,
    pub batch: Batch<'a>,
    last: Option<(State, BTreeMap<Name, Node>, Entry)>,
}

impl<'a> Editor<'a> {
    pub fn new(reader: &'a Reader<'a>) -> Editor<'a> {
        Editor { reader, batch: Batch::new(reader.objects), last: None }
    }

    /// Makes a snapshot say that it has not saved some paths.
    pub fn leave_out(&mut self, entry: &mut Entry, paths: impl Iterator<Item = Name>, reason: Reason) -> Result<()> {
        let (state, edits): (_, BTreeMap<_, _>) =
            (entry.state(), paths.map(|path| (path, Node::skipped(reason))).collect());
        match &self.last {
            _ if edits.is_empty() => return Ok(()),
            Some((before, same, edited)) if (before, same) == (&state, &edits) => {
                entry.set_state(edited.state(), Some(edited), &self.batch)?
            }
            _ => {
                let edited = self.reader.amend(&self.batch, state, &edits)?;
                entry.set_state(edited, Some(&entry.clone()), &self.batch)?;
                self.last = Some((state, edits, entry.clone()));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_versions_go_unless_someone_may_come_back_for_them() {
        let versions = [Some(1), Some(2), Some(3), None, Some(4), Some(5), Some(6), Some(6), Some(7)];
        let mut entries = versions.map(|_| Entry::new("manual"));
        entries[0].named = vec!["db".into()];
        entries[4].trigger = "pre-restore".into();
        let extra = |version| Extra { path: "db".into(), id: Id([version; 20]), size: VERSIONED };
        let extras = versions.map(|version| Rc::new(version.map(extra).into_iter().collect()));
        let outdated = outdated(&Timeline::new(&entries, |_, _| Ok(Vec::new())), &extras);
        assert_eq!(outdated.concat().iter().map(|extra| extra.id.0[0]).collect::<Vec<_>>(), [2, 5]);
    }
}
