//! From an order to the draft that it means: which rows, and how much of them.

use oops_common::{Error, Result, name::Name, term};
use oops_store::{
    Store,
    effect::{History, Passed, Ruling},
    identity, key, linked,
    log::{self, Entry, Log},
    root,
};

use crate::{
    draft::{Draft, Drafter},
    order::{Order, Rows},
    scene::Scene,
};

/// What an order comes to.
pub enum Choice {
    Draft(Box<Draft>),
    /// There is no row for it, and this says why.
    Nothing(String),
}

impl Choice {
    pub fn fingerprint(&self) -> Option<String> {
        if let Choice::Draft(draft) = self { draft.fingerprint() } else { None }
    }
}

/// The positions of some IDs, in order.
pub fn find(history: &History, ids: &[String]) -> Result<Vec<usize>> {
    let mut rows = ids.iter().map(|id| log::find(&history.log.entries, id)).collect::<Result<Vec<_>>>()?;
    rows.sort_unstable();
    rows.dedup();
    Ok(rows)
}

pub fn choose(order: &Order, scene: &Scene, history: &History) -> Result<Choice> {
    let drafter = Drafter { order, scene, history };
    let rows = match &order.rows {
        Rows::Undo { session } => return walk(&drafter, session.as_deref()),
        Rows::Redo => return walk(&drafter, None),
        Rows::Named(ids) | Rows::Shared { ids, .. } => find(history, ids)?,
        Rows::Filtered(ids) => {
            let mut rows = find(history, ids)?;
            let spans = &history.timeline.spans;
            rows.retain(|row| spans[*row].role.is_turn() || spans[*row].role.is_step());
            if rows.is_empty() {
                return Ok(Choice::Nothing(format!(
                    "No row on standard input is an agent's turn or step, so nothing is taken back.\n\
                     To take back another kind of row, name it: `oops revert {}`.",
                    term::one_line(&ids[0])
                )));
            }
            rows
        }
    };
    Ok(Choice::Draft(Box::new(drafter.draft(&rows)?)))
}

/// Goes back through the log to the row that undo or redo is about. With a `session`, its own rows come first.
fn walk(drafter: &Drafter, session: Option<&str>) -> Result<Choice> {
    let Drafter { order, history, .. } = drafter;
    let scope = &order.options.scope;
    let is_redo = matches!(order.rows, Rows::Redo);
    let is_foreign =
        |at: usize| session.is_some_and(|own| history.log.entries[at].session.as_ref().is_some_and(|id| id != own));
    let is_own = |at: &usize| history.log.entries[*at].session.as_deref() == session;
    let oldest_own = (0..history.present()).find(is_own).unwrap_or(usize::MAX);
    let mut passed = Vec::new();
    // The newest target of another session, and how many rows had been passed by then.
    let mut foreign: Option<(usize, usize)> = None;
    let inner = key::of(&order.here, &order.store.root);
    for at in (0..history.present()).rev() {
        if foreign.is_some() && at < oldest_own {
            break;
        }
        let mut ruling = if is_redo { history.rule_on_redo(at, scope)? } else { history.rule_on_undo(at, scope)? };
        let has_work_elsewhere = || linked::has_work_elsewhere(&order.store, history, at, scope, is_redo);
        if !matches!(ruling, Ruling::Target | Ruling::Stop) && has_work_elsewhere()? {
            ruling = Ruling::Target;
        }
        if ruling != Ruling::Nothing && !inner.is_empty() && !linked::touches(history, at, &inner)? {
            continue;
        }
        match ruling {
            Ruling::Target if is_foreign(at) => {
                foreign = foreign.or(Some((at, passed.len())));
                passed.push((at, Passed::OtherSession));
            }
            Ruling::Target if foreign.is_some() && !is_own(&at) => break,
            Ruling::Target => {
                let rows = if is_redo { linked::with_its_killed_runs(history.log, at) } else { vec![at] };
                let mut draft = drafter.draft(&rows)?;
                // Only a plan can tell for sure that a row has nothing to take back.
                if draft.is_idle() && scope.except.is_empty() && !has_work_elsewhere()? {
                    passed.push((at, Passed::AlreadyBack));
                    continue;
                }
                draft.passed = history.explain_passed(&passed);
                if let Some(old) = identity::moved_since(&order.store, history.log.entries[at].time) {
                    draft.passed.push(format!("The project has moved here from {old} since, and stays here."));
                }
                if !is_redo && scope.only.is_empty() {
                    draft.passed.extend(newer_inside(order, &history.log.entries[at]));
                }
                return Ok(Choice::Draft(Box::new(draft)));
            }
            Ruling::Passed(why) => passed.push((at, why)),
            Ruling::Stop => break,
            _ => {}
        }
    }
    if let Some((at, newer)) = foreign {
        let mut draft = drafter.draft(&[at])?;
        draft.passed = history.explain_passed(&passed[..newer]);
        draft.passed.push("This turn is another session's: this session has nothing to take back.".into());
        return Ok(Choice::Draft(Box::new(draft)));
    }
    let mut lines = history.explain_passed(&passed);
    if let (Some(word), true) = (&order.doubtful_word, lines.is_empty()) {
        return Err(not_a_path(word, if is_redo { "redo" } else { "undo" }));
    }
    lines.extend(explain_nothing(order, history.present() == 0)?);
    let has_seen_a_call = history.timeline.spans.iter().any(|span| span.role.is_step());
    if !is_redo && history.present() > 0 && !has_seen_a_call {
        lines.push("For a loss from before oops was installed, try `oops rescue`.".into());
    }
    Ok(Choice::Nothing(lines.join("\n")))
}

