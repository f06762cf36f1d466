//! Reading the log, or as much of its end as a caller needs.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
};

use gix::bstr::ByteSlice;
use oops_common::{Context, Error, Result};
use rayon::prelude::*;

use super::{
    entry::{Details, Entry},
    line,
};
use crate::{REPAIR, Store, sys, trigger::NEIGHBOURS};

/// How much of the log's end is read first.
const FIRST_READ: u64 = 16 << 10;

/// The same for [`Log::least`]. It holds a few lines.
const SHORT_READ: u64 = 2 << 10;

/// So many bytes are read by one thread.
const SHARE: usize = 1 << 20;

/// So many lines are worth starting threads for.
const MANY_LINES: usize = 2000;

/// How far back [`Log::recent`] looks for something that may not be there at all.
const LONGEST_SEARCH: u64 = 4 << 20;

/// The log, or its newest part.
#[derive(Debug, Default)]
pub struct Log {
    /// The snapshots, oldest first.
    pub entries: Vec<Entry>,
    /// How many lines could not be read. A last line that a crash has torn does not count: its snapshot was never
    /// reported as saved.
    pub damaged: usize,
    /// There are older lines.
    pub cut: bool,
    /// Which file it was read from.
    inode: u64,
    /// Where its last whole line ends in that file.
    end: u64,
    /// While this is open, no log that replaces it can get its inode.
    _file: Option<fs_err::File>,
    text: Vec<u8>,
    /// Where each entry's line is in `text`, without its newline.
    lines: Vec<Range<usize>>,
}

impl Log {
    /// Reads whole lines.
    pub fn parse(bytes: &[u8]) -> Log {
        Log::of_text(bytes.to_vec(), 0)
    }

    /// Parses the lines of a text from the offset `start` on.
    fn of_text(text: Vec<u8>, mut start: usize) -> Log {
        let mut log = Log::default();
        let lines: Vec<&[u8]> = text[start..].lines_with_terminator().collect();
        let decode = |line: &&[u8]| line::decode(line.trim_ascii_end());
        let mut decoded: Vec<Option<Entry>> = if lines.len() < MANY_LINES {
            lines.iter().map(decode).collect()
        } else {
            lines.par_iter().with_max_len(MANY_LINES / 4).map(decode).collect()
        };
        for (whole, decoded) in lines.into_iter().zip(&mut decoded) {
            let bare = whole.trim_ascii_end();
            if !whole.ends_with(b"\n") {
                if line::has_lost_its_newline(whole) {
                    log.damaged += 1;
                }
                *decoded = None;
            } else if decoded.is_some() {
                log.lines.push(start..start + bare.len());
            } else if !bare.is_empty() {
                log.damaged += 1;
            }
            start += whole.len();
        }
        #[expect(clippy::filter_map_identity, reason = "unlike `flatten`, this reuses the vector's memory")]
        let entries = decoded.into_iter().filter_map(|entry| entry).collect();
        Log { text, entries, ..log }
    }

    /// The line of the entry at a position, without its newline.
    pub(super) fn line(&self, at: usize) -> &[u8] {
        self.lines.get(at).map_or(&[], |range| &self.text[range.clone()])
    }

    /// The details of the entry that was read at a position.
    pub fn details(&self, at: usize) -> Details {
        serde_json::from_slice(self.line(at)).unwrap_or_default()
    }

    /// Whether the start of every span that goes on after a snapshot has been read.
    pub fn has_open_starts(&self, at: usize) -> bool {
        !self.cut || self.details(at).open.is_none_or(|id| self.entries[..at].iter().rev().any(|entry| entry.id == id))
    }

    /// Reads back until the start of every span that is still open is in view, and on while that is not `enough`.
    /// Some dozens of lines are read in any case.
    pub fn recent(store: &Store, enough: impl FnMut(&[Entry]) -> bool) -> Result<Log> {
        Log::with_open_starts(store, FIRST_READ, enough)
    }

