//! Comparing versions of a file with the ones before, ahead of need and on all processors.

use foldhash::HashMap;
use oops_common::name::Name;
use oops_store::{Id, Node, gate::Gate};
use rayon::prelude::*;

use crate::lines::{Sources, Text};

/// So many neighbouring versions are one thread's work. Only a version at which two runs meet is read twice.
const RUN: usize = 16;

/// The comparisons that are likely to be needed next, by the newer content and the older.
#[derive(Default)]
pub struct Ahead {
    ready: HashMap<[Option<Id>; 2], Sources>,
}

impl Ahead {
    /// Compares each of a path's versions, newest first, with the next. A run with a version that cannot be read is
    /// left out: the tracer then reads what it needs itself, and reports the error.
    pub fn of(gate: &Gate, path: &Name, versions: &[Node]) -> Ahead {
        let compare_run = |start: usize| {
            let run = &versions[start..versions.len().min(start + RUN + 1)];
            let mut found = Vec::new();
            let mut newer = Text::read(gate, path, &run[0]).ok()?;
            for pair in run.windows(2) {
                let older = Text::read(gate, path, &pair[1]).ok()?;
                found.push(([pair[0].blob(), pair[1].blob()], newer.sources_in(&older)));
                newer = older;
            }
            Some(found)
        };
        let starts = (0..versions.len().saturating_sub(1)).into_par_iter().step_by(RUN).with_max_len(1);
        Ahead { ready: starts.filter_map(compare_run).flatten_iter().collect() }
    }

    pub fn get(&self, newer: &Node, older: &Node) -> Option<Sources> {
        self.ready.get(&[newer.blob(), older.blob()]).cloned()
    }
}
