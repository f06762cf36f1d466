//! Taking paths out of snapshots.

use std::collections::BTreeMap;

use oops_common::{Result, name::Name};
use oops_store::{
    Node, Reason,
    log::Entry,
    objects::Batch,
    state::{Reader, State},
};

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
        self.edit(entry, paths.map(|path| (path, Node::skipped(reason))).collect())
    }

    /// Gives a snapshot other nodes at some paths.
    pub fn edit(&mut self, entry: &mut Entry, edits: BTreeMap<Name, Node>) -> Result<()> {
        let state = entry.state();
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
