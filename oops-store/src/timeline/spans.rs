//! Where each snapshot's span ends, and which turn a step belongs to. This looks at the log alone.

use foldhash::HashMap;
use jiff::SignedDuration;
use oops_common::record::trigger;

use crate::log::Entry;

/// A client that was killed never closes its steps. They must not go on collecting everyone's
/// changes, so a step with no end of its own ends at the first snapshot this much later.
const ABANDONED: SignedDuration = SignedDuration::from_hours(1);

/// What kind of span a snapshot begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A shell call or another call, which may change anything.
    Call,
    /// An edit of the files that it names.
    Edit,
    /// A turn, which is its steps.
    Turn,
    /// A turn whose calls no hook sees, which is all that happened during it.
    BlindTurn,
    /// A restore.
    Restore,
    /// A sandbox commit.
    Commit,
    /// The time until the next snapshot.
    Gap,
    /// No span: the snapshot came from another tool.
    Import,
}

impl Role {
    /// Whether this is one of an agent's calls.
    pub fn is_step(self) -> bool {
        matches!(self, Role::Call | Role::Edit)
    }

    /// Whether this is a turn of either kind.
    pub fn is_turn(self) -> bool {
        matches!(self, Role::Turn | Role::BlindTurn)
    }
}

/// The stretch of the log whose changes a snapshot may own. Numbers are positions in the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// What kind it is.
    pub role: Role,
    /// The snapshot at which it ends. The length of the log stands for the present.
    pub end: usize,
    /// The snapshot that was taken when its call, restore or commit returned.
    pub post: Option<usize>,
    /// The snapshot whose `post` this one is.
    pub pre: Option<usize>,
    /// A step's turn.
    pub turn: Option<usize>,
    /// A turn's steps.
    pub steps: Vec<usize>,
}

/// The span of each snapshot.
pub fn spans(entries: &[Entry]) -> Vec<Span> {
    let mut spans = link(entries);
    for at in 0..entries.len() {
        if spans[at].role == Role::Turn && entries[at].no_tool_hooks && spans[at].steps.is_empty() {
            spans[at].role = Role::BlindTurn;
        }
        spans[at].end = end(entries, at, &spans[at]);
    }
    spans
}

/// Pairs the two ends of each call, and gathers steps into turns.
fn link(entries: &[Entry]) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::with_capacity(entries.len());
    let (mut running, mut turns) = (HashMap::default(), HashMap::default());
    for (at, entry) in entries.iter().enumerate() {
        let role = match entry.trigger.as_str() {
            trigger::PRE_BASH | trigger::PRE_TOOL => Role::Call,
            trigger::PRE_EDIT => Role::Edit,
            trigger::PROMPT => Role::Turn,
            trigger::PRE_RESTORE => Role::Restore,
            trigger::PRE_COMMIT => Role::Commit,
            trigger::IMPORT => Role::Import,
            _ => Role::Gap,
        };
        let mut span = Span { role, end: at, post: None, pre: None, turn: None, steps: Vec::new() };
        let (call, turn) = ((&entry.session, &entry.call), (&entry.session, &entry.turn));
        match entry.trigger.as_str() {
            trigger::PROMPT => drop(turns.insert(turn, at)),
            trigger::POST_TOOL | trigger::POST_RESTORE | trigger::POST_COMMIT => span.pre = running.remove(&call),
            _ if !matches!(role, Role::Gap | Role::Import) => drop(running.insert(call, at)),
            _ => {}
        }
        if let Some(pre) = span.pre {
            spans[pre].post = Some(at);
        }
        if let Some(&prompt) = turns.get(&turn).filter(|_| role.is_step()) {
            span.turn = Some(prompt);
            spans[prompt].steps.push(at);
        }
        spans.push(span);
    }
    spans
}

fn end(entries: &[Entry], at: usize, span: &Span) -> usize {
    let start = &entries[at];
    let returned = span.post.unwrap_or(at);
    let first = |ends: &dyn Fn(&Entry) -> bool| {
        (returned + 1..entries.len())
            .find(|at| !entries[*at].is_import() && ends(&entries[*at]))
            .unwrap_or(entries.len())
    };
    let same_session = |entry: &Entry| entry.session == start.session;
    let same_agent = |entry: &Entry| same_session(entry) && entry.subagent == start.subagent;
    let closes_turn =
        |entry: &Entry| same_session(entry) && matches!(&*entry.trigger, trigger::POST_TURN | trigger::PROMPT);
    // With a restore, the user has taken the files over.
    let too_late = |entry: &Entry| {
        entry.trigger == trigger::PRE_RESTORE || entry.time.duration_since(entries[returned].time) > ABANDONED
    };
    match (span.role, span.post) {
        (Role::Turn | Role::Import, _) => at,
        (Role::Call, Some(post)) if start.background || entries[post].background => {
            first(&|entry| closes_turn(entry) || too_late(entry))
        }
        (Role::Call | Role::Restore | Role::Commit, Some(post)) => post,
        // A message can be typed while the call runs.
        (Role::Call, None) => first(&|entry| {
            same_agent(entry) && entry.trigger != trigger::MESSAGE || closes_turn(entry) || too_late(entry)
        }),
        // A subagent's last edit is followed by its parent's next snapshot.
        (Role::Edit, _) => {
            first(&|entry| same_agent(entry) || same_session(entry) && entry.subagent.is_none() || too_late(entry))
        }
        (Role::BlindTurn, _) => first(&|entry| {
            let within_turn = same_session(entry) && matches!(&*entry.trigger, trigger::POST_TOOL | trigger::MESSAGE);
            !within_turn && entry.trigger != trigger::CATCH_UP
        }),
        (Role::Gap | Role::Restore | Role::Commit, _) => first(&|_| true),
    }
}

/// Whether the changes of each snapshot are taken back by a revert that has finished and still stands.
pub fn reverted(entries: &[Entry], spans: &[Span]) -> Vec<bool> {
    let mut taken_back = foldhash::HashSet::default();
    let mut reverted = vec![false; entries.len()];
    for at in (0..entries.len()).rev() {
        reverted[at] = taken_back.contains(&entries[at].id);
        if let Some(restore) = spans[at].post.and_then(|post| entries[post].restore.as_ref()).filter(|_| !reverted[at])
        {
            taken_back.extend(&restore.reverted);
        }
    }
    reverted
}
