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
    reader: &'a Reader<'a>,
    /// The new trees and commits. The caller finishes it before the log names them.
    pub batch: Batch<'a>,
    /// Neighbouring snapshots often have one state and get the same edits, so the work is done only once.
    last: Option<Edit>,
}

/// An edit that has been made.
struct Edit {
    before: State,
    nodes: BTreeMap<Name, Node>,
    edited: Entry,
}

impl<'a> Editor<'a> {
    pub fn new(reader: &'a Reader<'a>) -> Editor<'a> {
        Editor { reader, batch: Batch::new(reader.objects), last: None }
    }

    /// Makes a snapshot say that it has not saved some paths.
    pub fn leave_out(
        &mut self,
        entry: &mut Entry,
        paths: impl IntoIterator<Item = Name>,
        reason: Reason,
    ) -> Result<()> {
        self.edit(entry, paths.into_iter().map(|path| (path, Node::skipped(reason))).collect())
    }

    /// Gives a snapshot other nodes at some paths.
    pub fn edit(&mut self, entry: &mut Entry, nodes: BTreeMap<Name, Node>) -> Result<()> {
        if nodes.is_empty() {
            return Ok(());
        }
        let before = entry.state();
        if let Some(last) = &self.last
            && last.before == before
            && last.nodes == nodes
        {
            entry.set_state(last.edited.state(), Some(&last.edited), &self.batch)?;
            return Ok(());
        }
        let after = self.reader.amend(&self.batch, before, &nodes)?;
        entry.set_state(after, Some(&entry.clone()), &self.batch)?;
        self.last = Some(Edit { before, nodes, edited: entry.clone() });
        Ok(())
    }
}
