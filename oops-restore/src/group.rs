//! A turn that has reached several projects is taken back in all of them, or in none.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use oops_common::{Result, name::Name, record::Outcome};
use oops_store::{
    Store, identity, key,
    linked::{self, Whereabouts},
    log::Log,
    state::Reader,
};

use crate::{
    choose::{self, Choice},
    draft::{Answers, Draft, Drafter},
    order::{Ceded, Order, Rows},
    restore,
    scene::Scene,
};

/// Does some planning, with the project's log and present at hand. With `locked`, the caller has the write lock.
pub fn with_drafter<T>(order: &Order, locked: bool, work: impl FnOnce(&Drafter) -> Result<T>) -> Result<T> {
    let _reading = order.store.lock_reading();
    let objects = order.store.objects();
    let reader = Reader::new(&objects);
    let scene = Scene::open(order, locked)?;
    work(&Drafter { order, scene: &scene, history: &scene.history(&reader) })
}

/// The orders that one comes to: the first for the timeline that has the row, and one for each other project of that.
pub fn gather(order: Order) -> Result<Vec<Order>> {
    let mut candidates = order.around()?;
    if candidates.is_empty() && !(order.revert && linked::has_links(&order.store)) {
        return Ok(vec![order]);
    }
    candidates.insert(0, order.clone());
    let mut newest = None;
    for candidate in candidates {
        let found = with_drafter(&candidate, false, |drafter| {
            let Choice::Draft(draft) = choose::choose(&candidate, drafter.scene, drafter.history)? else {
                return Ok(None);
            };
            Ok(Some((draft.last_active, members(drafter, &draft)?)))
        })?;
        if let Some((time, orders)) = found
            && newest.as_ref().is_none_or(|(newest, _)| time > *newest)
        {
            newest = Some((time, orders));
        }
    }
    Ok(newest.map_or(vec![order], |(_, orders)| orders))
}

/// One project's rows.
struct Share {
    store: Store,
    /// Every root that it has had.
    roots: Vec<Name>,
    /// None if it is not there to be restored.
    ids: BTreeSet<String>,
    /// The calls that it has seen of them.
    calls: BTreeSet<String>,
    /// An undo of them stands.
    is_undone: bool,
}

/// The share of a project, which is added if it is new.
fn share_of<'a>(shares: &'a mut Vec<Share>, store: &Store, roots: Vec<Name>) -> &'a mut Share {
    let at = shares.iter().position(|share| share.store.dir == store.dir).unwrap_or(shares.len());
    if at == shares.len() {
        shares.push(Share {
            store: store.clone(),
            roots,
            ids: BTreeSet::new(),
            calls: BTreeSet::new(),
            is_undone: true,
        });
    }
    &mut shares[at]
}

impl Share {
    /// Notes the calls of the turn that a row is, or is in.
    fn add_calls(&mut self, log: &Log, row: usize) {
        let first = &log.entries[row];
        let steps =
            log.entries[row..].iter().filter(|entry| entry.session == first.session && entry.turn == first.turn);
        self.calls.extend(steps.filter_map(|entry| entry.call.clone()));
    }

    /// Adds a turn or a call, or for a redo the undo of that.
    fn add_row(&mut self, log: &Log, row: usize, is_redo: bool) {
        let undo = linked::last_undo(log, row);
        self.is_undone &= undo.is_some();
        let rows = match undo {
            _ if !is_redo => vec![row],
            Some(undo) => linked::with_its_killed_runs(log, undo),
            None => Vec::new(),
        };
        self.ids.extend(rows.into_iter().map(|row| log.entries[row].id.clone()));
    }
}

fn members(drafter: &Drafter, draft: &Draft) -> Result<Vec<Order>> {
    let Drafter { order, history, .. } = *drafter;
    let mut shares = Vec::new();
    let mut out_of_reach = BTreeMap::new();
    for &chosen in &draft.rows {
        let subjects = linked::subjects(history, chosen);
        for row in if subjects.is_empty() { vec![chosen] } else { subjects } {
            let is_redo = row != chosen;
            let own = share_of(&mut shares, &order.store, identity::roots(&order.store));
            own.add_calls(history.log, row);
            own.add_row(history.log, row, is_redo);
            let elsewhere = linked::elsewhere(&order.store, history, row)?;
            if !is_redo {
                let why = "the turn reached this project too, and its snapshots of that are gone";
                out_of_reach.extend(elsewhere.pruned.into_iter().map(|root| (root, why)));
            }
            for part in elsewhere.parts {
                let share = share_of(&mut shares, &part.store, part.roots.clone());
                share.add_calls(&part.log, part.row);
                if part.whereabouts == Whereabouts::There {
                    share.add_row(&part.log, part.row, is_redo);
                } else if part.whereabouts == Whereabouts::Away && !is_redo && part.has_effects()? {
                    let why = "the turn changed this project too, and it is not there; run `oops undo` where it is now";
                    out_of_reach.insert(part.store.root.as_path().into(), why);
                }
            }
        }
    }
    if shares.len() == 1 && out_of_reach.is_empty() {
        return Ok(vec![order.clone()]);
    }

    // Every project notes each undo, so that redo finds it from any. One that a killed run has got to has done so.
    let are_all_undone = shares.iter().all(|share| share.is_undone);
    let mut orders = Vec::new();
    for share in shares.iter().filter(|share| !share.ids.is_empty()) {
        let Some(mut member) = order.moved_to(share.store.clone()) else { continue };
        let ids = share.ids.iter().cloned().collect();
        member.rows = Rows::Shared { ids, is_noted_anyway: are_all_undone || !share.is_undone };
        member.defaults = false;
        for other in shares.iter().filter(|other| other.store.dir != share.store.dir) {
            let dirs = other.roots.iter().map(|root| key::of(&root.to_path(), &share.store.root));
            let dirs = dirs.filter(|dir| !dir.is_empty());
            member.ceded.extend(dirs.map(|dir| Ceded { dir, calls: other.calls.clone() }));
        }
        let is_ceded = |path: &[u8]| member.ceded.iter().any(|ceded| key::within(path, &ceded.dir));
        let except = member.options.scope.except.iter().filter(|path| !is_ceded(path)).cloned().collect();
        member.options.scope.except = except;
        orders.push(member);
    }
    let Some(first) = orders.first_mut() else { return Ok(vec![order.clone()]) };
    first.defaults = order.defaults;
    first.remarks.clone_from(&draft.passed);
    let is_asked_about =
        |root: &Name| linked::scope_in(&order.options.scope, &order.store.root, &root.to_path()).is_some();
    first.out_of_reach = out_of_reach.into_iter().filter(|(root, _)| is_asked_about(root)).collect();
    Ok(orders)
}

