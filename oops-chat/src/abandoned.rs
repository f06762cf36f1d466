//! The turns that the client's own `/rewind` has cut off, and whose changes are still on the disk.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use oops_common::{
    Exit, Result,
    cli::Args,
    home, jsonl,
    name::Name,
    record::{Record, trigger},
    term,
};
use oops_store::{
    Store,
    effect::{History, Ruling},
    log::{Entry, Log, Scope},
    present::Present,
    root,
    state::Reader,
};

use crate::transcript::{Line, Lines};

/// How many bytes of a transcript's end are read. Each size is tried if the one before was not enough.
const TAILS: [u64; 3] = [256 << 10, 2 << 20, 16 << 20];

/// How many turns that still count to look back over. The client writes late, so a rewind may show up a turn later.
const TURNS: usize = 3;

pub fn run(args: &Args, transcript: &Path) -> Result<Exit> {
    let turns = abandoned_turns(transcript)?;
    if turns.is_empty() {
        return Ok(Exit::Done);
    }
    let state_dir = home::state_dir()?;
    let Some(store) = Store::open(&state_dir, &root::for_user(&state_dir, &args.dir()?)?)? else {
        return Ok(Exit::Done);
    };
    for entry in still_standing(&store, &turns)? {
        if args.text() {
            term::print(format!("{}  {}\n", entry.id, term::one_line(&entry.message)))?;
        } else {
            jsonl::print(&Record::Snapshot(Box::new(entry.record(&store))))?;
        }
    }
    Ok(Exit::Done)
}

/// The rows of some turns that undo would still have work with, newest first.
fn still_standing(store: &Store, turns: &BTreeSet<String>) -> Result<Vec<Entry>> {
    let _reading = store.lock_reading();
    let log = Log::read(store)?;
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let present = Present::of(store);
    let history = History::new(&log, &reader, |keys: &[Name]| present.state(keys));
    let mut rows = Vec::new();
    for (at, entry) in log.entries.iter().enumerate().rev() {
        let is_abandoned = entry.trigger == trigger::PROMPT && entry.turn.as_ref().is_some_and(|id| turns.contains(id));
        if is_abandoned && history.rule_on_undo(at, &Scope::default())? == Ruling::Target {
            rows.push(entry.clone());
        }
    }
    Ok(rows)
}

/// The IDs of the turns that were abandoned near the end of a transcript.
fn abandoned_turns(path: &Path) -> Result<BTreeSet<String>> {
    let size = fs_err::metadata(path)?.len();
    let mut turns = BTreeSet::new();
    for tail in TAILS {
        let mut reader = Lines::open(path)?;
        if size > tail {
            reader.go_to(size - tail)?;
            // That is the middle of a line.
            reader.read()?;
        }
        let mut lines = Vec::new();
        while let Some(bytes) = reader.read()? {
            lines.extend(Line::parse(bytes).filter(|line| line.uuid.is_some() && !line.is_sidechain));
        }
        let chain = follow(&lines);
        turns = chain.abandoned;
        if chain.is_enough || size <= tail {
            break;
        }
    }
    Ok(turns)
}

/// What the chain of parents from the last line shows.
#[derive(Debug, Default, PartialEq)]
struct Chain {
    /// The turns that it has jumped over.
    abandoned: BTreeSet<String>,
    /// Earlier lines would add nothing.
    is_enough: bool,
}

/// Follows the parents up from the last line. A turn is abandoned only if the chain is seen to go on above it, so a
/// missing parent or a compaction proves nothing.
fn follow(lines: &[Line]) -> Chain {
    let Some(mut at) = lines.len().checked_sub(1) else { return Chain::default() };
    let positions: HashMap<&String, usize> =
        lines.iter().enumerate().filter_map(|(at, line)| Some((line.uuid.as_ref()?, at))).collect();
    let mut live = BTreeSet::new();
    let is_enough = loop {
        let line = &lines[at];
        live.extend(&line.prompt_id);
        if line.is_compaction() || live.len() >= TURNS {
            break true;
        }
        let Some(parent) = &line.parent_uuid else {
            // The conversation starts anew here, so all that is above is gone.
            at = 0;
            break false;
        };
        match positions.get(parent) {
            Some(&above) if above < at => at = above,
            _ => break false,
        }
    };
    let passed = lines[at..].iter().filter_map(|line| line.prompt_id.as_ref());
    Chain { abandoned: passed.filter(|turn| !live.contains(turn)).cloned().collect(), is_enough }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a line's name, its parent's and its turn, with `-` for none. The line `C` is a compaction.
    fn abandoned(words: &str) -> String {
        let line = |word: &str| {
            let field = |at: usize| Some(word[at..=at].to_owned()).filter(|letter| letter != "-");
            let subtype = word.starts_with('C').then(|| "compact_boundary".into());
            Line { uuid: field(0), parent_uuid: field(1), prompt_id: field(2), subtype, ..Line::default() }
        };
        follow(&words.split(' ').map(line).collect::<Vec<_>>()).abandoned.into_iter().collect()
    }

    #[test]
    fn the_turns_that_the_chain_jumps_over_are_abandoned() {
        assert_eq!(abandoned("a-1 ba- cb2 dc- ed3 fe- gb4 hg-"), "23");
        assert_eq!(abandoned("a-1 ba- c-2"), "1");
        assert_eq!(abandoned("a-1 ba- cb2 db3 ed- fe4"), "2");
        assert_eq!(abandoned("a-1 C-- cC2 dC3"), "2");
    }

    #[test]
    fn nothing_else_that_breaks_the_chain_is_a_rewind() {
        assert_eq!(abandoned("a-1 ba- cb- db1 ec1 fe2"), "", "calls side by side");
        assert_eq!(abandoned("a-1 ba2 C-- cC3"), "", "a compaction");
        assert_eq!(abandoned("a-1 ba2 dz3"), "", "a parent that cannot be read");
        assert_eq!(abandoned("ab1 ba2"), "", "a circle");
    }
}
