//! The log: one line of JSON for each snapshot, oldest first. Its order is the timeline's, whatever the clock did.

use std::{collections::HashSet, fmt::Write as _, io};

use jiff::Timestamp;
use oops_common::{
    Error, Result,
    name::Name,
    record::{RefMove, Snapshot, is_default, millis, trigger},
};
use serde::{Deserialize, Serialize};

use crate::{
    Id, Store,
    durable::{self, Temp},
    objects::{Batch, Kind},
    state::State,
    sys,
};

/// What a restore was for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// To make files match a snapshot.
    #[default]
    Restore,
    /// To take some changes back.
    Revert,
    /// To take a revert back.
    Redo,
}

/// What the two ends of a restore record about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Restore {
    /// What it was for.
    pub purpose: Purpose,
    /// At its end: the snapshots whose changes it has taken back in full.
    #[serde(skip_serializing_if = "is_default")]
    pub reverted: Vec<String>,
    /// At its start: what it moves in git's own state.
    #[serde(skip_serializing_if = "is_default")]
    pub moves: Vec<RefMove>,
}

/// One snapshot. The fields that it shares with a request mean the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "see `Request` and `Snapshot`")]
pub struct Entry {
    pub id: String,
    #[serde(serialize_with = "millis")]
    pub time: Timestamp,
    pub trigger: String,
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
    #[serde(skip_serializing_if = "is_default")]
    pub risky: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub turn: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub subagent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub call: Option<String>,
    /// The keys that its own call names.
    #[serde(skip_serializing_if = "is_default")]
    pub named: Vec<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub sweep: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub spares_ignored: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub background: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub no_tool_hooks: bool,
    pub commit: Id,
    pub tree: Id,
    pub side: Id,
    #[serde(skip_serializing_if = "is_default")]
    pub head: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub restore: Option<Restore>,
    /// It is the first snapshot that the project ever had.
    #[serde(skip_serializing_if = "is_default")]
    pub first: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub pinned: bool,
    /// It has been pruned, and stays only because another snapshot's span needs it.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: bool,
}

/// The length of `,"crc":"01234567"}`, with which a line ends. It covers all that precedes it.
const CHECKSUM: usize = 18;

fn checksum(body: &[u8]) -> String {
    format!(",\"crc\":\"{:08x}\"}}", crc32fast::hash(body))
}

impl Entry {
    /// A new entry, with an ID and the time.
    pub fn new(trigger: &str) -> Entry {
        Entry { id: crate::random_hex(), time: Timestamp::now(), trigger: trigger.into(), ..Entry::default() }
    }

    /// The files that it saw.
    pub fn state(&self) -> State {
        State { tree: self.tree, side: self.side }
    }

    /// Points it at a state, with a new commit unless `previous` has one for the same source.
    pub fn set_state(&mut self, state: State, previous: Option<&Entry>, batch: &Batch) -> io::Result<()> {
        self.commit = match previous {
            Some(previous) if previous.tree == state.tree && batch.has(previous.commit) => previous.commit,
            _ => {
                let who = format!("oops <oops@localhost> {} +0000", self.time.as_second().max(0));
                let commit = format!("tree {}\nauthor {who}\ncommitter {who}\n\nSnapshot {}\n", state.tree, self.id);
                batch.put(Kind::Commit, commit.as_bytes())?
            }
        };
        (self.tree, self.side) = (state.tree, state.side);
        Ok(())
    }

    /// Whether it came from another tool, and so stands outside the order of events.
    pub fn is_import(&self) -> bool {
        self.trigger == trigger::IMPORT
    }

    /// Whether it only marks a moment in an agent's or a tool's work, and nobody asked for it.
    pub fn is_automatic(&self) -> bool {
        use trigger::*;
        [SESSION_START, MESSAGE, POST_TOOL, POST_TURN, POST_RESTORE, POST_COMMIT, CATCH_UP].contains(&&*self.trigger)
    }

    /// Its public record, with no changes counted.
    pub fn record(&self, store: &Store) -> Snapshot {
        let root = Name::from(store.root.as_path());
        Snapshot {
            id: self.id.clone(),
            time: self.time,
            root: root.lossy(),
            root_hex: root.hex_if_lossy(),
            trigger: self.trigger.clone(),
            message: self.message.clone(),
            risky: self.risky,
            agent: self.agent.clone(),
            session: self.session.clone(),
            turn: self.turn.clone(),
            commit: self.commit.to_string(),
            head: self.head.clone(),
            pinned: self.pinned,
            ..Snapshot::default()
        }
    }

