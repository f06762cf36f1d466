//! Who changed what. This does no I/O of its own: it is given the log, and a way to compare two snapshots.
//!
//! Each change happens between two neighbouring snapshots. Among the spans that cover that
//! interval, those with the strongest [`Claim`] to the path own it.

mod bridge;
pub mod change;
mod position;
mod spans;
#[cfg(test)]
mod tests;

use std::{
    cell::{OnceCell, RefCell},
    rc::Rc,
};

pub use change::Segment;
use foldhash::HashMap;
use oops_common::Result;
pub(crate) use position::after;
pub use position::{last_saved, state_at};

pub use crate::trigger::NEIGHBOURS;
pub use spans::{Span, spans};

pub use crate::trigger::Role;
use crate::{
    Class, database, key,
    log::Entry,
    state::{Delta, Reader, State},
    trigger::Listed,
};

/// How sure we are that a span made a change. The first is the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// A restore was writing.
    Restoring,
    /// A call that names the path was running.
    RunningAndNamed,
    /// A call was running.
    Running,
    /// A call that names the path may have been running, or its formatter.
    Named,
    /// Something that an agent started may have been running.
    Possible,
}

type Deltas = Rc<[Delta]>;

/// Gives what differs between two positions.
type Compare<'a> = Box<dyn Fn(usize, usize) -> Result<Vec<Delta>> + 'a>;

/// Tells whether a path that is named like a database's log is one, at either of two positions.
type IsLog<'a> = Box<dyn Fn(&[u8], usize, usize) -> bool + 'a>;

/// A log, or its newest part, with its meaning worked out. Numbers are positions in it.
pub struct Timeline<'a> {
    /// The snapshots, oldest first.
    pub entries: &'a [Entry],
    /// The span of each.
    pub spans: Vec<Span>,
    /// The spans that can own what happened after each snapshot.
    covering: Vec<Vec<usize>>,
    /// The snapshot up to which each span may own paths that it did not name.
    wide_until: Vec<usize>,
    /// What each snapshot's call names.
    named: Vec<OnceCell<key::Set>>,
    reverted: Vec<bool>,
    compare: Compare<'a>,
    is_log: IsLog<'a>,
    compared: RefCell<HashMap<(usize, usize), Deltas>>,
}