    /// Like [`Log::recent`], for a caller that has no use for more than is `enough`.
    pub fn least(store: &Store, enough: impl FnMut(&[Entry]) -> bool) -> Result<Log> {
        Log::with_open_starts(store, SHORT_READ, enough)
    }

    fn with_open_starts(store: &Store, first_read: u64, mut enough: impl FnMut(&[Entry]) -> bool) -> Result<Log> {
        Log::tail_while(store, first_read, |log, bytes| {
            let last = log.entries.iter().rposition(|entry| !entry.is_import());
            let has_open_starts = last.is_some_and(|last| log.has_open_starts(last));
            !has_open_starts || (bytes < LONGEST_SEARCH && !enough(&log.entries))
        })
    }

    /// Reads back far enough to say what some turns or calls did, given their whole IDs. Any other word is never
    /// found, so then the whole log is read.
    pub fn reaching(store: &Store, ids: &[String]) -> Result<Log> {
        Log::tail_while(store, FIRST_READ, |log, _| !ids.iter().all(|id| log.has_whole_turn_of(id)))
    }

    /// Whether a snapshot has been read, with the prompt of its turn and all before that prompt that bears on the turn.
    fn has_whole_turn_of(&self, id: &str) -> bool {
        let Some(at) = self.entries.iter().rposition(|entry| entry.id == id) else { return false };
        let row = &self.entries[at];
        let is_its_prompt =
            |entry: &Entry| entry.meaning().role.is_turn() && entry.session == row.session && entry.turn == row.turn;
        let prompt = self.entries[..=at].iter().rposition(is_its_prompt);
        prompt.is_some_and(|prompt| prompt >= NEIGHBOURS && self.has_open_starts(prompt))
    }

    /// Reads all of it.
    pub fn read(store: &Store) -> Result<Log> {
        Log::tail(store, u64::MAX)
    }

    /// Reads the lines that start in its last `bytes`.
    pub fn tail(store: &Store, bytes: u64) -> Result<Log> {
        Log::read_from(store, |size| size.saturating_sub(bytes))
    }

    /// Reads the lines that have been added since this was read.
    pub fn added(&self, store: &Store) -> Result<Log> {
        let added = Log::read_from(store, |size| self.end.min(size))?;
        if added.inode != self.inode || added.end < self.end {
            return Err(Error::new("another oops command has rewritten the log meanwhile; try again"));
        }
        Ok(added)
    }

    /// Whether another file has taken the log's place since this was read.
    pub fn is_rewritten(&self, store: &Store) -> bool {
        sys::stat_path(&store.file("log.jsonl")).is_ok_and(|stat| stat.stamp.inode != self.inode)
    }

    /// Reads the lines that start at or after an offset, which `start` works out from the size of the file.
    fn read_from(store: &Store, start: impl FnOnce(u64) -> u64) -> Result<Log> {
        let Some(file) = sys::if_present(fs_err::File::open(store.file("log.jsonl")))? else {
            return Ok(Log::default());
        };
        let stamp = sys::stat_of(file.file())?.stamp;
        let start = start(stamp.size);
        // From the byte before, which tells whether a line starts there.
        let from = start.saturating_sub(1);
        let text =
            read_rest(file.file(), from, stamp.size).context(|| format!("cannot read {}", file.path().display()))?;
        let is_newline = |byte: &u8| *byte == b'\n';
        let first = if start == 0 { 0 } else { text.iter().position(is_newline).map_or(text.len(), |at| at + 1) };
        let end = from + text.iter().rposition(is_newline).map_or(0, |at| at as u64 + 1);
        // Windows does not replace a file that is open.
        let _file = cfg!(unix).then_some(file);
        Ok(Log { cut: start > 0, inode: stamp.inode, end, _file, ..Log::of_text(text, first) })
    }

    /// Reads more and more of its end, until that is `enough` or `most` bytes long.
    pub fn tail_until(store: &Store, most: u64, mut enough: impl FnMut(&[Entry]) -> bool) -> Result<Log> {
        Log::tail_while(store, FIRST_READ, |log, bytes| {
            log.entries.is_empty() || (bytes < most && !enough(&log.entries))
        })
    }

