//! Which files are databases and which are their logs, going by their names and their first bytes.

use oops_common::name::Name;

use crate::key;

/// SQLite's write-ahead log, the index of that, and its rollback journal.
pub(crate) const WAL: &str = "-wal";
pub(crate) const SHM: &str = "-shm";
pub(crate) const JOURNAL: &str = "-journal";
/// DuckDB's write-ahead log.
pub(crate) const DUCKDB_WAL: &str = ".wal";

const LOGS: [&str; 4] = [WAL, SHM, JOURNAL, DUCKDB_WAL];

/// The index of a write-ahead log grows by so many bytes at a time.
pub const INDEX_BLOCK: u64 = 32 << 10;

/// So many bytes of a file tell whether it is a database.
pub const HEADER: usize = 100;

pub(crate) fn with_ending(database: &[u8], ending: &str) -> Name {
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

/// Whether a file that starts with these bytes is DuckDB's, whose mark follows a checksum.
pub(crate) fn is_duckdb(start: &[u8]) -> bool {
    start.get(8..12) == Some(b"DUCK") && start.contains(&0)
}
