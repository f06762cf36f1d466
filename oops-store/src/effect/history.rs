//! The [`History`] that all questions about effects are put to. The other files here add its methods.

use std::{
    cell::{OnceCell, RefCell},
    rc::Rc,
};

use foldhash::HashMap;
use oops_common::{Result, name::Name};

use super::{effects::Effect, kind::Kind};
use crate::{
    Folder, Node,
    git::{Staged, View},
    log::{Log, Scope},
    state::{Reader, State, Top},
    timeline::{self, Timeline},
};

/// The repositories and the indexes that have been read.
#[derive(Default)]
pub(super) struct Views {
    /// By the content of the working tree's own git directory and of the common one.
    pub by_dirs: HashMap<[Option<Folder>; 2], Rc<View>>,
    /// The newest first.
    pub indexes: Vec<(Node, Rc<Staged>)>,
}

/// Describes the project as it is now, with some keys looked at whatever their class.
pub(super) type Look<'a> = Rc<dyn Fn(&[Name]) -> Result<State> + 'a>;

/// A timeline over a store, with the effects of its rows. Numbers are positions in the log.
pub struct History<'a> {
    /// The log, or its newest part.
    pub log: &'a Log,
    /// The snapshots' content.
    pub reader: &'a Reader<'a>,
    /// Who changed what.
    pub timeline: Timeline<'a>,
    pub(super) look: Look<'a>,
    /// The effects of each span that has been looked at.
    pub(super) of_span: RefCell<HashMap<usize, Rc<[Effect]>>>,
    pub(super) views: RefCell<Views>,
    /// For the ID of each span, the scopes of the reverts that have taken it back and have not been redone.
    pub(super) marks: OnceCell<HashMap<String, Vec<Scope>>>,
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
        let state = match timeline::state_at(&self.log.entries, at) {
            Some(state) => state,
            None => (self.look)(&[])?,
        };
        self.reader.top(state)
    }

    /// Whether enough of the log has been read to say what a snapshot's span did.
    pub fn is_in_view(&self, at: usize) -> bool {
        let span = &self.timeline.spans[at];
        let lacks_prompt = span.role.is_step() && self.log.entries[at].turn.is_some() && span.turn.is_none();
        !self.log.cut || at >= timeline::NEIGHBOURS && !lacks_prompt && self.log.has_open_starts(at)
    }

    /// Whether a row did anything that makes it a row of its own.
    pub fn has_effects(&self, row: usize) -> Result<bool> {
        let parts = self.timeline.parts(row);
        let effects = self.effects(&parts)?;
        Ok(!effects.net(Kind::LISTED).is_empty()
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
