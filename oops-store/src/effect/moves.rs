//! Moves of what was not saved. No snapshot can bring that back, but it is still there under another name.

use foldhash::HashMap;
use oops_common::{Result, name::Name};

use super::history::History;

/// A file or a directory that was not saved, and has been given another path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Moved {
    /// Its key before.
    pub from: Name,
    /// Its key after.
    pub to: Name,
    /// The position of the last snapshot that saw it where it was.
    pub at: usize,
}

impl History<'_> {
    /// What some spans, oldest first, have moved without its being saved at either end.
    pub fn moves(&self, spans: &[usize]) -> Result<Vec<Moved>> {
        let mut moves: Vec<Moved> = Vec::new();
        for &at in spans {
            let deltas = self.timeline.diff(at, self.timeline.spans[at].end)?;
            let gone = deltas.iter().filter(|delta| delta.after.is_absent());
            let gone: HashMap<u64, &Name> =
                gone.filter_map(|delta| Some((delta.before.fingerprint()?, &delta.path))).collect();
            let earlier: HashMap<Name, usize> =
                moves.iter().enumerate().map(|(index, moved)| (moved.to.clone(), index)).collect();
            for came in deltas.iter().filter(|delta| delta.before.is_absent()) {
                let Some(&from) = came.after.fingerprint().and_then(|fingerprint| gone.get(&fingerprint)) else {
                    continue;
                };
                if !(at..self.timeline.spans[at].end).any(|interval| self.timeline.owns(at, interval, came)) {
                    continue;
                }
                // A second move of the same thing lengthens the first.
                match earlier.get(from) {
                    Some(first) => moves[*first].to = came.path.clone(),
                    None => moves.push(Moved { from: from.clone(), to: came.path.clone(), at }),
                }
            }
        }
        moves.retain(|moved| moved.from != moved.to);
        Ok(moves)
    }
}
