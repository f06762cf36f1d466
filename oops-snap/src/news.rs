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

fn some_of(paths: &[&Name]) -> String {
    term::some_of(paths, 3)
}

/// The news of a log's last entry. The snapshot stands, so damage to older ones only makes it less.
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
    let whole = entry.named.iter().map(|key| key::to_path(key, &store.root)).filter(|path| root::is_off_limits(path));
    left_out.retain(|(_, reason)| *reason != Reason::Home);
    left_out.extend(whole.map(|path| (key::of(&path, &store.root), Reason::Home)));
    news.notices.extend(about_busy_files(store, entry, reader, &left_out));
    let node_at = |path: &Name| reader.lookup(&*reader.top(entry.state())?, path);
    let has_no_part_of = |path: &Name| node_at(path).is_ok_and(|node| !node.is_saved());
    news.notices.extend(notices(entry, &left_out, settings, &has_no_part_of));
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
    const MOST: usize = 3;
    let named: key::Set = entry.named.iter().collect();
    let is_at_stake = |path: &Name| named.meets(path) || entry.sweep && !entry.spares_ignored;
    let mut busy: Vec<&Name> = left_out.iter().filter(|gap| gap.1 == Reason::Unstable).map(|(path, _)| path).collect();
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
    let mut notices: Vec<Notice> = busy.iter().copied().take(MOST).map(notice).collect();
    if busy.len() > MOST {
        let text = format!("oops could not save {} either. See `oops status`.", some_of(&busy[MOST..]));
        notices.push(Notice { key: "busy".into(), text });
    }
    notices
}

/// What the user should know about a snapshot's other gaps.
fn notices(
    entry: &Entry,
    left_out: &[(Name, Reason)],
    settings: &Settings,
    has_no_part_of: &dyn Fn(&Name) -> bool,
) -> Vec<Notice> {
    let mut notices: Vec<Notice> =
        settings.problems.iter().map(|text| Notice { key: text.clone(), text: text.clone() }).collect();
    let named: key::Set = entry.named.iter().collect();
    let at_stake = |(path, reason): &&(Name, Reason)| {
        let swept = entry.sweep
            && (*reason != Reason::Secret || settings.secrets == Secrets::Never)
            && !entry.spares_ignored
            && !key::is_outside(path)
            && !matches!(reason, Reason::GitBudget | Reason::OtherVcs);
        named.meets(path) || swept
    };
    for reason in Reason::ALL.into_iter().filter(|reason| *reason != Reason::Unstable) {
        let (threatened, others): (Vec<_>, Vec<_>) =
            left_out.iter().filter(|(_, why)| *why == reason).partition(at_stake);
        let [threatened, others] =
            [threatened, others].map(|gaps| gaps.into_iter().map(|(path, _)| path).collect::<Vec<_>>());
        if !threatened.is_empty() {
            let text =
                format!("oops has not saved {}, and cannot undo what happens to it: {reason}.", some_of(&threatened));
            notices.push(Notice { key: format!("{} {reason:?}", entry.id), text });
        }
        let (paths, matter) = (some_of(&others), format!("{reason:?}"));
        let (key, text) = match reason {
            _ if others.is_empty() => continue,
            Reason::Deadline => {
                (matter, format!("oops is still saving this project in the background. Not covered yet: {paths}."))
            }
            Reason::GitBudget if settings.max_git > 0 && others.iter().all(|path| has_no_part_of(path)) => {
                let text =
                    format!("oops is not protecting {paths}: {reason}. Push it to a remote, or raise that limit.");
                (format!("{matter} unsaved"), text)
            }
            Reason::GitBudget if settings.max_git > 0 => {
                (matter, format!("oops saves at most the unpushed part of {paths}: {reason}."))
            }
            Reason::OverBudget if settings.max_ignored == 0 => continue,
            Reason::OverBudget | Reason::LowDisk => {
                (matter, format!("oops is not protecting {paths}: {reason}. See `oops status`."))
            }
            Reason::TooLarge | Reason::Unreadable | Reason::TooMany | Reason::TooDeep => {
                (format!("{matter} {paths}"), format!("oops is not protecting {paths}: {reason}. See `oops status`."))
            }
            _ => continue,
        };
        notices.push(Notice { key, text });
    }
    notices
}

/// What the user should know about held copies: what a call has changed that had none, and what gets none now.
pub fn about_holding(entry: &Entry, lost: &[Name], unheld: std::io::Result<Vec<Name>>) -> Vec<Notice> {
    let mut notices = Vec::new();
    if !lost.is_empty() {
        let text = format!("oops cannot undo what has just happened to {}: it held no copy.", term::some_of(lost, 3));
        notices.push(Notice { key: format!("{} unheld", entry.id), text });
    }
    let (matter, text) = match unheld {
        Ok(paths) if paths.is_empty() => return notices,
        Ok(paths) => {
            ("unheld", format!("oops is not protecting {}: there are too many files to hold.", term::some_of(paths, 3)))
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
    let last_prompt =
        |own: bool| earlier.iter().rposition(|e| e.trigger == trigger::PROMPT && (!own || e.session == prompt.session));
    let since = last_prompt(true).or_else(|| last_prompt(false)).unwrap_or(0);
    let restores: Vec<usize> = (since..earlier.len()).filter(|at| timeline.spans[*at].role == Role::Restore).collect();
    let changes = change::net(timeline.segments(&restores)?);
    let paths = changes.iter().take(20).map(|change| change.path.to_string()).collect();
    Ok((!changes.is_empty()).then_some(Restored { count: changes.len(), paths }))
}
