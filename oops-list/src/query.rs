//! What the user asks the list for.

use std::io::{self, IsTerminal};

use jiff::{Timestamp, ZonedDateTime};
use oops_common::{Result, cli::Args, name::Name};
use oops_store::{
    log::{Entry, Scope},
    when,
};

/// Without `--limit`, a terminal gets so many rows. Working out a busy week's would take seconds.
pub const ROWS_ON_A_TERMINAL: usize = 100;

/// Which rows there are to choose from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The default list.
    Quiet,
    /// Also every step that changed something.
    Steps,
    /// Every snapshot.
    All,
    Undoable,
    Redoable,
}

impl View {
    /// Whether it is the order in which undo or redo would go.
    pub fn walks(self) -> bool {
        matches!(self, View::Undoable | View::Redoable)
    }
}

/// What the user asked for.
#[derive(Clone, Debug)]
pub struct Query {
    pub view: View,
    /// A turn stands for all its steps.
    pub without_steps: bool,
    /// Each row lists its files.
    pub with_files: bool,
    pub limit: usize,
    pub triggers: Vec<String>,
    /// The start of a session's ID.
    pub session: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// In lower case.
    pub grep: Option<String>,
    /// The paths that were named, and whether an undo would include git and local data.
    pub scope: Scope,
    /// When the store is that of a project around the user's: the key of the user's project in it.
    pub within: Option<Name>,
}

impl Query {
    /// It has no paths yet: their keys depend on the project's root.
    pub fn of(args: &Args) -> Result<Query> {
        let view = match args.one_of(&["--undoable", "--redoable"])? {
            Some("--undoable") => View::Undoable,
            Some(_) => View::Redoable,
            None if args.has("--all") => View::All,
            None if args.has("--steps") => View::Steps,
            None => View::Quiet,
        };
        let mut triggers = Vec::new();
        for list in args.values("--trigger") {
            triggers.extend(list.to_string_lossy().split(',').map(|name| name.trim().to_owned()));
        }
        let usual_limit = if args.text() && io::stdout().is_terminal() { ROWS_ON_A_TERMINAL } else { usize::MAX };
        let a_time = "a time such as 10m, '2 hours', yesterday, 14:30 or 2026-12-24";
        let mut scope = Scope::default();
        scope.git = args.has("--git");
        scope.data = args.has("--ignored");
        Ok(Query {
            view,
            without_steps: args.has("--no-steps"),
            with_files: args.has("--files"),
            limit: args.parsed("--limit", "a number", |text| text.parse().ok())?.unwrap_or(usual_limit),
            triggers,
            session: args.string("--session"),
            since: args.parsed("--since", a_time, |text| when::parse(text, &ZonedDateTime::now()))?,
            until: args.parsed("--until", a_time, |text| when::parse(text, &ZonedDateTime::now()))?,
            grep: args.string("--grep").map(|text| text.to_lowercase()),
            scope,
            within: None,
        })
    }

    /// Whether anything narrows the view.
    pub fn is_filtered(&self) -> bool {
        !self.triggers.is_empty()
            || self.session.is_some()
            || self.since.is_some()
            || self.until.is_some()
            || self.grep.is_some()
            || !self.scope.only.is_empty()
    }

    /// Whether a snapshot passes the filters that need no look at its files.
    pub fn admits(&self, entry: &Entry) -> bool {
        let is_of_session = |prefix: &String| entry.session.as_ref().is_some_and(|id| id.starts_with(prefix));
        !entry.dropped
            && (self.triggers.is_empty() || self.triggers.contains(&entry.trigger))
            && self.session.as_ref().is_none_or(is_of_session)
            && self.since.is_none_or(|since| entry.time >= since)
            && self.until.is_none_or(|until| entry.time <= until)
            && self.grep.as_ref().is_none_or(|text| entry.message.to_lowercase().contains(text))
    }
}
