//! Fitting a request into the log: its turn, whether it is a repeat, and what earlier calls need
//! it to save. Hosts differ in what they say, and the log's tail makes up for it.

use oops_common::{name::Name, record::trigger};
use oops_store::{
    log::Entry,
    timeline::{Role, Span},
    trigger::Ends,
};

/// The entries of a log that are from the same agent's session as `entry`, newest first.
fn of_session<'a>(entry: &'a Entry, log: &'a [Entry]) -> impl Iterator<Item = &'a Entry> {
    log.iter()
        .rev()
        .filter(|earlier| earlier.session == entry.session && earlier.agent == entry.agent && !earlier.is_import())
}

fn is_end_of_call(entry: &Entry) -> bool {
    entry.meaning().ends == Ends::Call
}

/// Whether the end of a log says all that [`assign_turn`] and the news need to know.
pub fn is_enough(entry: &Entry, log: &[Entry]) -> bool {
    let mut earlier = of_session(entry, log);
    let is_start = |entry: &Entry| entry.trigger == trigger::SESSION_START;
    match entry.meaning().ends {
        Ends::Call => earlier.any(|earlier| earlier.call == entry.call),
        Ends::Turn => earlier.any(|earlier| earlier.meaning().role == Role::Turn || is_start(earlier)),
        _ if is_start(entry) || entry.session.is_none() => true,
        _ => earlier.any(|earlier| earlier.subagent == entry.subagent || is_start(earlier)),
    }
}

/// Whether nothing before the start of an entry's own call bears on it, other than the spans that are still open. A
/// subagent's call can begin after its turn has ended.
pub fn needs_only_its_call(entry: &Entry) -> bool {
    is_end_of_call(entry) && entry.subagent.is_none()
}

/// The entry that recorded the same event, if a host has delivered it twice.
pub fn duplicate_of<'a>(entry: &'a Entry, log: &'a [Entry]) -> Option<&'a Entry> {
    let last = of_session(entry, log).find(|earlier| entry.call.is_none() || earlier.call == entry.call)?;
    let same_turn = match entry.turn {
        Some(_) => last.turn == entry.turn || entry.subagent.is_some(),
        None => of_session(entry, log).next().is_some_and(|newest| newest.turn == last.turn),
    };
    let same_trigger =
        last.trigger == entry.trigger || last.trigger == trigger::MESSAGE && entry.trigger == trigger::PROMPT;
    // The log keeps no message for a call's end.
    let same_message = last.message == entry.message || is_end_of_call(entry);
    (entry.agent.is_some() && same_turn && same_trigger && same_message).then_some(last)
}

/// The earlier snapshot that an entry would add nothing to, if the files are the same.
///
/// The watcher's snapshots are soon pruned, so one of them stands in only for another. A step needs a snapshot of its
/// own session, or the changes that follow would not count as that session's.
pub fn stand_in_for<'a>(entry: &Entry, log: &'a [Entry]) -> Option<&'a Entry> {
    let last = log.iter().rfind(|last| !last.is_import() && (entry.is_interim() || !last.is_interim()))?;
    let is_enough = !entry.meaning().role.is_step() || last.session == entry.session;
    is_enough.then_some(last)
}

/// Gives an entry its turn. A prompt that is sent while its turn is running becomes a `message`.
pub fn assign_turn(entry: &mut Entry, log: &[Entry]) {
    let asked = entry.clone();
    let earlier = || of_session(&asked, log);
    if is_end_of_call(entry)
        && let Some(start) = earlier().find(|earlier| earlier.call == entry.call)
        && !is_end_of_call(start)
    {
        // Only the entry at a call's start describes the call, so that a search for the command finds that one.
        entry.turn.clone_from(&start.turn);
        entry.message.clear();
        entry.named.clear();
        entry.risky = false;
        entry.sweep = false;
        entry.spares_ignored = false;
    } else if entry.subagent.is_some()
        && let Some(own) = earlier().find(|earlier| earlier.subagent == entry.subagent)
    {
        // A subagent in the background outlives its turn, and the host then sends the newest turn's ID.
        entry.turn.clone_from(&own.turn);
    } else if entry.trigger == trigger::PROMPT {
        if entry.turn.is_some() && earlier().any(|earlier| earlier.turn == entry.turn) {
            entry.trigger = trigger::MESSAGE.into();
        }
        entry.turn.get_or_insert_with(|| entry.id.clone());
        // A step in this session proves that hooks do see the agent's calls.
        if entry.agent.is_some() && earlier().any(|earlier| earlier.meaning().role.is_step()) {
            entry.no_tool_hooks = false;
        }
    } else if entry.turn.is_none() && entry.session.is_some() && entry.trigger != trigger::SESSION_START {
        let running = earlier().next().filter(|last| last.trigger != trigger::POST_TURN);
        entry.turn = running.and_then(|last| last.turn.clone());
    }
}

