//! Where each snapshot's span ends, and which turn a step belongs to. This looks at the log alone.

use foldhash::HashMap;

use crate::{
    log::Entry,
    trigger::ABANDONED_AFTER,
    trigger::{Ends, Role},
};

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
    let mut running = HashMap::default();
    let mut turns = HashMap::default();
    for (at, entry) in entries.iter().enumerate() {
        let role = entry.meaning().role;
        let mut span = Span { role, end: at, post: None, pre: None, turn: None, steps: Vec::new() };
        let call = (&entry.session, &entry.call);
        let turn = (&entry.session, &entry.turn);
        match role {
            Role::Turn => {
                turns.insert(turn, at);
            }
            Role::Gap if entry.meaning().ends == Ends::Call => span.pre = running.remove(&call),
            Role::Gap | Role::Import => {}
            _ => {
                running.insert(call, at);
            }
        }
        if let Some(pre) = span.pre {
            spans[pre].post = Some(at);
        }
        if role.is_step()
            && let Some(&prompt) = turns.get(&turn)
        {
            span.turn = Some(prompt);
            spans[prompt].steps.push(at);
        }
        spans.push(span);
    }
    spans
}

/// Whether a call goes on after it has returned.
fn is_in_background(entries: &[Entry], at: usize, span: &Span) -> bool {
    span.role == Role::Call && span.post.is_some_and(|post| entries[at].background || entries[post].background)
}

/// The first snapshot after `after` that `ends` a span, or else the present.
fn first_after(entries: &[Entry], after: usize, ends: impl Fn(&Entry) -> bool) -> usize {
    let is_end = |at: &usize| entries[*at].meaning().ends != Ends::Nothing && ends(&entries[*at]);
    (after + 1..entries.len()).find(is_end).unwrap_or(entries.len())
}

fn end(entries: &[Entry], at: usize, span: &Span) -> usize {
    let start = &entries[at];
    let returned = span.post.unwrap_or(at);
    let same_session = |entry: &Entry| entry.session == start.session;
    let same_agent = |entry: &Entry| same_session(entry) && entry.subagent == start.subagent;
    let closes_turn = |entry: &Entry| same_session(entry) && entry.meaning().ends == Ends::Turn;
    let too_late = |entry: &Entry| {
        entry.meaning().ends == Ends::Everything || entry.time.duration_since(entries[returned].time) > ABANDONED_AFTER
    };
    match (span.role, span.post) {
        (Role::Turn | Role::Import, _) => at,
        _ if start.is_interim() => at + 1,
        _ if is_in_background(entries, at, span) && start.named.is_empty() => {
            first_after(entries, returned, |entry| closes_turn(entry) || too_late(entry))
        }
        // A background call may outlive its turn. It owns the paths that it named until the next prompt.
        _ if is_in_background(entries, at, span) => first_after(entries, returned, |entry| {
            same_session(entry) && entry.meaning().role == Role::Turn || too_late(entry)
        }),
        (Role::Call | Role::Restore | Role::Commit, Some(post)) => post,
        (Role::Call, None) => first_after(entries, returned, |entry| {
            same_agent(entry) && entry.meaning().ends != Ends::Gap || closes_turn(entry) || too_late(entry)
        }),
        // A subagent's last edit is followed by its parent's next snapshot.
        (Role::Edit, _) => first_after(entries, returned, |entry| {
            same_agent(entry) || same_session(entry) && entry.subagent.is_none() || too_late(entry)
        }),
        (Role::BlindTurn, _) => first_after(entries, returned, |entry| {
            !same_session(entry) || !matches!(entry.meaning().ends, Ends::Call | Ends::Gap)
        }),
        (Role::Gap | Role::Restore | Role::Commit, _) => first_after(entries, returned, |_| true),
    }
}

/// The snapshot up to which a span may own paths that it did not name.
pub(super) fn end_of_wide_claim(entries: &[Entry], at: usize, span: &Span) -> usize {
    match span.role {
        Role::Edit => at,
        _ if is_in_background(entries, at, span) => {
            let closes_turn =
                |entry: &Entry| entry.session == entries[at].session && entry.meaning().ends == Ends::Turn;
            first_after(&entries[..span.end], span.post.unwrap_or(at), closes_turn)
        }
        _ => span.end,
    }
}

/// Whether the changes of each snapshot are taken back by a revert that has finished and still stands.
pub fn reverted(entries: &[Entry], spans: &[Span]) -> Vec<bool> {
    let mut taken_back = foldhash::HashSet::default();
    let mut reverted = vec![false; entries.len()];
    for at in (0..entries.len()).rev() {
        reverted[at] = taken_back.contains(&entries[at].id);
        if !reverted[at]
            && let Some(restore) = spans[at].post.and_then(|post| entries[post].restore.as_ref())
        {
            taken_back.extend(&restore.reverted);
        }
    }
    reverted
}
