//! Replacing the log while hooks go on adding lines to it.

use std::io;

use foldhash::HashSet;
use oops_common::Result;
use oops_store::{
    Id, Store,
    log::{Entry, Log, Rewrite},
    sys,
};

/// The log as it is to be, with the lines that hooks have added since it was read.
pub struct LogSwap {
    /// The part of the log that was read last.
    seen: Log,
    /// The new log, until it is published. There is none if nothing is to change.
    rewrite: Option<Rewrite>,
    /// Damaged lines are being dropped, so they are no error among the new lines either: a last line that has lost its
    /// newline is read again with what follows it.
    is_repair: bool,
}

impl LogSwap {
    /// Prepares to make the log that was `read` into `entries`.
    pub fn new(store: &Store, read: Log, entries: &[Entry]) -> Result<LogSwap> {
        let is_unchanged = read.entries == entries && refs_fit(store, entries);
        let rewrite = if is_unchanged { None } else { Some(draft(store, entries)?) };
        Ok(LogSwap { seen: read, rewrite, is_repair: false })
    }

    /// Like [`LogSwap::new`], but the log is written again even if its entries stay, to be rid of its damaged lines.
    pub fn for_repair(store: &Store, read: Log, entries: &[Entry]) -> Result<LogSwap> {
        Ok(LogSwap { seen: read, rewrite: Some(draft(store, entries)?), is_repair: true })
    }

    /// Adds the entries that are new since the last call to the new log, and gives them.
    pub fn take_new_entries(&mut self, store: &Store) -> Result<&[Entry]> {
        let added = self.seen.added(store)?;
        self.seen = if self.is_repair { added } else { added.sound()? };
        if let Some(rewrite) = &mut self.rewrite {
            rewrite.add(&self.seen.entries)?;
        }
        Ok(&self.seen.entries)
    }

    /// Puts the new log in place. The caller holds the write lock, and has taken the new entries under it.
    pub fn publish(&mut self, store: &Store) -> Result<()> {
        if let Some(rewrite) = self.rewrite.take() {
            rewrite.publish(store).map_err(|error| store.cannot_write(&error))?;
            self.seen = Log::tail(store, 1)?;
        }
        Ok(())
    }

    /// Takes the lock and replaces the log. It removes no object.
    pub fn commit(mut self, store: &Store) -> Result<()> {
        let _writing = store.lock_writing(Store::PATIENCE)?;
        self.take_new_entries(store)?;
        self.publish(store)
    }
}

/// Whether the refs name just what `entries` do. A run that was killed between writing the log and the refs leaves
/// refs to objects that are about to go, or objects that `git gc` would take for dead.
fn refs_fit(store: &Store, entries: &[Entry]) -> bool {
    let text = sys::read_small(&store.dir.join("packed-refs")).unwrap_or_default();
    let id = |line: &[u8]| Id::parse(str::from_utf8(line.get(..40)?).ok()?);
    let named: HashSet<Id> = text.split(|byte| *byte == b'\n').filter_map(id).collect();
    named == entries.iter().flat_map(|entry| [entry.commit, entry.side]).collect()
}

/// Writes a new log under a temporary name.
fn draft(store: &Store, entries: &[Entry]) -> Result<Rewrite> {
    let rewrite = Rewrite::new(store, entries).or_else(|error| {
        make_room(store, error)?;
        Rewrite::new(store, entries)
    });
    rewrite.map_err(|error| store.cannot_write(&error))
}

/// If `error` says that the disk is full, removes the files that a scan can make again: even freeing space takes room
/// for a new log. Any other error is passed on.
fn make_room(store: &Store, error: io::Error) -> io::Result<()> {
    if !matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
        return Err(error);
    }
    let _writing = store.lock_writing(Store::PATIENCE).map_err(|_| error)?;
    for name in ["clock", "pruned.json"] {
        sys::if_present(fs_err::remove_file(store.file(name)))?;
    }
    store.discard_cache()
}
