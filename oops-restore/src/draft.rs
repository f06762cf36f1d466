//! From an order to a plan: finding the rows, looking at the present, and planning against it.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    rc::Rc,
};

use oops_common::{
    Error, Result, home,
    name::Name,
    record::{Change, HeadDrift, Op, RefMove, Request},
};
use oops_store::{
    key,
    log::{self, Entry, Log, Purpose, Restore},
    state::{self, Reader, State, Top},
    timeline::{self, Role, Timeline},
};

use crate::{
    apply::check,
    git::{self, GitPlan, Scope},
    order::Order,
    plan::{Plan, Planner, revert, rewind},
};

/// A plan, and all that it was made from.
#[derive(Debug)]
pub struct Draft {
    pub plan: Plan,
    pub git: GitPlan,
    /// The snapshots that were asked for, newest first.
    pub rows: Vec<(Role, Entry)>,
    /// What the end of the restore records, if it gets there.
    pub restore: Restore,
    /// The end of some step was not seen, so the user's own edits may be among its changes.
    pub unsure: bool,
    pub drift: Option<HeadDrift>,
    pub present: State,
    pub head: Option<String>,
    /// The newest entry of the log.
    pub last: Option<Entry>,
}

impl Draft {
    /// What happens to each path.
    pub fn changes(&self) -> Vec<Change> {
        let refilled = |path: &Name| Change {
            op: Op::Create,
            path: path.lossy(),
            path_hex: path.hex_if_lossy(),
            reason: None,
            conflict: false,
        };
        self.plan.changes().into_iter().chain(self.git.refilled.iter().map(refilled)).collect()
    }

    /// Whether carrying it out would change a file or a ref.
    pub fn changes_anything(&self) -> bool {
        !self.plan.actions.is_empty() || !self.git.moves().is_empty() || !self.git.refilled.is_empty()
    }

    /// The same for two plans if and only if they do the same to the same files.
    pub fn fingerprint(&self) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        for (path, action) in &self.plan.actions {
            (path, [action.have, action.want].map(|node| (node.blob(), node.is_dir(), node.mode))).hash(&mut hasher);
        }
        for RefMove { repository, name, from, to } in self.git.moves() {
            (repository, name, from, to).hash(&mut hasher);
        }
        (&self.git.refilled, &self.restore.reverted).hash(&mut hasher);
        (self.changes_anything() || !self.restore.reverted.is_empty()).then(|| format!("{:016x}", hasher.finish()))
    }
}

/// The positions of an order's rows, oldest first. Of several, only turns and steps count.
pub fn find_rows(order: &Order, entries: &[Entry]) -> Result<Vec<usize>> {
    let mut rows = order.ids.iter().map(|id| log::find(entries, id)).collect::<Result<Vec<_>>>()?;
    rows.sort_unstable();
    rows.dedup();
    if rows.len() > 1 {
        let spans = timeline::spans(entries);
        rows.retain(|row| spans[*row].role.is_turn() || spans[*row].role.is_step());
    }
    Ok(rows)
}

