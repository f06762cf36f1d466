//! What snapshots say about a database and its logs.

use oops_common::Result;

use super::{reader::Reader, top::Top};
use crate::{
    Body, Id,
    database::{
        is_named_as_one,
        names::{DUCKDB_WAL, JOURNAL, WAL, with_ending},
        of_log,
    },
    objects::LARGE,
};

/// The content of a database's files in one snapshot. A file that is empty or absent has none.
#[derive(PartialEq)]
struct SavedDatabase {
    file: Option<Id>,
    wal: Option<Id>,
    journal: Option<Id>,
    duckdb_wal: Option<Id>,
}

impl SavedDatabase {
    /// Its own file, unless it has a log that is not SQLite's write-ahead log. Only that one can be replayed.
    fn replayable_file(&self) -> Option<Id> {
        if self.journal.is_some() || self.duckdb_wal.is_some() { None } else { self.file }
    }
}

impl Reader<'_> {
    /// The database that a path is a log of, in either of two snapshots.
    ///
    /// A name can end like a log's by chance, as `travel-journal` does. It is no log if there is no file `travel`. Nor
    /// is it if it holds text, since `travel` is not named as databases are.
    pub fn database_of<'p>(&self, path: &'p [u8], tops: [&Top; 2]) -> Result<Option<&'p [u8]>> {
        let Some(database) = of_log(path) else { return Ok(None) };
        let mut has_database = false;
        for top in tops {
            let node = self.lookup(top, database)?;
            has_database |= !node.is_absent() && !node.is_dir();
            match self.lookup(top, path)?.body {
                Body::Dir(_) => return Ok(None),
                Body::File(id) if !is_named_as_one(database) && self.is_small_text(id)? => return Ok(None),
                _ => {}
            }
        }
        Ok(has_database.then_some(database))
    }

    /// Whether a file is small, and lacks the zero bytes that the header of every log has.
    fn is_small_text(&self, id: Id) -> Result<bool> {
        if !(1..LARGE).contains(&self.objects.size(id)?) {
            return Ok(false);
        }
        Ok(self.objects.read(id)?.iter().take(64).all(|byte| *byte != 0))
    }

    /// Whether two snapshots have saved a database with the same content, in its file or in its logs.
    pub fn is_same_database(&self, database: &[u8], tops: [&Top; 2]) -> Result<bool> {
        let Some(one) = self.saved_database(tops[0], database)? else { return Ok(false) };
        let Some(other) = self.saved_database(tops[1], database)? else { return Ok(false) };
        if one == other {
            return Ok(true);
        }
        if one.wal.is_none() && other.wal.is_none() {
            return Ok(false);
        }
        let (Some(one_file), Some(other_file)) = (one.replayable_file(), other.replayable_file()) else {
            return Ok(false);
        };
        let digest = self.digests.of(self.objects, one_file, one.wal)?;
        Ok(digest.is_some() && digest == self.digests.of(self.objects, other_file, other.wal)?)
    }

    /// Gives `None` if one of its files was not saved, or is no regular file.
    fn saved_database(&self, top: &Top, database: &[u8]) -> Result<Option<SavedDatabase>> {
        let mut ids = [None; 4];
        for (content, ending) in ids.iter_mut().zip(["", WAL, JOURNAL, DUCKDB_WAL]) {
            match self.lookup(top, &with_ending(database, ending))?.body {
                Body::File(id) if self.objects.size(id)? > 0 => *content = Some(id),
                Body::File(_) | Body::Absent => {}
                _ => return Ok(None),
            }
        }
        let [file, wal, journal, duckdb_wal] = ids;
        Ok(Some(SavedDatabase { file, wal, journal, duckdb_wal }))
    }
}
