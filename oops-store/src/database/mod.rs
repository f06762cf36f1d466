//! Databases. A database is one unit with the logs beside it: a stale log destroys a newer database, and a database
//! without its log has lost its last transactions.
//!
//! - This file knows which files belong together, for SQLite and DuckDB.
//! - `copy` copies them as of one moment, while a program writes them.
//! - `pages` tells whether two saved versions hold the same, whatever has been checkpointed in between.
//! - `users` finds the program that has one open.

mod copy;
mod pages;
mod users;

pub use copy::{Copier, Part};
use oops_common::{Result, name::Name};
pub(crate) use pages::Digests;
pub use users::{stale_user_of, user_of};

use crate::{
    Body, key,
    objects::LARGE,
    state::{Reader, Top},
};

/// SQLite's write-ahead log, the index of that, and its rollback journal.
const WAL: &str = "-wal";
const SHM: &str = "-shm";
const JOURNAL: &str = "-journal";
/// DuckDB's write-ahead log.
const DUCKDB_WAL: &str = ".wal";

const LOGS: [&str; 4] = [WAL, SHM, JOURNAL, DUCKDB_WAL];

/// The index of a write-ahead log grows by so many bytes at a time.
pub const INDEX_BLOCK: u64 = 32 << 10;

/// So many bytes of a file tell whether it is a database.
pub const HEADER: usize = 100;

fn with_ending(database: &[u8], ending: &str) -> Name {
    Name([database, ending.as_bytes()].concat())
}

/// The logs that a database may keep beside itself.
pub fn logs(database: &[u8]) -> [Name; 4] {
    LOGS.map(|ending| with_ending(database, ending))
}

/// The database that a path would be a log of. This goes by the name alone.
pub fn of_log(path: &[u8]) -> Option<&[u8]> {
    let database = LOGS.iter().find_map(|ending| path.strip_suffix(ending.as_bytes()))?;
    (!key::base(database).is_empty()).then_some(database)
}

/// The database that a path is very likely a log of, or else the path. This too goes by the name alone.
pub fn unit_of(path: &[u8]) -> &[u8] {
    let is_sqlites = path.ends_with(WAL.as_bytes()) || is_index(path);
    of_log(path).filter(|database| is_sqlites || is_named_as_one(database)).unwrap_or(path)
}

/// Whether a log holds nothing that SQLite cannot work out again.
pub fn is_index(log: &[u8]) -> bool {
    log.ends_with(SHM.as_bytes())
}

/// Whether a path ends as those of databases usually do. An empty or an encrypted one has no header to go by.
pub fn is_named_as_one(path: &[u8]) -> bool {
    [".db", ".db3", ".sqlite", ".sqlite3", ".duckdb", ".ddb"].iter().any(|ending| path.ends_with(ending.as_bytes()))
}

/// Whether a file that starts with these bytes is a database.
pub fn has_header(start: &[u8]) -> bool {
    start.starts_with(b"SQLite format 3\0") || is_duckdb(start)
}

/// Its mark follows a checksum.
fn is_duckdb(start: &[u8]) -> bool {
    start.get(8..12) == Some(b"DUCK") && start.contains(&0)
}

impl Reader<'_> {
    /// The database that a path is a log of, in either of two snapshots. A name can end like a log's by chance: then
    /// no such file is there; or that is not named as databases are, and this one lacks the zero bytes of a log's header.
    pub fn database_of<'p>(&self, path: &'p [u8], tops: [&Top; 2]) -> Result<Option<&'p [u8]>> {
        let Some(database) = of_log(path) else { return Ok(None) };
        let mut has_database = false;
        for top in tops {
            let node = self.lookup(top, database)?;
            has_database |= !node.is_absent() && !node.is_dir();
            match self.lookup(top, path)?.body {
                Body::Dir(_) => return Ok(None),
                Body::File(id)
                    if !is_named_as_one(database)
                        && (1..LARGE).contains(&self.objects.size(id)?)
                        && !self.objects.read(id)?.iter().take(64).any(|byte| *byte == 0) =>
                {
                    return Ok(None);
                }
                _ => {}
            }
        }
        Ok(has_database.then_some(database))
    }

    /// Whether two snapshots have saved a database with the same content, in its file or in its logs.
    pub fn is_same_database(&self, database: &[u8], tops: [&Top; 2]) -> Result<bool> {
        let mut versions = Vec::new();
        for top in tops {
            let mut files = Vec::new();
            for ending in ["", WAL, JOURNAL, DUCKDB_WAL] {
                let node = self.lookup(top, &with_ending(database, ending))?;
                match node.body {
                    Body::File(id) if self.objects.size(id)? > 0 => files.push(Some(id)),
                    Body::File(_) | Body::Absent => files.push(None),
                    _ => return Ok(false),
                }
            }
            versions.push(files);
        }
        match (&versions[0][..], &versions[1][..]) {
            (first, second) if first == second => Ok(true),
            (&[Some(first), first_wal, None, None], &[Some(second), second_wal, None, None])
                if first_wal.or(second_wal).is_some() =>
            {
                let first = self.digests.of(self.objects, first, first_wal)?;
                Ok(first.is_some() && first == self.digests.of(self.objects, second, second_wal)?)
            }
            _ => Ok(false),
        }
    }
}
