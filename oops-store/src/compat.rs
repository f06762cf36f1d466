//! What the first release offered and the tools no longer use.

use std::{fs::File, io};

use oops_common::{Result, console, name::Name};

use crate::{
    Class, Reason, database,
    state::Delta,
    timeline::{Role, Segment, Timeline, change},
    tree,
};

impl Timeline<'_> {
    /// Whether a snapshot is a row of the default list, going by its changes to files alone.
    #[deprecated(note = "use `History::is_listed`, which sees every kind of effect")]
    pub fn is_listed(&self, at: usize, steps: bool) -> Result<bool> {
        self.is_listed_if(at, steps, || Ok(!self.changes(at)?.is_empty()))
    }

    /// The local data that was modified during some spans, oldest first.
    #[deprecated(note = "use `History::effects`")]
    pub fn touched(&self, spans: &[usize]) -> Result<Vec<Segment>> {
        let modified =
            |delta: &Delta| delta.before.is(Class::Local) && delta.after.is(Class::Local) && change::is_real(delta);
        let mut touched = Vec::new();
        for &at in spans.iter().filter(|at| !matches!(self.spans[**at].role, Role::Edit | Role::Restore)) {
            touched.extend(self.collect(at, self.spans[at].end, false, modified)?);
        }
        Ok(touched)
    }

    /// What went missing in some spans, and had not been saved.
    #[deprecated(note = "use `History::effects`")]
    pub fn losses(&self, spans: &[usize]) -> Result<Vec<Segment>> {
        let mut losses = Vec::new();
        for &at in spans {
            let lost = |delta: &Delta| {
                let in_reach = self.spans[at].role != Role::Edit || self.names(at, delta);
                in_reach && delta.after.is_absent() && delta.before.reason().is_some_and(|why| why != Reason::NotLooked)
            };
            losses.extend(self.collect(at, self.spans[at].end, false, lost)?);
        }
        Ok(losses)
    }
}

/// The database that a path would be a log of. This goes by the name alone.
#[deprecated(note = "use `database::of_log`")]
pub fn database_of(path: &[u8]) -> Option<&[u8]> {
    database::of_log(path)
}

/// The files that an SQLite database may keep beside itself.
#[deprecated(note = "use `database::logs`, which knows DuckDB too")]
pub fn companions(database: &[u8]) -> [Name; 3] {
    let [wal, index, journal, _] = database::logs(database);
    [wal, index, journal]
}

/// The controlling terminal, to read from and to write to.
#[deprecated(note = "use `oops_common::console::open`, which knows Windows's hidden consoles")]
pub fn terminal() -> io::Result<(File, File)> {
    let screen = if cfg!(windows) { "CONOUT$" } else { "/dev/tty" };
    Ok((console::open()?.input, File::options().write(true).open(screen)?))
}

/// The bytes of a git tree.
#[deprecated(note = "use `tree::encode`")]
pub fn spell(entries: Vec<tree::Entry>) -> Vec<u8> {
    tree::encode(entries)
}
