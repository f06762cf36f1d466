//! What a preview says around a plan: whose rows these are, and what has happened since. `survey` works it out.

use std::collections::BTreeMap;

use oops_common::{name::Name, record::HeadDrift};
use oops_store::{log::Entry, timeline::Role};

/// A row, as a preview names it.
#[derive(Clone, Debug)]
pub struct Subject {
    pub role: Role,
    pub entry: Entry,
    /// What it is, such as `turn`.
    pub noun: &'static str,
    /// Its prompt or command, or for a restore what that was about.
    pub quote: String,
}

/// A later row whose changes are in a revert's way.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub id: String,
    /// Such as `the turn "tidy up"`.
    pub name: String,
}

#[derive(Debug, Default)]
pub struct Context {
    /// The rows, newest first.
    pub subjects: Vec<Subject>,
    /// The paths that changed during a call that did not name them, each with that call.
    pub unnamed: BTreeMap<Name, String>,
    /// The end of some step was not seen, so the user's own edits may be among its changes.
    pub unsure: bool,
    /// HEAD then and now, if it has moved and stays so.
    pub drift: Option<HeadDrift>,
    /// The same in a sentence, if it matters.
    pub drift_warning: Option<String>,
    /// The branch that the rows worked on, if another is checked out now.
    pub other_branch: Option<Name>,
    /// Oldest first.
    pub obstacles: Vec<Obstacle>,
    /// The row that undo would come to next, for when it cannot get past this one.
    pub earlier: Option<String>,
}
