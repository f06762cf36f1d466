//! What a snapshot has to tell: what it could not protect, what a turn destroyed, and what restores have done.

use oops_common::{
    Result,
    name::Name,
    record::{Damage, News, Notice, Restored, trigger},
    term,
};
use oops_store::{
    Reason, Store,
    effect::History,
    identity, key,
    log::{Entry, Log},
    root,
    settings::{Secrets, Settings},
    state::Reader,
    timeline::{Role, Timeline, change},
    trigger::Ends,
    usage,
};

/// How many paths a notice spells out.
const MOST_PATHS: usize = 3;

fn some_of<'a>(paths: impl IntoIterator<Item = &'a Name>) -> String {
    term::some_of(paths, MOST_PATHS)
}

/// The news of a log's last entry. That snapshot is recorded by now, so this never fails: what cannot be read of older
/// snapshots is left out of the news.
pub fn of(store: &Store, settings: &Settings, log: &Log, reader: &Reader, left_out: &[(Name, Reason)]) -> News {
    let Some(entry) = log.entries.last() else { return News::default() };
    let mut left_out = left_out.to_vec();
    let mut news = News::default();
    if root::is_off_limits(&store.root) {
        let text = format!(
            "oops does not scan {}: only the paths that a command names are saved here. Start the agent in a project's directory for full protection.",
            Name::from(store.root.as_path())
        );
        news.notices.push(Notice { key: "off-limits".into(), text });
    }
    if entry.first {
        let likely = identity::suggest_adoption(&store.home, &store.root);
        let text = likely.or_else(|| root::mention_replaced(&store.home, &store.root));
        news.notices.extend(text.map(|text| Notice { key: text.clone(), text }));
    }
    let off_limits =
        entry.named.iter().map(|key| key::to_path(key, &store.root)).filter(|path| root::is_off_limits(path));
    left_out.retain(|(_, reason)| *reason != Reason::Home);
    left_out.extend(off_limits.map(|path| (key::of(&path, &store.root), Reason::Home)));
    news.notices.extend(about_busy_files(store, entry, reader, &left_out));
    let node_at = |path: &Name| reader.lookup(&*reader.top(entry.state())?, path);
    let has_no_part_of = |path: &Name| node_at(path).is_ok_and(|node| !node.is_saved());
    news.notices.extend(about_gaps(entry, &left_out, settings, &has_no_part_of));
    news.notices.extend(usage::take_eviction(store).map(|text| Notice { key: format!("{} cap", entry.id), text }));
    if entry.meaning().ends == Ends::Turn {
        let history = History::new(log, reader, |_| Ok(entry.state()));
        news.damage = damage(&history).unwrap_or_default();
        news.restored = restored(&history.timeline).unwrap_or_default();
    }
    news
}

/// Says which files never stood still, and how old the copies are that oops falls back on.
fn about_busy_files(store: &Store, entry: &Entry, reader: &Reader, left_out: &[(Name, Reason)]) -> Vec<Notice> {
    let named: key::Set = entry.named.iter().collect();
    let is_at_stake = |path: &Name| named.meets(path) || entry.sweep && !entry.spares_ignored;
    let mut busy: Vec<&Name> =
        left_out.iter().filter(|(_, reason)| *reason == Reason::Unstable).map(|(path, _)| path).collect();
    if busy.is_empty() {
        return Vec::new();
    }
    busy.sort_by_key(|path| !is_at_stake(path));
    let log = Log::read(store).unwrap_or_default();
    let history = History::new(&log, reader, |_| Ok(entry.state()));
    let notice = |path: &Name| {
        let fallback = history.describe_last_copy(path, history.present());
        let text = format!("oops could not save {path} just now: {}, and {fallback}.", Reason::Unstable);
        Notice { key: format!("{} busy {path}", if is_at_stake(path) { &entry.id } else { "" }), text }
    };
    let mut notices: Vec<Notice> = busy.iter().copied().take(MOST_PATHS).map(notice).collect();
    if busy.len() > MOST_PATHS {
        let text =
            format!("oops could not save {} either. See `oops status`.", some_of(busy[MOST_PATHS..].iter().copied()));
        notices.push(Notice { key: "busy".into(), text });
    }
    notices
}

/// What the user should know about a snapshot's other gaps.
fn about_gaps(
    entry: &Entry,
    left_out: &[(Name, Reason)],
    settings: &Settings,
    has_no_part_of: &dyn Fn(&Name) -> bool,
) -> Vec<Notice> {
    let mut notices: Vec<Notice> =
        settings.problems.iter().map(|text| Notice { key: text.clone(), text: text.clone() }).collect();
    let named: key::Set = entry.named.iter().collect();
    let is_at_stake = |path: &Name, reason: Reason| {
        let swept = entry.sweep
            && (reason != Reason::Secret || settings.secrets == Secrets::Never)
            && !entry.spares_ignored
            && !key::is_outside(path)
            && !matches!(reason, Reason::GitBudget | Reason::OtherVcs);
        named.meets(path) || swept
    };
    for reason in Reason::ALL.into_iter().filter(|reason| *reason != Reason::Unstable) {
        let paths = left_out.iter().filter(|(_, why)| *why == reason).map(|(path, _)| path);
        let (threatened, others): (Vec<_>, Vec<_>) = paths.partition(|path| is_at_stake(path, reason));
        if !threatened.is_empty() {
            let text =
                format!("oops has not saved {}, and cannot undo what happens to it: {reason}.", some_of(threatened));
            notices.push(Notice { key: format!("{} {reason:?}", entry.id), text });
        }
        if !others.is_empty() {
            notices.extend(about_unthreatened(&others, reason, settings, has_no_part_of));
        }
    }
    notices
}