    fn line(&self) -> String {
        let mut line = oops_common::jsonl::line(self);
        line.truncate(line.len() - "}\n".len());
        line += &checksum(line.as_bytes());
        line + "\n"
    }

    fn parse(line: &[u8]) -> Option<Entry> {
        let (body, sum) = line.split_at_checked(line.len().checked_sub(CHECKSUM)?)?;
        let entry: Entry = (checksum(body).as_bytes() == sum).then(|| serde_json::from_slice(line).ok())??;
        (entry.id.len() == 12 && entry.id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(entry)
    }
}

/// Whether a line is whole, but for another byte in place of its newline. A crash leaves a zero there, or nothing.
fn has_lost_its_newline(line: &[u8]) -> bool {
    line.split_last().is_some_and(|(last, rest)| *last != 0 && Entry::parse(rest).is_some())
}

/// The log, or its newest part.
#[derive(Debug, Default)]
pub struct Log {
    /// The snapshots, oldest first.
    pub entries: Vec<Entry>,
    /// How many lines could not be read. A last line that a crash has torn was never reported, and is not one.
    pub damaged: usize,
    /// There are older lines.
    pub cut: bool,
    /// Which file it was read from, and where its last whole line ends.
    position: (u64, u64),
}

impl Log {
    /// Reads whole lines.
    pub fn parse(bytes: &[u8]) -> Log {
        let mut log = Log::default();
        for line in gix::bstr::ByteSlice::lines_with_terminator(bytes) {
            match (Entry::parse(line.trim_ascii_end()), line.ends_with(b"\n")) {
                (Some(entry), true) => log.entries.push(entry),
                (None, true) => log.damaged += usize::from(!line.trim_ascii().is_empty()),
                (_, false) => log.damaged += usize::from(has_lost_its_newline(line)),
            }
        }
        log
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
        let added = Log::read_from(store, |size| self.position.1.min(size))?;
        match added.position.0 == self.position.0 && added.position.1 >= self.position.1 {
            true => Ok(added),
            false => Err(Error::new("another oops command has rewritten the log meanwhile; try again")),
        }
    }

    fn read_from(store: &Store, start: impl FnOnce(u64) -> u64) -> Result<Log> {
        let Some(mut file) = sys::if_present(fs_err::File::open(store.file("log.jsonl")))? else {
            return Ok(Log::default());
        };
        let stamp = sys::stat_of(file.file())?.stamp;
        let start = start(stamp.size);
        // From the byte before, which tells whether a line starts there.
        let from = start.saturating_sub(1);
        let mut text = Vec::with_capacity((stamp.size - from) as usize);
        io::Seek::seek(&mut file, io::SeekFrom::Start(from))?;
        io::Read::read_to_end(&mut file, &mut text)?;
        let is_newline = |byte: &u8| *byte == b'\n';
        let first = if start == 0 { 0 } else { text.iter().position(is_newline).map_or(text.len(), |at| at + 1) };
        let end = from + text.iter().rposition(is_newline).map_or(0, |at| at as u64 + 1);
        Ok(Log { cut: start > 0, position: (stamp.inode, end), ..Log::parse(&text[first..]) })
    }

    /// Reads more and more of its end, until that is `enough` or `most` bytes long.
    pub fn tail_until(store: &Store, most: u64, mut enough: impl FnMut(&[Entry]) -> bool) -> Result<Log> {
        let mut bytes = 16 << 10;
        loop {
            let log = Log::tail(store, bytes)?;
            if !log.cut || !log.entries.is_empty() && (bytes >= most || enough(&log.entries)) {
                return Ok(log);
            }
            bytes = bytes.saturating_mul(4);
        }
    }