fn draft(drafter: &Drafter) -> Result<Draft> {
    let Rows::Shared { ids, .. } = &drafter.order.rows else { unreachable!("only `members` makes a group") };
    let draft = drafter.draft_with(&choose::find(drafter.history, ids)?, drafter.order.options.clone())?;
    Ok(Draft { passed: drafter.order.remarks.clone(), ..draft })
}

/// Plans each project's share, and has `each` make something of it.
pub fn plan<T>(orders: &[Order], locked: bool, each: impl Fn(Draft, &Drafter) -> Result<T>) -> Result<Vec<T>> {
    let mut answers = Answers::default();
    if orders[0].defaults {
        let drafts = orders.iter().map(|order| with_drafter(order, locked, draft)).collect::<Result<Vec<_>>>()?;
        answers = Answers::suggested_for(&drafts.iter().collect::<Vec<_>>());
    }
    let one = |drafter: &Drafter| {
        let plain = draft(drafter)?;
        each(if answers == Answers::default() { plain } else { drafter.widen(&plain, answers)? }, drafter)
    };
    orders.iter().map(|order| with_drafter(order, locked, one)).collect()
}

/// The paths that a draft writes.
fn paths(order: &Order, draft: &Draft) -> Vec<PathBuf> {
    draft.plan.actions.keys().map(|path| key::to_path(path, &order.store.root)).collect()
}

/// Plans every share under its write lock, and carries all out unless one has a conflict. See [`restore::carry_out`].
pub fn carry_out(orders: &[Order], shown: Option<&[&Draft]>, agreed: Option<&str>) -> Result<Vec<(Draft, Outcome)>> {
    // Two of these must not wait for each other.
    let mut stores: Vec<&Store> = orders.iter().map(|order| &order.store).collect();
    stores.sort_by_key(|store| &store.dir);
    let mut locks = Vec::new();
    for store in stores {
        locks.push(restore::lock(store)?);
    }
    let again = |order: &Order, draft: &Draft| with_drafter(order, true, |drafter| drafter.again(draft));
    let drafts = match shown {
        Some(shown) => orders.iter().zip(shown).map(|(order, shown)| again(order, shown)).collect::<Result<_>>()?,
        None => plan(orders, true, |draft, _| Ok(draft))?,
    };
    restore::hold_to(Draft::fingerprint_of(&drafts.iter().collect::<Vec<_>>()), agreed)?;
    if drafts.iter().any(Draft::is_blocked) || drafts.iter().all(|draft| !draft.has_work()) {
        return Ok(drafts.into_iter().map(|draft| (draft, Outcome::default())).collect());
    }

    let mut done: Vec<(Draft, Outcome)> = Vec::new();
    let mut written = BTreeSet::new();
    for (order, mut draft) in orders.iter().zip(drafts) {
        // Two projects can have one repository, or have held the same file. The second then has less to do.
        let shares_git = draft.git.changes_anything() && done.iter().any(|(draft, _)| draft.changes_anything());
        if shares_git || paths(order, &draft).iter().any(|path| written.contains(path)) {
            draft = again(order, &draft)?;
        }
        written.extend(paths(order, &draft));
        let outcome = if draft.is_blocked() || draft.fingerprint().is_none() {
            Ok(Outcome::default())
        } else {
            restore::apply(order, &draft, &Reader::new(&order.store.objects()))
        };
        let outcome = outcome.map_err(|mut error| {
            if done.iter().any(|(_, outcome)| outcome.applied) {
                let root = order.store.root.display();
                error.message =
                    format!("in {root}: {}. Other projects are done; run this again to finish", error.message);
            }
            error
        })?;
        done.push((draft, outcome));
    }
    Ok(done)
}
