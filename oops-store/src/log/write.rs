//! Adding to the log and replacing it, each with the refs that keep its objects reachable.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt::Write as _,
    io::{self, Write},
};

use gix::bstr::ByteSlice;
use serde::Serialize;

use super::{
    entry::{Details, Entry},
    line,
    read::Log,
};
use crate::{
    Id, Store,
    durable::{self, Temp},
    sys,
};

/// The lines of `packed-refs` that keep an entry's objects reachable, but for those in `known`, to which it adds.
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
    append_with(store, entry, &Details::default(), previous)
}

/// Like [`append`], for a snapshot that has details.
pub fn append_with(store: &Store, entry: &Entry, details: &Details, previous: Option<&Entry>) -> io::Result<()> {
    let mut known = previous.iter().flat_map(|entry| [entry.commit, entry.side]).collect();
    append_refs(store, &refs(entry, &mut known))?;
    let line = line::encode(&Fields { entry, details });
    durable::append(&store.file("log.jsonl"), line.as_bytes(), line::has_lost_its_newline)
}

/// All that a line says.
#[derive(PartialEq, Serialize)]
struct Fields<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    #[serde(flatten)]
    details: &'a Details,
}

fn append_refs(store: &Store, lines: &str) -> io::Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let path = store.dir.join("packed-refs");
    // `git gc` adds a header that promises sorted lines, which would be false after this. So the header goes.
    let mut first = [0];
    let opened = std::fs::File::open(&path).map(|file| sys::read_at(&file, &mut first, 0));
    if opened.is_err() || first == *b"#" {
        let text = sys::read_small(&path).unwrap_or_default();
        store.publish(&path, text.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default())?;
    }
    durable::append_in_order(&path, lines.as_bytes())
}

/// Adds the lines of another store's log that the `known` one lacks, as they are. Their objects are durable here.
pub(crate) fn append_log(store: &Store, other: &Log, known: &Log) -> io::Result<()> {
    let known: HashSet<&String> = known.entries.iter().map(|entry| &entry.id).collect();
    let mut named = HashSet::new();
    let mut ref_lines = String::new();
    let mut lines = Vec::new();
    for (at, entry) in other.entries.iter().enumerate().filter(|(_, entry)| !known.contains(&entry.id)) {
        ref_lines += &refs(entry, &mut named);
        lines.extend(line::amend(other.line(at), entry, &Entry { first: false, ..entry.clone() })?);
    }
    // A run that was killed may have got as far as the refs.
    let present = sys::read_small(&store.dir.join("packed-refs")).unwrap_or_default();
    let missing: String = ref_lines.split_inclusive('\n').filter(|line| !present.contains_str(line)).collect();
    append_refs(store, &missing)?;
    durable::append(&store.file("log.jsonl"), &lines, line::has_lost_its_newline)
}

/// What a snapshot's line is to say from now on.
#[derive(Debug)]
#[non_exhaustive]
pub struct Revision {
    /// The snapshot, with the ID that it has.
    pub entry: Entry,
    /// Its details.
    pub details: Details,
}

impl Revision {
    /// The line that was read at a position, as it is.
    pub fn of(log: &Log, at: usize) -> Revision {
        Revision { entry: log.entries[at].clone(), details: log.details(at) }
    }
}

/// Changes the lines of some snapshots, by their positions in a `log` that has just been read. Their objects are
/// durable, and the caller holds the write lock. Every other byte stays, damage included.
pub fn revise(store: &Store, log: &Log, revisions: &BTreeMap<usize, Revision>) -> io::Result<()> {
    let path = store.file("log.jsonl");
    let mut text = fs_err::read(&path)?;
    let mut ref_lines = String::new();
    for (at, Revision { entry, details }) in revisions {
        let old = Fields { entry: &log.entries[*at], details: &log.details(*at) };
        let line = line::amend(log.line(*at), &old, &Fields { entry, details })?;
        let start = text.rfind(log.line(*at)).ok_or_else(|| io::Error::other("the log has changed meanwhile"))?;
        text.splice(start..start + log.line(*at).len(), line.trim_ascii_end().iter().copied());
        if entry.side != log.entries[*at].side {
            let _ = writeln!(ref_lines, "{0} refs/oops/{1}/{0}", entry.side, entry.id);
        }
    }
    append_refs(store, &ref_lines)?;
    store.publish(&path, &text)
}

/// A new log and its refs, written ahead so that the swap holds the write lock only briefly.
///
/// A snapshot that the old log has keeps every field that its [`Entry`] does not show.
#[derive(Debug)]
pub struct Rewrite {
    store: Store,
    /// The part of the old log that was read last.
    old: Log,
    /// Each snapshot that has been read from the old log, with its line, by ID.
    old_lines: HashMap<String, (Entry, Vec<u8>)>,
    log: Temp,
    refs: Temp,
    known: HashSet<Id>,
}

impl Rewrite {
    /// Starts a log that holds `entries`.
    pub fn new(store: &Store, entries: &[Entry]) -> io::Result<Rewrite> {
        let mut rewrite = Rewrite {
            store: store.clone(),
            old: Log::read(store).map_err(io::Error::other)?,
            old_lines: HashMap::new(),
            log: Temp::new(&store.temp_dir())?,
            refs: Temp::new(&store.temp_dir())?,
            known: HashSet::new(),
        };
        rewrite.write(entries)?;
        rewrite.log.sync()?;
        rewrite.refs.sync()?;
        Ok(rewrite)
    }

    /// Adds more.
    pub fn add(&mut self, entries: &[Entry]) -> io::Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        self.old = self.old.added(&self.store).map_err(io::Error::other)?;
        self.write(entries)
    }

    fn write(&mut self, entries: &[Entry]) -> io::Result<()> {
        for (at, entry) in std::mem::take(&mut self.old.entries).into_iter().enumerate() {
            self.old_lines.insert(entry.id.clone(), (entry, self.old.line(at).to_vec()));
        }
        let mut lines = Vec::new();
        let mut ref_lines = String::new();
        for entry in entries {
            ref_lines += &refs(entry, &mut self.known);
            lines.extend(match self.old_lines.remove(&entry.id) {
                Some((old, old_line)) => line::amend(&old_line, &old, entry)?,
                None => line::encode(entry).into_bytes(),
            });
        }
        self.refs.file.write_all(ref_lines.as_bytes())?;
        self.log.file.write_all(&lines)
    }

    /// Replaces the store's. The caller holds the write lock.
    pub fn publish(self, store: &Store) -> io::Result<()> {
        self.log.publish(&store.file("log.jsonl"))?;
        self.refs.publish(&store.dir.join("packed-refs"))?;
        // Objects are removed next, so the old log must never come back.
        sys::flush_drive(&store.dir)
    }
}