/// The ID of the oldest snapshot whose span goes on after the last one of a log.
pub fn oldest_open(log: &[Entry], spans: &[Span]) -> Option<String> {
    let is_open = |at: &usize| spans[*at].end == log.len() && spans[*at].role != Role::Gap;
    (0..log.len().saturating_sub(1)).find(is_open).map(|at| log[at].id.clone())
}

/// What must be saved at position `at` of a log, which may be its length: the keys that are named
/// by a span that starts or ends there.
pub fn keys_to_save(log: &[Entry], spans: &[Span], at: usize) -> Vec<Name> {
    let touches = |start: &usize| {
        *start == at
            || spans[*start].role != Role::Import && (spans[*start].end == at || spans[*start].post == Some(at))
    };
    (0..log.len()).filter(touches).flat_map(|start| log[start].named.iter().cloned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(trigger: &str, turn: Option<&str>, call: Option<&str>) -> Entry {
        Entry {
            agent: Some("claude".into()),
            session: Some("s".into()),
            turn: turn.map(String::from),
            call: call.map(String::from),
            message: "m".into(),
            ..Entry::new(trigger)
        }
    }

    fn placed(events: impl IntoIterator<Item = Entry>) -> Vec<Entry> {
        let mut log = Vec::new();
        for mut entry in events {
            assign_turn(&mut entry, &log);
            log.push(entry);
        }
        log
    }

    #[test]
    fn a_prompt_in_a_running_turn_is_only_a_message() {
        let log = placed(["1", "1", "2"].map(|turn| event("prompt", Some(turn), None)));
        assert_eq!(log.iter().map(|entry| &entry.trigger).collect::<Vec<_>>(), ["prompt", "message", "prompt"]);
    }

    #[test]
    fn a_host_without_turn_ids_gets_a_turn_from_each_prompt_to_its_end() {
        let log = placed(["prompt", "pre-bash", "post-turn", "pre-bash"].map(|trigger| event(trigger, None, None)));
        let turn = Some(log[0].id.clone());
        assert_eq!(
            log.into_iter().map(|entry| entry.turn).collect::<Vec<_>>(),
            [turn.clone(), turn.clone(), turn, None]
        );
    }

    #[test]
    fn a_subagent_stays_in_the_turn_that_started_it() {
        let call = |turn| Entry { subagent: Some("a".into()), ..event("pre-bash", Some(turn), Some(turn)) };
        assert_eq!(placed([call("1"), event("prompt", Some("2"), None), call("2")])[2].turn.as_deref(), Some("1"));
    }

    #[test]
    fn a_repeat_is_the_same_end_of_the_same_call() {
        let pre = event("pre-bash", None, Some("c"));
        let post = event("post-tool", None, Some("c"));
        assert!(duplicate_of(&pre, &placed([pre.clone(), event("pre-bash", None, Some("d"))])).is_some());
        assert!(duplicate_of(&post, &placed([pre.clone(), post.clone()])).is_some());
        assert!(duplicate_of(&pre, &placed([pre.clone(), post])).is_none());
    }

    #[test]
    fn what_an_edit_names_is_saved_until_its_span_ends() {
        let edit = Entry { named: vec![".env".into()], ..event("pre-edit", None, Some("c")) };
        let log = placed([
            edit,
            event("post-tool", None, Some("c")),
            event("post-turn", None, None),
            event("prompt", None, None),
        ]);
        let spans = oops_store::timeline::spans(&log);
        assert_eq!([0, 1, 2, 3].map(|at| keys_to_save(&log, &spans, at).len()), [1, 1, 1, 0]);
    }
}
