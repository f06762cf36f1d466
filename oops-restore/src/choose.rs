//! From a request to the draft that it means: which rows, and how much of them.

use oops_common::{Error, Result, name::Name, term};
use oops_store::{
    Store,
    effect::{History, Passed, Ruling},
    identity, key, linked,
    log::{self, Entry, Log},
    root,
};

use crate::{
    draft::Draft,
    drafter::Drafter,
    request::{RestoreRequest, Rows},
};

/// What a request comes to.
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

/// Finds the rows that the drafter's request is about, and plans them.
pub fn choose(drafter: &Drafter) -> Result<Choice> {
    let Drafter { request, history, .. } = *drafter;
    let rows = match &request.rows {
        Rows::Undo { session } => return walk(drafter, session.as_deref()),
        Rows::Redo => return walk(drafter, None),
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

/// The newest row to undo that is another session's. It is taken if the asking session has none.
struct Fallback {
    row: usize,
    /// How many newer rows had been passed over.
    passed_before: usize,
}

/// Goes back through the log to the row that undo or redo is about. With a `session`, its own rows come first.
fn walk(drafter: &Drafter, session: Option<&str>) -> Result<Choice> {
    let Drafter { request, history, .. } = *drafter;
    let session_of = |at: usize| history.log.entries[at].session.as_deref();
    let is_own = |at: usize| session_of(at) == session;
    let is_foreign = |at: usize| session.is_some() && session_of(at).is_some() && !is_own(at);
    let oldest_own = (0..history.present()).find(|at| is_own(*at)).unwrap_or(usize::MAX);
    let user_dir = key::of(&request.user_root, &request.store.root);
    let mut passed = Vec::new();
    let mut fallback = None;
    for at in (0..history.present()).rev() {
        if fallback.is_some() && at < oldest_own {
            break;
        }
        match rule_on(drafter, at, &user_dir)? {
            Ruling::Target if is_foreign(at) => {
                fallback.get_or_insert(Fallback { row: at, passed_before: passed.len() });
                passed.push((at, Passed::OtherSession));
            }
            Ruling::Target if fallback.is_some() && !is_own(at) => break,
            Ruling::Target => match draft_target(drafter, at, &passed)? {
                Some(draft) => return Ok(Choice::Draft(Box::new(draft))),
                None => passed.push((at, Passed::AlreadyBack)),
            },
            Ruling::Passed(why) => passed.push((at, why)),
            Ruling::Stop => break,
            _ => {}
        }
    }
    let Some(Fallback { row, passed_before }) = fallback else { return no_target(drafter, &passed) };
    let mut draft = drafter.draft(&[row])?;
    draft.passed = history.explain_passed(&passed[..passed_before]);
    draft.passed.push("This turn is another session's: this session has nothing to take back.".into());
    Ok(Choice::Draft(Box::new(draft)))
}

/// What undo or redo makes of a row, counting its part in other projects. If the user is in a project inside the
/// store's, at `user_dir`, only the rows that touched that one count.
fn rule_on(drafter: &Drafter, at: usize, user_dir: &Name) -> Result<Ruling> {
    let Drafter { request, history, .. } = *drafter;
    let scope = &request.options.scope;
    let mut ruling =
        if request.is_redo() { history.rule_on_redo(at, scope)? } else { history.rule_on_undo(at, scope)? };
    if !matches!(ruling, Ruling::Target | Ruling::Stop) && has_work_elsewhere(drafter, at)? {
        ruling = Ruling::Target;
    }
    if ruling != Ruling::Nothing && !user_dir.is_empty() && !linked::touches(history, at, user_dir)? {
        return Ok(Ruling::Nothing);
    }
    Ok(ruling)
}

fn has_work_elsewhere(drafter: &Drafter, at: usize) -> Result<bool> {
    let Drafter { request, history, .. } = *drafter;
    linked::has_work_elsewhere(&request.store, history, at, &request.options.scope, request.is_redo())
}

/// Plans the row that undo or redo has come to, unless it has nothing to take back. Only a plan can tell that for sure.
fn draft_target(drafter: &Drafter, at: usize, passed: &[(usize, Passed)]) -> Result<Option<Draft>> {
    let Drafter { request, history, .. } = *drafter;
    let scope = &request.options.scope;
    let rows = if request.is_redo() { linked::with_its_killed_runs(history.log, at) } else { vec![at] };
    let mut draft = drafter.draft(&rows)?;
    if draft.is_idle() && scope.except.is_empty() && !has_work_elsewhere(drafter, at)? {
        return Ok(None);
    }
    let entry = &history.log.entries[at];
    draft.passed = history.explain_passed(passed);
    if let Some(old) = identity::moved_since(&request.store, entry.time) {
        draft.passed.push(format!("The project has moved here from {old} since, and stays here."));
    }
    if !request.is_redo() && scope.only.is_empty() {
        draft.passed.extend(newer_inside(request, entry));
    }
    Ok(Some(draft))
}

/// Says why undo or redo has found no row.
fn no_target(drafter: &Drafter, passed: &[(usize, Passed)]) -> Result<Choice> {
    let Drafter { request, history, .. } = *drafter;
    let mut lines = history.explain_passed(passed);
    if lines.is_empty()
        && let Some(word) = &request.missing_path
    {
        return Err(not_a_path(word, if request.is_redo() { "redo" } else { "undo" }));
    }
    if history.log.entries.is_empty() {
        lines.push(root::explain_empty(&request.store.home, &request.store.root));
        return Ok(Choice::Nothing(lines.join("\n")));
    }
    lines.extend(explain_nothing(request)?);
    let has_seen_a_call = history.timeline.spans.iter().any(|span| span.role.is_step());
    if !request.is_redo() && !has_seen_a_call {
        lines.push("For a loss from before oops was installed, try `oops rescue`.".into());
    }
    Ok(Choice::Nothing(lines.join("\n")))
}

/// Names the projects inside the user's in which an agent has made a call since a row began, in a turn of its own.
fn newer_inside(request: &RestoreRequest, row: &Entry) -> Vec<String> {
    if root::is_off_limits(&request.user_root) {
        return Vec::new();
    }
    let stores = Store::all(&request.store.home).unwrap_or_default().into_iter().flatten();
    let is_inside = |store: &Store| {
        store.root != request.user_root && store.root.starts_with(&request.user_root) && store.root.is_dir()
    };
    let is_newer = |store: &Store| {
        let is_step = |entry: &&Entry| entry.meaning().role.is_step();
        let log = Log::recent(store, |entries| entries.iter().any(|entry| is_step(&entry))).unwrap_or_default();
        log.entries.iter().rfind(is_step).is_some_and(|step| step.time > row.time && step.turn != row.turn)
    };
    let sentence = |store: Store| {
        let place = term::quote(&Name::from(store.root.as_path()));
        format!("An agent has since worked in a project inside this one: `oops -C {place}`.")
    };
    stores.filter(|store| is_inside(store) && is_newer(store)).take(3).map(sentence).collect()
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

fn explain_nothing(request: &RestoreRequest) -> Result<Vec<String>> {
    let store = &request.store;
    if request.is_redo() {
        return Ok(vec![
            "There is nothing to redo: nothing has been undone since an agent last changed something.".into(),
        ]);
    } else if !request.options.scope.only.is_empty() {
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
