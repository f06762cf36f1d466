//! Effects: what each row did, and whether that still stands. The list, undo, redo and the warnings all read these.
//!
//! - `kind` has the kinds of effect and how each is treated, `effects` the data, and `history` the type to ask.
//! - `paths` finds what a span did to files, `local_data` how much that matters, and `git` what it did to repositories.
//! - `moves` finds where unsaved things have gone, and `busy` what became of files that a program kept writing.
//! - `standing` leaves out what has been taken back, and `reversal` works out what taking git back means now.
//! - `undo` says which row undo and redo are about, and `alarm` what is worth a warning.
//! - `changes` has what a row did in the form in which it is shown, and `words` the sentences that several tools say.

mod alarm;
mod busy;
mod changes;
mod effects;
mod git;
mod history;
mod kind;
mod local_data;
mod moves;
mod paths;
mod reversal;
mod standing;
mod undo;
mod words;

pub use alarm::Alarm;
pub use changes::{Author, FileChange};
pub use effects::{Effect, Effects};
pub use git::{GitEffect, Transition};
pub use history::History;
pub use kind::Kind;
pub use moves::Moved;
pub use reversal::{Move, Restaging, Reversal};
pub use undo::{Passed, Ruling};