/// The notice, if one is due, about paths that are left out for a reason and that no call is about to change.
fn about_unthreatened(
    gaps: &[&Name],
    reason: Reason,
    settings: &Settings,
    has_no_part_of: &dyn Fn(&Name) -> bool,
) -> Option<Notice> {
    let paths = some_of(gaps.iter().copied());
    let mut key = format!("{reason:?}");
    let unprotected = || format!("oops is not protecting {paths}: {reason}. See `oops status`.");
    let text = match reason {
        // The user has asked for none of these to be saved.
        Reason::GitBudget if settings.max_git == 0 => return None,
        Reason::OverBudget if settings.max_ignored == 0 => return None,
        Reason::Deadline => format!("oops is still saving this project in the background. Not covered yet: {paths}."),
        Reason::GitBudget if gaps.iter().all(|path| has_no_part_of(path)) => {
            key.push_str(" unsaved");
            format!("oops is not protecting {paths}: {reason}. Push it to a remote, or raise that limit.")
        }
        Reason::GitBudget => format!("oops saves at most the unpushed part of {paths}: {reason}."),
        Reason::OverBudget | Reason::LowDisk => unprotected(),
        Reason::TooLarge | Reason::Unreadable | Reason::TooMany | Reason::TooDeep => {
            key = format!("{key} {paths}");
            unprotected()
        }
        _ => return None,
    };
    Some(Notice { key, text })
}

/// What the user should know about held copies: what a call has changed that had none, and what gets none now.
pub fn about_holding(entry: &Entry, lost: &[Name], unheld: std::io::Result<Vec<Name>>) -> Vec<Notice> {
    let mut notices = Vec::new();
    if !lost.is_empty() {
        let text = format!("oops cannot undo what has just happened to {}: it held no copy.", some_of(lost));
        notices.push(Notice { key: format!("{} unheld", entry.id), text });
    }
    let (matter, text) = match unheld {
        Ok(paths) if paths.is_empty() => return notices,
        Ok(paths) => {
            ("unheld", format!("oops is not protecting {}: there are too many files to hold.", some_of(&paths)))
        }
        Err(error) => {
            ("cannot hold", format!("oops is not protecting secrets, or files outside the project: {error}."))
        }
    };
    let key = if entry.risky { format!("{} {matter} now", entry.id) } else { matter.into() };
    notices.push(Notice { key, text });
    notices
}

/// For a timeline that ends with a turn's first end: what that turn deleted.
fn damage(history: &History) -> Result<Option<Damage>> {
    let timeline = &history.timeline;
    let Some((end, earlier)) = timeline.entries.split_last().filter(|(end, _)| end.trigger == trigger::POST_TURN)
    else {
        return Ok(None);
    };
    let is_edge =
        |entry: &Entry| entry.session == end.session && entry.turn == end.turn && entry.meaning().ends == Ends::Turn;
    let Some(turn) = earlier.iter().rposition(is_edge).filter(|at| timeline.spans[*at].role.is_turn()) else {
        return Ok(None);
    };
    let alarm = history.alarm(&timeline.standing(turn))?;
    Ok((alarm.deleted > 0 || alarm.replaced_git).then(|| Damage {
        id: earlier[turn].id.clone(),
        deleted: alarm.deleted,
        lost_git: alarm.lost_git,
        replaced_git: alarm.replaced_git,
    }))
}

/// For a timeline that ends with a prompt: what restores have changed since that session's last
/// prompt, or in a new session since anyone's.
fn restored(timeline: &Timeline) -> Result<Option<Restored>> {
    let Some((prompt, earlier)) = timeline.entries.split_last().filter(|(last, _)| last.trigger == trigger::PROMPT)
    else {
        return Ok(None);
    };
    let is_prompt = |entry: &Entry| entry.trigger == trigger::PROMPT;
    let own_last = earlier.iter().rposition(|entry| is_prompt(entry) && entry.session == prompt.session);
    let since = own_last.or_else(|| earlier.iter().rposition(is_prompt)).unwrap_or(0);
    let restores: Vec<usize> = (since..earlier.len()).filter(|at| timeline.spans[*at].role == Role::Restore).collect();
    let changes = change::net(timeline.segments(&restores)?);
    let paths = changes.iter().take(20).map(|change| change.path.to_string()).collect();
    Ok((!changes.is_empty()).then_some(Restored { count: changes.len(), paths }))
}