impl<'a> Timeline<'a> {
    /// `compare` gives what differs between two positions, of which the length of the log is the present.
    pub fn new(entries: &'a [Entry], compare: impl Fn(usize, usize) -> Result<Vec<Delta>> + 'a) -> Timeline<'a> {
        let spans = spans(entries);
        let mut covering = vec![Vec::new(); entries.len()];
        for (at, span) in spans.iter().enumerate().filter(|(_, span)| span.role != Role::Gap) {
            for of_interval in &mut covering[at..span.end] {
                of_interval.push(at);
            }
        }
        let reverted = spans::reverted(entries, &spans);
        let wide_until =
            spans.iter().enumerate().map(|(at, span)| spans::end_of_wide_claim(entries, at, span)).collect();
        let named = vec![OnceCell::new(); entries.len()];
        Timeline {
            entries,
            spans,
            covering,
            wide_until,
            named,
            reverted,
            compare: Box::new(compare),
            is_log: Box::new(|_, _, _| true),
            compared: RefCell::default(),
        }
    }

    /// A timeline with only its structure worked out, in which nothing changes.
    pub fn outline(entries: &'a [Entry]) -> Timeline<'a> {
        Timeline::new(entries, |_, _| Ok(Vec::new()))
    }

    /// A timeline over a store. `present` is called only when an open span is looked into.
    pub fn stored(entries: &'a [Entry], reader: &'a Reader, present: impl Fn() -> Result<State> + 'a) -> Timeline<'a> {
        let state = Rc::new(move |at| state_at(entries, at).map_or_else(&present, Ok));
        let state_for_logs = Rc::clone(&state);
        let is_log = move |path: &[u8], from, to| -> Result<bool> {
            let [before, after] = [from, to].map(|at| reader.top(state_for_logs(at)?));
            Ok(reader.database_of(path, [&*before?, &*after?])?.is_some())
        };
        let compare = move |from, to| {
            bridge::fill_gaps(reader, reader.diff(state(from)?, state(to)?)?, after(entries, to).map(&*state))
        };
        let is_log = Box::new(move |path: &[u8], from, to| is_log(path, from, to).unwrap_or(true));
        Timeline { is_log, ..Timeline::new(entries, compare) }
    }

    /// The database that a path is a log of, at either of two positions.
    pub fn database_of<'p>(&self, path: &'p [u8], from: usize, to: usize) -> Option<&'p [u8]> {
        let database = database::of_log(path)?;
        (self.is_log)(path, from, to).then_some(database)
    }

    /// Whether a difference in an interval is a change, named or not. A database removes its logs whenever it likes.
    fn is_change(&self, interval: usize, delta: &Delta) -> bool {
        let is_log = || self.database_of(&delta.path, interval, interval + 1).is_some();
        change::is_change(delta) && (change::is_source(delta) || !is_log())
    }

    /// What differs between two positions.
    pub fn diff(&self, from: usize, to: usize) -> Result<Rc<[Delta]>> {
        if let Some(deltas) = self.compared.borrow().get(&(from, to)) {
            return Ok(Rc::clone(deltas));
        }
        let deltas: Rc<[Delta]> = (self.compare)(from, to)?.into();
        self.compared.borrow_mut().insert((from, to), Rc::clone(&deltas));
        Ok(deltas)
    }

    /// The spans, other than gaps, that cover the interval after a snapshot.
    pub fn covering(&self, interval: usize) -> &[usize] {
        &self.covering[interval]
    }

    /// The keys that a snapshot's call names.
    pub fn named(&self, at: usize) -> &key::Set {
        self.named[at].get_or_init(|| self.entries[at].named.iter().collect())
    }

    /// Whether a snapshot's call names a path, or has made it as a directory on the way to one.
    pub(crate) fn names(&self, at: usize, delta: &Delta) -> bool {
        let named = self.named(at);
        let holds_named = delta.before.is_absent() && delta.after.is_dir() || change::is_within_git(delta);
        named.covers(&delta.path) || holds_named && named.has_below(&delta.path)
    }

    /// Whether a difference is to an extra: a path that is not source, and was saved because a snapshot's call names
    /// it, or because it is a secret and the call had all secrets saved.
    pub(crate) fn is_named_extra(&self, at: usize, delta: &Delta) -> bool {
        let is_saved_secret = self.entries[at].sweep && delta.before.is(Class::Secret);
        change::differs(delta) && !change::is_source(delta) && (is_saved_secret || self.names(at, delta))
    }

    fn claim(&self, at: usize, interval: usize, delta: &Delta) -> Option<Claim> {
        let span = &self.spans[at];
        if span.role == Role::Restore {
            return Some(Claim::Restoring);
        }
        let is_running = span.post.is_some_and(|post| interval < post);
        if self.names(at, delta) {
            Some(if is_running { Claim::RunningAndNamed } else { Claim::Named })
        } else if interval < self.wide_until[at] {
            Some(if is_running { Claim::Running } else { Claim::Possible })
        } else {
            None
        }
    }

    /// The spans that own a change in an interval. Calls that ran side by side cannot be told
    /// apart, and share it. Of weaker claims, the newest wins.
    pub(crate) fn owners(&self, interval: usize, delta: &Delta) -> impl Iterator<Item = usize> {
        let claims =
            self.covering[interval].iter().rev().filter_map(move |at| Some((self.claim(*at, interval, delta)?, *at)));
        let best = claims.clone().map(|(claim, _)| claim).min();
        let most = if best <= Some(Claim::Running) { usize::MAX } else { 1 };
        claims.filter(move |(claim, _)| Some(*claim) == best).map(|(_, at)| at).take(most)
    }

    /// Whether some span has a claim to whatever changed in an interval.
    pub(crate) fn is_all_owned(&self, interval: usize) -> bool {
        self.covering[interval].iter().any(|at| interval < self.wide_until[*at])
    }

    /// The spans that may be changing files now without having named them: the newest, and if that is a call which
    /// has not returned, the others of its session that have not.
    pub fn at_work(&self) -> Vec<usize> {
        let Some(last) = self.entries.len().checked_sub(1) else { return Vec::new() };
        let is_open = |at: &usize| last < self.wide_until[*at] && self.spans[*at].role != Role::Restore;
        let (mut running, returned): (Vec<usize>, Vec<usize>) =
            self.covering[last].iter().copied().filter(is_open).partition(|at| self.spans[*at].post.is_none());
        let Some(&newest) = running.last() else { return returned.last().copied().into_iter().collect() };
        running.retain(|at| self.entries[*at].session == self.entries[newest].session);
        running
    }

    /// Whether the span `at` owns a change in one of its intervals. A gap owns every change.
    pub(crate) fn owns(&self, at: usize, interval: usize, delta: &Delta) -> bool {
        self.spans[at].role == Role::Gap || self.owners(interval, delta).any(|owner| owner == at)
    }

    /// The spans that make a row up: a turn's steps, or else the row itself.
    pub fn parts(&self, row: usize) -> Vec<usize> {
        if self.spans[row].role == Role::Turn { self.spans[row].steps.clone() } else { vec![row] }
    }

    /// Whether a span's changes are taken back now.
    pub fn is_reverted(&self, at: usize) -> bool {
        self.reverted[at]
    }

    /// Those of a row's parts that have not been taken back.
    pub fn standing(&self, row: usize) -> Vec<usize> {
        self.parts(row).into_iter().filter(|part| !self.reverted[*part]).collect()
    }

    /// Whether a snapshot is a row of the default list, or with `steps` of the list of steps.
    pub(crate) fn is_listed_if(&self, at: usize, steps: bool, has_effects: impl Fn() -> Result<bool>) -> Result<bool> {
        let entry = &self.entries[at];
        let span = &self.spans[at];
        let running = span.post.is_none() && span.end == self.entries.len();
        if entry.first {
            return Ok(true);
        }
        Ok(match entry.meaning().listed {
            Listed::WithEffects if span.role.is_turn() => has_effects()?,
            Listed::WithEffects if entry.risky && running => true,
            Listed::WithEffects => (steps || entry.risky || span.turn.is_none()) && has_effects()?,
            Listed::BeforeOwnEdits => !self.unowned(at)?.is_empty(),
            Listed::Always => true,
            Listed::Never => false,
        })
    }

    /// Whether a span's end is a guess, so that it may include the user's own edits.
    pub fn is_unsure(&self, at: usize) -> bool {
        let span = &self.spans[at];
        match span.role {
            Role::Call => span.post != Some(span.end),
            Role::Edit => span.post.is_none() || span.end == self.entries.len(),
            Role::Restore | Role::Commit => span.post.is_none(),
            Role::BlindTurn => true,
            Role::Turn | Role::Gap | Role::Import => false,
        }
    }

    /// A segment for each difference between two positions that passes a test. Those of source and of secrets are
    /// [`Segment::exact`], and with `all_exact` the others too.
    pub(crate) fn collect(
        &self,
        from: usize,
        to: usize,
        all_exact: bool,
        keep: impl Fn(&Delta) -> bool,
    ) -> Result<Vec<Segment>> {
        if from == to {
            return Ok(Vec::new());
        }
        let segment = |delta: &Delta| {
            let exact = all_exact || change::is_source(delta) || delta.before.is(Class::Secret);
            Segment { path: delta.path.clone(), before: delta.before, after: delta.after, from, to, exact }
        };
        Ok(self.diff(from, to)?.iter().filter(|delta| keep(delta)).map(segment).collect())
    }

    /// The changes that some spans own.
    pub fn segments(&self, spans: &[usize]) -> Result<Vec<Segment>> {
        let mut segments = Vec::new();
        for &at in spans {
            let entry = &self.entries[at];
            let span = &self.spans[at];
            if let (Role::Restore, Some(post)) = (span.role, span.post) {
                let brought_back = |delta: &Delta| delta.before.is_absent() && delta.after.is_saved();
                segments.extend(self.collect(at, post, true, |delta| change::is_real(delta) || brought_back(delta))?);
                continue;
            }
            for interval in at..span.end {
                let keep = |delta: &Delta| {
                    self.is_change(interval, delta) && !self.is_named_extra(at, delta) && self.owns(at, interval, delta)
                };
                segments.extend(self.collect(interval, interval + 1, false, keep)?);
            }
            // Extras are saved only at a call's own start and end, so the snapshots in between are skipped.
            if entry.sweep || !entry.named.is_empty() {
                let returned = span.post.unwrap_or(span.end);
                for (from, to) in [(at, returned), (returned, span.end)] {
                    segments.extend(self.collect(from, to, true, |delta| self.is_named_extra(at, delta))?);
                }
            }
        }
        Ok(segments)
    }

    /// A row's changes, sorted by path.
    pub fn changes(&self, row: usize) -> Result<Vec<Delta>> {
        Ok(change::net(self.segments(&self.parts(row))?))
    }

    /// The changes after one of the watcher's snapshots that no other row shows: the user's, and those to files that
    /// came and went within one call.
    pub fn unshown(&self, at: usize) -> Result<Vec<Delta>> {
        let mut changes = self.changes(at)?;
        for &span in self.covering(at) {
            let shown: key::Set = self.changes(span)?.iter().map(|change| &change.path).collect();
            changes.retain(|change| !shown.contains(&change.path) || !self.owns(span, at, change));
        }
        Ok(changes)
    }

    /// The changes between a snapshot and the next that no agent, restore or commit owns. Imports do not count as the
    /// next, and nor do the watcher's snapshots, unless this is one of them.
    pub fn unowned(&self, at: usize) -> Result<Vec<Delta>> {
        let mut segments = Vec::new();
        let start = &self.entries[at];
        if start.is_import() {
            return Ok(Vec::new());
        }
        let is_passed = |entry: &Entry| entry.is_import() || entry.is_interim() && !start.is_interim();
        let intervals = (at..self.entries.len()).take_while(|next| *next == at || is_passed(&self.entries[*next]));
        for interval in intervals {
            let keep = |delta: &Delta| self.is_change(interval, delta) && self.owners(interval, delta).next().is_none();
            segments.extend(self.collect(interval, interval + 1, false, keep)?);
        }
        Ok(change::net(segments))
    }
}
