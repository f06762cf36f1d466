//! The kinds of effect on a path, and how the list, undo and revert treat each.
//!
//! A new kind is declared here, and `paths` says which changes are of it. For a revert to take it back, it must be
//! [`Kind::File`], or in [`Kind::DATA`] or [`Kind::UNSAVED`].

use oops_common::name::Name;

use crate::log::Scope;

/// What kind of thing happened to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Source or a named path changed, or local data or a `.git` went missing. A plain undo takes it back.
    File,
    /// Local data was modified.
    Data,
    /// Local data changed that also changes outside any call, such as a dev server's database.
    Live,
    /// All that an ignored directory held gave way to new files, as when a test run replaces its results.
    Replaced,
    /// Local data, or a file that could not be saved, was made.
    New,
    /// Something that had not been saved is gone.
    Loss,
    /// Something is gone that a tool makes again.
    Regenerable,
}

impl Kind {
    /// The kinds that only `--ignored` takes back.
    pub const DATA: &[Kind] = &[Kind::Data, Kind::Live, Kind::Replaced, Kind::New];

    /// The kinds for which the snapshot before has no copy. A revert looks for an older one, or for a move to reverse.
    pub const UNSAVED: &[Kind] = &[Kind::Loss, Kind::Regenerable];

    /// The kinds that get a turn or a step into the list.
    pub(super) const LISTED: &[Kind] = &[Kind::File, Kind::Data, Kind::Replaced, Kind::Loss];

    /// The kinds that are shown as a row's own changes.
    pub(super) const SHOWN: &[Kind] = &[Kind::File, Kind::Data, Kind::Loss];

    /// The kinds at which a plain undo always stops.
    pub(super) const UNDONE: &[Kind] = &[Kind::File, Kind::Data];

    /// The kinds that a plain undo passes over. It names the first of these that a row has.
    pub(super) const PASSED_OVER: &[Kind] = &[Kind::Live, Kind::Replaced, Kind::New, Kind::Regenerable];

    /// Whether an undo with some flags stops at a row that has nothing but this kind left. `open_parts` are those of
    /// the row's spans that have not been undone.
    pub(super) fn is_asked_for(self, scope: &Scope, open_parts: &[usize]) -> bool {
        match self {
            Kind::File | Kind::Data | Kind::Loss => true,
            // `--ignored` alone means any data. `--all` means live data only in a row that is undone otherwise.
            Kind::Live => scope.data && (!scope.git || open_parts.is_empty()),
            Kind::Replaced | Kind::New => scope.data,
            Kind::Regenerable => false,
        }
    }

    /// Why undo has passed over the row `id`, which has nothing left but this kind, such as at `path`.
    pub(super) fn why_passed(self, path: &Name, id: &str) -> String {
        let data = |what: &str| format!("{path} {what} (`oops revert {id} --ignored`)");
        match self {
            Kind::Live => data("changed, but something else writes it too"),
            Kind::Replaced => data("only gave way to new results"),
            Kind::New => data("is new, and nothing else changed"),
            Kind::Regenerable => format!("it removed {path}, which oops does not save; build or install it again"),
            Kind::File | Kind::Data | Kind::Loss => format!("{path} is lost, and there is nothing else to take back"),
        }
    }
}
