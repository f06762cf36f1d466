//! Finding all the projects that a request is about, since a turn can reach several.

use std::collections::{BTreeMap, BTreeSet};

use oops_common::{Result, name::Name};
use oops_store::{
    Store, identity, key,
    linked::{self, Whereabouts},
    log::Log,
};

use crate::{
    choose::{self, Choice},
    draft::Draft,
    drafter::{Drafter, with_drafter},
    request::{OtherProject, RestoreRequest, Rows},
    scene::WriteLock,
};

/// A request for each project. The first is for the timeline that has the row, which may be that of a project around
/// the user's: the one with the newest row wins.
pub fn gather(request: RestoreRequest) -> Result<Vec<RestoreRequest>> {
    let mut candidates = request.around()?;
    if candidates.is_empty() && !(request.revert && linked::has_links(&request.store)) {
        return Ok(vec![request]);
    }
    candidates.insert(0, request.clone());
    let mut newest = None;
    for candidate in candidates {
        let found = with_drafter(&candidate, WriteLock::NotHeld, |drafter| match choose::choose(drafter)? {
            Choice::Draft(draft) => Ok(Some((draft.last_active, requests_for(drafter, &draft)?))),
            Choice::Nothing(_) => Ok(None),
        })?;
        if let Some((time, requests)) = found
            && newest.as_ref().is_none_or(|(newest, _)| time > *newest)
        {
            newest = Some((time, requests));
        }
    }
    Ok(newest.map_or(vec![request], |(_, requests)| requests))
}

/// A request for each project that a draft's rows have reached.
fn requests_for(drafter: &Drafter, draft: &Draft) -> Result<Vec<RestoreRequest>> {
    let request = drafter.request;
    let mut group = Group::default();
    for &chosen in &draft.rows {
        // The subject of a turn or a call is itself. Those of an undo are the rows that it took back.
        let subjects = linked::subjects(drafter.history, chosen);
        if subjects.is_empty() {
            group.add(drafter, chosen, Aim::Undo)?;
        }
        for subject in subjects {
            group.add(drafter, subject, if subject == chosen { Aim::Undo } else { Aim::Redo })?;
        }
    }
    if group.members.len() == 1 && group.out_of_reach.is_empty() {
        return Ok(vec![request.clone()]);
    }
    let mut requests: Vec<_> = group.members.iter().filter_map(|member| group.request_for(member, request)).collect();
    let Some(first) = requests.first_mut() else { return Ok(vec![request.clone()]) };
    first.defaults = request.defaults;
    first.remarks.clone_from(&draft.passed);
    let is_asked_about =
        |root: &Name| linked::scope_in(&request.options.scope, &request.store.root, &root.to_path()).is_some();
    first.out_of_reach = group.out_of_reach.into_iter().filter(|(root, _)| is_asked_about(root)).collect();
    Ok(requests)
}

/// What is to be taken back: a turn or a call, or the undo of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    Undo,
    Redo,
}

/// The projects that some rows have reached.
#[derive(Default)]
struct Group {
    members: Vec<Member>,
    /// The roots of the projects whose part cannot be taken back, and why.
    out_of_reach: BTreeMap<Name, &'static str>,
}

impl Group {
    /// The member for a store, which is added if it is new.
    fn member(&mut self, store: &Store, roots: Vec<Name>) -> &mut Member {
        if let Some(at) = self.members.iter().position(|member| member.store.dir == store.dir) {
            return &mut self.members[at];
        }
        self.members.push_mut(Member {
            store: store.clone(),
            roots,
            ids: BTreeSet::new(),
            calls: BTreeSet::new(),
            is_undone: true,
        })
    }

    /// Adds a turn or a call of the drafter's project, and its parts in the others.
    fn add(&mut self, drafter: &Drafter, row: usize, aim: Aim) -> Result<()> {
        let Drafter { request, history, .. } = *drafter;
        let own = self.member(&request.store, identity::roots(&request.store));
        own.add_calls(history.log, row);
        own.add_row(history.log, row, aim);
        let elsewhere = linked::elsewhere(&request.store, history, row)?;
        if aim == Aim::Undo {
            let why = "the turn reached this project too, and its snapshots of that are gone";
            self.out_of_reach.extend(elsewhere.pruned.into_iter().map(|root| (root, why)));
        }
        for part in elsewhere.parts {
            let member = self.member(&part.store, part.roots.clone());
            member.add_calls(&part.log, part.row);
            if part.whereabouts == Whereabouts::There {
                member.add_row(&part.log, part.row, aim);
            } else if part.whereabouts == Whereabouts::Away && aim == Aim::Undo && part.has_effects()? {
                let why = "the turn changed this project too, and it is not there; run `oops undo` where it is now";
                self.out_of_reach.insert(part.store.root.as_path().into(), why);
            }
        }
        Ok(())
    }

    /// A member's share of the user's request, unless it has no rows, or none of the paths that the user gave.
    fn request_for(&self, member: &Member, original: &RestoreRequest) -> Option<RestoreRequest> {
        if member.ids.is_empty() {
            return None;
        }
        let mut request = original.moved_to(member.store.clone())?;
        // Every project records each undo, so that redo finds it from any of them. If only some have an undo, a run
        // was killed halfway, and those need not record it again.
        let is_noted_anyway = !member.is_undone || self.members.iter().all(|member| member.is_undone);
        request.rows = Rows::Shared { ids: member.ids.iter().cloned().collect(), is_noted_anyway };
        request.defaults = false;
        for other in self.members.iter().filter(|other| other.store.dir != member.store.dir) {
            let dirs = other.roots.iter().map(|root| key::of(&root.to_path(), &member.store.root));
            let dirs = dirs.filter(|dir| !dir.is_empty());
            request.other_projects.extend(dirs.map(|dir| OtherProject { dir, calls: other.calls.clone() }));
        }
        let is_in_another = |path: &[u8]| request.other_projects.iter().any(|other| key::within(path, &other.dir));
        request.options.scope.except.retain(|path| !is_in_another(path));
        Some(request)
    }
}

/// One project's rows.
struct Member {
    store: Store,
    /// Every root that it has had.
    roots: Vec<Name>,
    /// The rows to take back. There are none if the project is not there to be restored.
    ids: BTreeSet<String>,
    /// The calls of those turns that this project has seen.
    calls: BTreeSet<String>,
    /// Each of its rows has been undone, and not redone.
    is_undone: bool,
}

impl Member {
    /// Notes the calls of the turn that a row is, or is in.
    fn add_calls(&mut self, log: &Log, row: usize) {
        let first = &log.entries[row];
        let steps =
            log.entries[row..].iter().filter(|entry| entry.session == first.session && entry.turn == first.turn);
        self.calls.extend(steps.filter_map(|entry| entry.call.clone()));
    }

    /// Adds a turn or a call, or for a redo the undo of that.
    fn add_row(&mut self, log: &Log, row: usize, aim: Aim) {
        let undo = linked::last_undo(log, row);
        self.is_undone &= undo.is_some();
        let rows = match (aim, undo) {
            (Aim::Undo, _) => vec![row],
            (Aim::Redo, Some(undo)) => linked::with_its_killed_runs(log, undo),
            (Aim::Redo, None) => Vec::new(),
        };
        self.ids.extend(rows.into_iter().map(|row| log.entries[row].id.clone()));
    }
}
