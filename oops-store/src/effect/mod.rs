//! Effects: what each row did, and whether that still stands. The list, undo, redo and the warnings all read these.
//!
//! - `paths` finds what a span did to files and local data, and `git` what it did to repositories.
//! - `moves` finds where the things have gone that were not saved, and `busy` what became of files that never stood still.
//! - `standing` leaves out what has been taken back, and `reversal` works out what taking git back means now.
//! - `undo` says which row undo and redo are about, and `alarm` what is worth a warning.
//! - `changes` has what a row did in the form in which it is shown, and `words` the sentences that several tools say.

mod alarm;
mod busy;
mod changes;
mod git;
mod moves;
mod paths;
mod reversal;
mod standing;
mod undo;
mod words;

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

pub use alarm::Alarm;
pub use changes::{Author, FileChange};
use foldhash::HashMap;
pub use git::{GitEffect, Transition};
pub use moves::Moved;
use oops_common::{Result, name::Name};
pub use reversal::{Move, Restaging, Reversal};
pub use undo::{Passed, Ruling};

use crate::{
    Class,
    log::{Log, Scope},
    state::{Delta, Reader, State, Top},
    timeline::{self, Segment, Timeline, change},
};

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
}

/// One thing that a span did to a path.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// What kind it is.
    pub kind: Kind,
    /// The position of the span.
    pub span: usize,
    /// The path, before and after.
    pub segment: Segment,
}

impl Effect {
    /// Whether a plain undo may have to leave it for `--ignored`. That includes missing data, if others write there.
    pub fn is_to_data(&self) -> bool {
        let is_loose = !self.segment.exact || change::is_generated(&self.segment);
        Kind::DATA.contains(&self.kind) || is_loose && self.segment.before.is(Class::Local)
    }
}

/// What some spans did to paths.
#[derive(Clone, Debug, Default)]
pub struct Effects(Vec<Effect>);

impl Effects {
    /// Each of them.
    pub fn iter(&self) -> impl Iterator<Item = &Effect> {
        self.0.iter()
    }

    fn segments(&self, kinds: &[Kind]) -> Vec<Segment> {
        self.iter().filter(|effect| kinds.contains(&effect.kind)).map(|effect| effect.segment.clone()).collect()
    }

    /// Those of some kinds, by path, oldest first.
    pub fn chains(&self, kinds: &[Kind]) -> BTreeMap<Name, Vec<Segment>> {
        change::chains(self.segments(kinds))
    }

    /// What those of some kinds add up to, sorted by path.
    pub fn net(&self, kinds: &[Kind]) -> Vec<Delta> {
        change::net(self.segments(kinds))
    }

    /// Only those that pass a test.
    pub fn keeping(mut self, keep: impl FnMut(&Effect) -> bool) -> Effects {
        self.0.retain(keep);
        self
    }
}

/// Describes the project as it is now, with some keys looked at whatever their class.
type Look<'a> = Rc<dyn Fn(&[Name]) -> Result<State> + 'a>;

/// A timeline over a store, with the effects of its rows. Numbers are positions in the log.
pub struct History<'a> {
    /// The log, or its newest part.
    pub log: &'a Log,
    /// The snapshots' content.
    pub reader: &'a Reader<'a>,
    /// Who changed what.
    pub timeline: Timeline<'a>,
    look: Look<'a>,
    of_span: RefCell<HashMap<usize, Rc<[Effect]>>>,
    views: RefCell<git::Views>,
    /// What the reverts that stand have taken back, by the ID of the span.
    marks: OnceCell<HashMap<String, Vec<Scope>>>,
}

impl<'a> History<'a> {
    /// `look` describes the present. It is called only when that matters, and often with no keys.
    pub fn new(log: &'a Log, reader: &'a Reader<'a>, look: impl Fn(&[Name]) -> Result<State> + 'a) -> History<'a> {
        let look: Look = Rc::new(look);
        let present = Rc::clone(&look);
        History {
            log,
            reader,
            timeline: Timeline::stored(&log.entries, reader, move || present(&[])),
            look,
            of_span: RefCell::default(),
            views: RefCell::default(),
            marks: OnceCell::new(),
        }
    }

    /// The position that stands for the present.
    pub fn present(&self) -> usize {
        self.log.entries.len()
    }

    /// The files at a position.
    pub fn top(&self, at: usize) -> Result<Rc<Top>> {
        self.reader.top(timeline::state_at(&self.log.entries, at).map_or_else(|| (self.look)(&[]), Ok)?)
    }

    /// Whether enough of the log has been read to say what a snapshot did.
    pub fn is_in_view(&self, at: usize) -> bool {
        let span = &self.timeline.spans[at];
        let lacks_prompt = span.role.is_step() && self.log.entries[at].turn.is_some() && span.turn.is_none();
        !self.log.cut || at >= timeline::NEIGHBOURS && !lacks_prompt && self.log.has_open_starts(at)
    }

    /// Whether a row did anything that makes it a row of its own.
    pub fn has_effects(&self, row: usize) -> Result<bool> {
        let parts = self.timeline.parts(row);
        let effects = self.effects(&parts)?;
        Ok(!effects.net(&[Kind::File, Kind::Data, Kind::Replaced, Kind::Loss]).is_empty()
            || self.changes_git(&parts)?
            || !effects.net(&[Kind::Regenerable]).is_empty() && !self.moves(&parts)?.is_empty())
    }

    /// Whether a snapshot is a row of the default list, or with `steps` of the list of steps.
    pub fn is_listed(&self, at: usize, steps: bool) -> Result<bool> {
        self.timeline.is_listed_if(at, steps, || self.has_effects(at))
    }

    /// The newest snapshot before `at` that has saved a path, unless the path was not there in between.
    pub fn last_saved(&self, path: &[u8], at: usize) -> Result<Option<usize>> {
        timeline::last_saved(self.reader, &self.log.entries, path, at)
    }
}