    /// What to say about its damaged lines, if it has any.
    pub fn damage(&self) -> Option<Error> {
        let lines = self.damaged;
        (lines > 0).then(|| {
            Error::new(format!("the store is damaged: {lines} of the log's lines cannot be read; {}", crate::REPAIR))
        })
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

/// The position of the one snapshot whose ID starts with `prefix`.
pub fn find(entries: &[Entry], prefix: &str) -> Result<usize> {
    let wanted = prefix.to_ascii_lowercase();
    let fits = |at: &usize| !wanted.is_empty() && !entries[*at].dropped && entries[*at].id.starts_with(&wanted);
    match (0..entries.len()).filter(fits).collect::<Vec<_>>()[..] {
        [at] => Ok(at),
        [] if !prefix.bytes().all(|byte| byte.is_ascii_hexdigit()) => Err(Error::new(format!(
            "no snapshot has the ID `{prefix}`; `oops list --all` shows the IDs, and a path goes after --"
        ))),
        [] => Err(Error::new(format!("no snapshot has the ID `{prefix}`; `oops list --all` shows the IDs"))),
        ref several => {
            let ids: Vec<&str> = several.iter().take(5).map(|at| entries[*at].id.as_str()).collect();
            Err(Error::new(format!("the ID `{prefix}` is ambiguous ({}); give more digits", ids.join(", "))))
        }
    }
}

/// The lines of `packed-refs` that keep an entry's objects reachable, but for those in `known`.
fn refs(entry: &Entry, known: &mut HashSet<Id>) -> String {
    let mut lines = String::new();
    for (id, name) in [(entry.commit, "source"), (entry.side, "side")] {
        if known.insert(id) {
            let _ = writeln!(lines, "{id} refs/oops/{}/{name}", entry.id);
        }
    }
    lines
}

/// Records a snapshot whose objects are durable. The caller holds the write lock, and `previous` is the last entry.
pub fn append(store: &Store, entry: &Entry, previous: Option<&Entry>) -> io::Result<()> {
    let lines = refs(entry, &mut previous.iter().flat_map(|entry| [entry.commit, entry.side]).collect());
    if !lines.is_empty() {
        let path = store.dir.join("packed-refs");
        // `git gc` adds a header that promises sorted lines.
        let mut first = [0];
        let opened = std::fs::File::open(&path).map(|file| sys::read_at(&file, &mut first, 0));
        if opened.is_err() || first == *b"#" {
            let text = sys::read_small(&path).unwrap_or_default();
            store.publish(&path, text.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default())?;
        }
        durable::append(&path, lines.as_bytes(), |_| false)?;
    }
    durable::append(&store.file("log.jsonl"), entry.line().as_bytes(), has_lost_its_newline)
}

/// A new log and its refs, written ahead so that the swap holds the write lock only briefly.
#[derive(Debug)]
pub struct Rewrite {
    log: Temp,
    refs: Temp,
    known: HashSet<Id>,
}

impl Rewrite {
    /// Starts a log that holds `entries`.
    pub fn new(store: &Store, entries: &[Entry]) -> io::Result<Rewrite> {
        let temp = || Temp::new(&store.temp_dir());
        let mut rewrite = Rewrite { log: temp()?, refs: temp()?, known: HashSet::new() };
        rewrite.add(entries)?;
        rewrite.log.sync()?;
        rewrite.refs.sync()?;
        Ok(rewrite)
    }

    /// Adds more.
    pub fn add(&mut self, entries: &[Entry]) -> io::Result<()> {
        let refs: String = entries.iter().map(|entry| refs(entry, &mut self.known)).collect();
        io::Write::write_all(&mut self.refs.file, refs.as_bytes())?;
        io::Write::write_all(&mut self.log.file, entries.iter().map(Entry::line).collect::<String>().as_bytes())
    }

    /// Replaces the store's. The caller holds the write lock.
    pub fn publish(self, store: &Store) -> io::Result<()> {
        self.log.publish(&store.file("log.jsonl"))?;
        self.refs.publish(&store.dir.join("packed-refs"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_flipped_bit_is_noticed() {
        let line = Entry { message: "rm a".into(), ..Entry::new("manual") }.line().into_bytes();
        assert_eq!(Log::parse(&line).entries[0].message, "rm a");
        for bit in 0..line.len() * 8 {
            let mut flipped = line.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            let log = Log::parse(&flipped);
            assert!(log.entries.is_empty() && log.damaged > 0, "bit {bit}");
        }
    }

    #[test]
    fn a_torn_last_line_is_no_damage() {
        let lines = Entry::new("manual").line().repeat(2);
        let log = Log::parse(&lines.as_bytes()[..lines.len() - 30]);
        assert_eq!((log.entries.len(), log.damaged), (1, 0));
    }

    #[test]
    fn an_id_is_any_unambiguous_prefix() {
        let entries = ["abc1", "abd2"].map(|id| Entry { id: id.into(), ..Entry::default() });
        assert_eq!(find(&entries, "ABD"), Ok(1));
        assert!(find(&entries, "ab").unwrap_err().message.contains("ambiguous (abc1, abd2)"));
        assert!(find(&entries, "").is_err() && find(&entries, "f").is_err());
    }
}
