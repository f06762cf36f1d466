//! Comparing versions of a file with the ones before, ahead of need and on all processors.

use foldhash::HashMap;
use oops_common::{Result, name::Name};
use oops_store::{Id, Node, gate::Gate};
use rayon::prelude::*;

use crate::lines::Text;

/// So many versions in a row are one thread's work. Each but the first is read only once.
const RUN: usize = 16;

/// For each line of a version, the line of an older one that it is.
pub type Sources = Vec<Option<usize>>;

/// What may not be shown has no lines to hand down.
pub fn text(gate: &Gate, path: &Name, node: &Node) -> Result<Text> {
    Ok(gate.read(path, node)?.bytes().and_then(Text::new).unwrap_or_default())
}

/// The comparisons that are likely to be needed next, by the newer content and the older.
#[derive(Default)]
pub struct Ahead {
    ready: HashMap<[Option<Id>; 2], Sources>,
}

impl Ahead {
    /// Compares each of a path's versions, newest first, with the next. An error is left for whoever needs that one.
    pub fn of(gate: &Gate, path: &Name, versions: &[Node]) -> Ahead {
        let compare_run = |start: usize| {
            let run = &versions[start..versions.len().min(start + RUN + 1)];
            let mut found = Vec::new();
            let mut newer = text(gate, path, &run[0]).ok()?;
            for pair in run.windows(2) {
                let older = text(gate, path, &pair[1]).ok()?;
                found.push(([pair[0].blob(), pair[1].blob()], newer.sources_in(&older)));
                newer = older;
            }
            Some(found)
        };
        let starts = (0..versions.len().saturating_sub(1)).into_par_iter().step_by(RUN);
        Ahead { ready: starts.filter_map(compare_run).flatten_iter().collect() }
    }

    pub fn get(&self, newer: &Node, older: &Node) -> Option<Sources> {
        self.ready.get(&[newer.blob(), older.blob()]).cloned()
    }
}