/// Names the projects inside the user's in which an agent has made a call since a row began, in a turn of its own.
fn newer_inside(order: &Order, row: &Entry) -> Vec<String> {
    let stores = Store::all(&order.store.home).unwrap_or_default().into_iter().flatten();
    let is_inside =
        |store: &Store| store.root != order.here && store.root.starts_with(&order.here) && store.root.is_dir();
    let is_newer = |store: &Store| {
        let is_step = |entry: &&Entry| entry.meaning().role.is_step();
        let log = Log::recent(store, |entries| entries.iter().any(|entry| is_step(&entry))).unwrap_or_default();
        log.entries.iter().rfind(is_step).is_some_and(|step| step.time > row.time && step.turn != row.turn)
    };
    let sentence = |store: Store| {
        let place = term::quote(&Name::from(store.root.as_path()));
        format!("An agent has since worked in a project inside this one: `oops -C {place}`.")
    };
    stores
        .filter(|store| !root::is_off_limits(&order.here) && is_inside(store) && is_newer(store))
        .take(3)
        .map(sentence)
        .collect()
}

fn not_a_path(word: &str, verb: &str) -> Error {
    if word.len() < 4 && word.bytes().all(|byte| byte.is_ascii_digit()) {
        Error::usage(format!("`oops {verb}` goes one step: run it again for the next. For one file: oops {verb} PATH"))
    } else if word.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        Error::new(format!("no snapshot has the ID `{word}`; `oops list --all` shows the IDs"))
    } else {
        Error::usage(format!(
            "there is no file `{word}`, and nothing to {verb} for one; `oops list --files` shows what changed"
        ))
    }
}

fn explain_nothing(order: &Order, is_empty: bool) -> Result<Vec<String>> {
    let store = &order.store;
    if is_empty {
        return Ok(vec![root::explain_empty(&store.home, &store.root)]);
    } else if matches!(order.rows, Rows::Redo) {
        return Ok(vec![
            "There is nothing to redo: nothing has been undone since an agent last changed something.".into(),
        ]);
    } else if !order.options.scope.only.is_empty() {
        return Ok(vec![
            "There is nothing to undo for that path. `oops list -- PATH` shows every change to it.".into(),
        ]);
    }
    let mut lines = vec![
        "There is nothing to undo: no turn, command or restore has changes that still stand.".into(),
        "`oops list --all` shows every snapshot, and `oops to ID` goes back to one.".into(),
    ];
    lines.extend(identity::suggest_adoption(&store.home, &store.root));
    if !root::is_off_limits(&store.root) {
        let is_inside = |other: &Store| other.root != store.root && other.root.starts_with(&store.root);
        for inner in Store::all(&store.home)?.into_iter().flatten().filter(is_inside).take(5) {
            let place = term::quote(&Name::from(inner.root.as_path()));
            lines.push(format!("A project inside this one has a timeline of its own: `oops undo -C {place}`"));
        }
    }
    Ok(lines)
}