    fn tail_while(store: &Store, first_read: u64, mut wants_more: impl FnMut(&Log, u64) -> bool) -> Result<Log> {
        let mut bytes = first_read;
        loop {
            let log = Log::tail(store, bytes)?;
            if !log.cut || !wants_more(&log, bytes) {
                return Ok(log);
            }
            bytes = bytes.saturating_mul(4);
        }
    }

    /// What to say about its damaged lines, if it has any.
    pub fn damage(&self) -> Option<Error> {
        let lines = self.damaged;
        (lines > 0)
            .then(|| Error::new(format!("the store is damaged: {lines} of the log's lines cannot be read; {REPAIR}")))
    }

    /// Refuses a log with damaged lines, for work that would go wrong without them.
    pub fn sound(self) -> Result<Log> {
        self.damage().map_or(Ok(self), Err)
    }

    /// The newest snapshot that oops took itself.
    pub fn last(&self) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| !entry.is_import())
    }
}

/// Reads a file of about `size` bytes from an offset to its end. A long stretch is shared among all cores.
fn read_rest(mut file: &File, from: u64, size: u64) -> io::Result<Vec<u8>> {
    let length = (size - from) as usize;
    if length > SHARE {
        let mut text = vec![0; length];
        let read = |(number, share): (usize, &mut [u8])| sys::read_at(file, share, from + (number * SHARE) as u64);
        // This fails if a writer has just cut a torn line off.
        if text.par_chunks_mut(SHARE).enumerate().try_for_each(read).is_ok() {
            return Ok(text);
        }
    }
    let mut text = Vec::with_capacity(length);
    file.seek(SeekFrom::Start(from))?;
    file.read_to_end(&mut text)?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_bit_is_noticed() {
        let line = line::encode(&Entry { message: "rm a".into(), ..Entry::new("manual") }).into_bytes();
        assert_eq!(Log::parse(&line).entries[0].message, "rm a");
        for bit in 0..line.len() * 8 {
            let mut flipped = line.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            let log = Log::parse(&flipped);
            assert!(log.entries.is_empty() && log.damaged > 0, "bit {bit}");
        }
    }

    #[test]
    fn a_long_stretch_is_read_whole_even_if_the_file_has_shrunk() {
        let bytes: Vec<u8> = (0..2 * SHARE + 100).map(|at| (at % 251) as u8).collect();
        let mut file = tempfile::tempfile().unwrap();
        io::Write::write_all(&mut file, &bytes).unwrap();
        for size in [bytes.len(), bytes.len() + 30] {
            assert!(read_rest(&file, 7, size as u64).unwrap() == bytes[7..], "{size}");
        }
    }

    #[test]
    fn the_least_of_a_log_reaches_what_is_open_and_what_is_asked_for() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store::create(scratch.path(), "/app".as_ref()).unwrap();
        let entries: Vec<Entry> = (0..200).map(|_| Entry::new("manual")).collect();
        let append = |entry, open: Option<&Entry>| {
            let details = Details { open: open.map(|open| open.id.clone()), ..Details::default() };
            crate::log::append_with(&store, entry, &details, Some(entry)).unwrap();
        };
        entries[..199].iter().for_each(|entry| append(entry, None));
        assert!(Log::least(&store, |_| true).unwrap().entries.len() < 20);
        let has = |read: &[Entry], at: usize| read.iter().any(|entry| entry.id == entries[at].id);
        let asked = Log::least(&store, |read| has(read, 175)).unwrap();
        assert!(asked.cut && has(&asked.entries, 175));
        append(&entries[199], Some(&entries[20]));
        assert!(has(&Log::least(&store, |_| true).unwrap().entries, 20));
    }

    #[test]
    fn a_torn_last_line_is_no_damage() {
        let lines = line::encode(&Entry::new("manual")).repeat(2);
        let log = Log::parse(&lines.as_bytes()[..lines.len() - 30]);
        assert_eq!((log.entries.len(), log.damaged), (1, 0));
    }
}