/// Plans an order. The caller holds the store's lock for reading, and if `locked` the one for writing.
pub fn make(order: &Order, reader: &Reader, locked: bool) -> Result<Draft> {
    let root = &order.store.root;
    if home::resolve(root) != *root {
        return Err(Error::new(format!(
            "{} now leads through a symlink; use --into to restore somewhere else",
            root.display()
        )));
    }
    let log = Log::read(&order.store)?;
    let log = if order.revert { log.sound()? } else { log };
    let rows = find_rows(order, &log.entries)?;
    let absolute = |key: &Name| Name::from(key::to_path(key, root).as_path());
    let outline = Timeline::new(&log.entries, |_, _| Ok(Vec::new()));
    let named = rows.iter().filter(|_| !order.revert).flat_map(|row| rewind::named(&outline, *row));
    let paths: Vec<Name> = named.collect::<BTreeSet<_>>().iter().map(absolute).collect();

    // What a plan would replace may turn out not to be saved yet. Then it is, and the plan is made again.
    let mut doomed = BTreeSet::new();
    loop {
        let request = Request {
            paths: paths.clone(),
            doomed: doomed.iter().map(absolute).collect(),
            locked,
            ..Request::default()
        };
        let (present, head) = state::peek(&order.store, request)?;
        let (timeline, top) = (Timeline::stored(&log.entries, reader, || Ok(present)), reader.top(present)?);
        let in_use = |path: &Name| check::is_in_use(root, path);
        let planner = Planner::new(reader, &top, &order.options, &doomed, &in_use);
        let parts = parts(&timeline, &rows);
        let mut plan = match rows[..] {
            [row] if !order.revert => rewind::plan(planner, &timeline, row)?,
            _ => revert::plan(planner, &timeline, &parts)?,
        };
        if !plan.needs.is_subset(&doomed) {
            doomed.extend(plan.needs);
            continue;
        }
        if plan.actions.keys().any(|path| !key::is_outside(path)) {
            for dir in key::ancestors(&key::outside(root)) {
                plan.actions.entry(dir.into()).and_modify(|action| action.above_root = action.have.is_absent());
            }
        }
        let git = plan_git(order, reader, &timeline, &rows, &parts)?;
        let then = rows.first().map(|row| log.entries[*row].head.clone());
        let git_comes_back =
            plan.actions.contains_key(&b".git"[..]) || !git.refilled.is_empty() || !git.moves().is_empty();
        let drift = then
            .filter(|then| *then != head && !git_comes_back)
            .map(|snapshot| HeadDrift { snapshot, current: head.clone() });
        return Ok(Draft {
            restore: purpose(order, &timeline, &parts, plan.finishes()),
            unsure: order.revert
                && parts
                    .iter()
                    .any(|part| timeline.is_unsure(*part) && timeline.changes(*part).is_ok_and(|c| !c.is_empty())),
            rows: rows.iter().rev().map(|row| (timeline.spans[*row].role, log.entries[*row].clone())).collect(),
            last: log.last().cloned(),
            plan,
            git,
            drift,
            present,
            head,
        });
    }
}

/// The spans to take back, oldest first: those that still stand, or if none does, all of them once more.
fn parts(timeline: &Timeline, rows: &[usize]) -> Vec<usize> {
    let mut parts: BTreeSet<usize> = rows.iter().flat_map(|row| timeline.standing(*row)).collect();
    if parts.is_empty() {
        parts.extend(rows.iter().flat_map(|row| timeline.parts(*row)));
    }
    parts.into_iter().collect()
}

/// Only a revert that `finishes` whole spans marks them, so after any other, undo takes the rest.
fn purpose(order: &Order, timeline: &Timeline, parts: &[usize], finishes: bool) -> Restore {
    let is_revert = |part: &usize| {
        timeline.entries[*part].restore.as_ref().is_some_and(|restore| restore.purpose == Purpose::Revert)
    };
    let purpose = match order.revert {
        true if parts.iter().all(is_revert) => Purpose::Redo,
        true => Purpose::Revert,
        false => Purpose::Restore,
    };
    let marks = order.revert && finishes && order.options.paths.is_empty();
    let marked = parts.iter().filter(|part| marks && !timeline.is_reverted(**part));
    Restore { purpose, reverted: marked.map(|part| timeline.entries[*part].id.clone()).collect(), moves: Vec::new() }
}

fn plan_git(order: &Order, reader: &Reader, timeline: &Timeline, rows: &[usize], parts: &[usize]) -> Result<GitPlan> {
    let Some(first) = rows.first().map(|row| &timeline.entries[*row]).filter(|_| order.options.paths.is_empty()) else {
        return Ok(GitPlan::default());
    };
    let end = parts
        .iter()
        .map(|part| timeline.spans[*part].end)
        .max()
        .and_then(|end| timeline::state_at(timeline.entries, end));
    let later: Option<Rc<Top>> =
        end.filter(|_| order.git && order.revert).map(|state| reader.top(state)).transpose()?;
    let scope = match first.restore.as_ref().map(|restore| &restore.moves[..]) {
        // Taking back a restore that moved refs moves them back.
        Some(moves @ [_, ..]) => Scope::MovedBy(moves),
        _ if !order.git => Scope::Nothing,
        _ if order.revert => Scope::ChangedBy(later.as_deref()),
        _ => Scope::All,
    };
    git::plan(reader, &order.store.root, &*reader.top(first.state())?, &scope)
}
