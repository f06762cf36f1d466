//! Writing the tree and the stat cache's record of each directory that has changed.

use std::io;

use oops_common::name::Name;
use oops_store::{Body, Class, Node, Reason, key, tree};

use super::finisher::Finisher;
use crate::{
    scan::{
        cache::Item,
        todo::{Todo, Visit},
        watched,
    },
    workers,
};

impl Finisher<'_> {
    /// Stores a directory and all that changed below it, and completes its item. Gives what was left out there.
    pub(super) fn write_trees(&self, item: &mut Item, todo: Todo) -> io::Result<Vec<(Name, Reason)>> {
        let Todo::Finish(visit) = todo else { return Ok(Vec::new()) };
        let Visit { key, mut record, todo, partial, old, context, .. } = *visit;
        let unfinished: Vec<_> =
            record.items.iter_mut().zip(todo).filter(|(_, todo)| matches!(todo, Todo::Finish(_))).collect();
        let below = workers::map(unfinished, |(item, todo)| self.write_trees(item, todo));
        let below = below.into_iter().collect::<io::Result<Vec<_>>>()?;
        let here =
            record.items.iter().filter_map(|item| why_left_out(item).map(|why| (key::join(&key, &item.name), why)));
        let left_out: Vec<_> = here.chain(below.into_iter().flatten()).collect();
        item.trusted &= left_out.is_empty();
        item.settled = watched::settle(&record, context);

        let old = old.filter(|old| old.item.node().folder().is_some_and(|folder| folder.partial == partial));
        item.body = match &old {
            Some(old) if nodes(&old.record.items).eq(nodes(&record.items)) => old.item.body,
            _ => Body::Dir(tree::write_at(self.batch, &key, nodes(&record.items), partial)?),
        };
        item.below = match &old {
            Some(old) if !self.cache.rewrite && old.record == record => old.item.below,
            _ => self.cache.add(&record),
        };
        Ok(left_out)
    }
}

/// Why an entry is left out, if someone could miss it.
fn why_left_out(item: &Item) -> Option<Reason> {
    match item.body {
        Body::Skipped(reason) if !reason.is_harmless() => Some(reason),
        // An `objects` directory of which only the unpushed part is saved.
        Body::Dir(folder) if folder.partial && item.class == Class::Git && item.memo != 0 => Some(Reason::GitBudget),
        _ => None,
    }
}

fn nodes(items: &[Item]) -> impl Iterator<Item = (&[u8], Node)> {
    items.iter().map(|item| (&item.name[..], item.node()))
}
