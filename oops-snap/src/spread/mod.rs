//! An agent's request in every project that its turn reaches.
//!
//! A call is saved where it runs, and in each other repository that it points at. Its end goes to the projects that saw
//! its start, and a turn's end to all that saw the turn.

mod merge;
mod reach;

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use merge::add_news;
use oops_common::{
    Error, Result, home,
    name::Name,
    record::{CallRequest, Record, Request, trigger},
};
use oops_store::{
    Store, identity,
    log::{self, Entry, Log, Revision},
    trigger::{Ends, Trigger},
};

use crate::{
    answer::Answer,
    project::Project,
    take::{self, TurnStart},
};

/// The most other projects that are saved around one call.
const MOST_OTHERS: usize = 8;

/// A request, and the projects that it is about.
pub struct Spread<'a> {
    call: &'a CallRequest,
    /// Where the agent is.
    pub main: Project,
    /// Where the turn began, and then where it has been since.
    known: Vec<PathBuf>,
    /// The other projects that a call reaches.
    reached: Vec<PathBuf>,
}

/// The newest entry of a request's session that passes a test: the end of a project's log, and its position there.
fn newest(store: &Store, request: &Request, is_it: impl Fn(&Entry) -> bool) -> Result<Option<(Log, usize)>> {
    let fits = |entry: &Entry| entry.session == request.session && entry.agent == request.agent && is_it(entry);
    let log = Log::recent(store, |entries| entries.iter().any(fits))?;
    Ok(log.entries.iter().rposition(fits).map(|at| (log, at)))
}

impl<'a> Spread<'a> {
    /// Finds the projects. `dir` stands in for a request's missing `cwd`.
    pub fn of(call: &'a CallRequest, dir: &Path) -> Result<Spread<'a>> {
        let state_dir = home::state_dir()?;
        let is_step = call.request.agent.is_some() && Trigger::named(&call.request.trigger).role.is_step();
        let origin = call.turn_roots.first().map(Name::to_path);
        // This comes first: it may show that the agent's own project has moved there.
        let mut reached =
            if is_step { reach::projects(call, &state_dir, origin.as_ref()).unwrap_or_default() } else { Vec::new() };
        let main = Project::of(&call.request, dir, state_dir.clone())?;
        reached.retain(|root| *root != main.root);
        let mut known = Vec::new();
        for root in call.turn_roots.iter().map(Name::to_path) {
            let root = if root == main.root { root } else { identity::current(&state_dir, &root).unwrap_or(root) };
            if !known.contains(&root) {
                known.push(root);
            }
        }
        Ok(Spread { call, main, known, reached })
    }

    /// Serves the request that arrived at `start`.
    pub fn serve(&self, start: Instant) -> Result<Answer> {
        let is_alone = self.reached.is_empty() && self.known.iter().all(|root| *root == self.main.root);
        let meaning = Trigger::named(&self.call.request.trigger);
        if is_alone || self.call.request.peek {
            take::serve(&self.main, self.call, None, start)
        } else if meaning.role.is_step() {
            self.begin_call(start)
        } else if meaning.ends == Ends::Call {
            self.end_call(start)
        } else if meaning.ends == Ends::Turn {
            self.end_turn(start)
        } else {
            take::serve(&self.main, self.call, None, start)
        }
    }

    fn store(&self, root: &Path) -> Result<Option<Store>> {
        Store::open(&self.main.state_dir, root)
    }

    /// Serves a request in another project, which is told only of its own paths.
    fn serve_in(&self, root: &Path, request: &Request, turn: Option<&TurnStart>, start: Instant) -> Result<Answer> {
        let mut request = Request { root: Some(root.into()), ..request.clone() };
        request.paths.retain(|path| {
            let path = home::resolve_parent(&path.to_path());
            path.starts_with(root) || root.starts_with(path)
        });
        let mut project = Project::of(&request, &home::resolve(root), self.main.state_dir.clone())?;
        project.is_bystander = true;
        take::serve(&project, &request.into(), turn, start)
    }

    /// Records a call's start in the agent's project, and in the others that the call reaches.
    fn begin_call(&self, start: Instant) -> Result<Answer> {
        let request = &self.call.request;
        let turn = self.turn_start().unwrap_or_default();
        let turn_for = |root: &Path| turn.as_ref().filter(|turn| turn.origin != root);
        let mut answer = take::serve(&self.main, self.call, turn_for(&self.main.root), start)?;
        let mut roots = vec![self.main.root.clone()];
        for root in self.reached.iter().take(MOST_OTHERS) {
            add_news(&mut answer, root, self.serve_in(root, request, turn_for(root), start));
            roots.push(root.clone());
        }
        for root in self.reached.iter().skip(MOST_OTHERS) {
            add_news(
                &mut answer,
                root,
                Err(Error::new(format!("one step reaches more than {MOST_OTHERS} other projects"))),
            );
        }
        if let Some(turn) = &turn
            && let Err(error) = self.link(turn, &roots)
        {
            add_news(&mut answer, &turn.origin, Err(error));
        }
        answer.roots = roots;
        Ok(answer)
    }

    /// Where the running turn began, and its prompt there.
    fn turn_start(&self) -> Result<Option<TurnStart>> {
        let request = &self.call.request;
        let Some(origin) = self.known.first() else { return Ok(None) };
        let Some(store) = self.store(origin)? else { return Ok(None) };
        let Some((log, at)) = newest(&store, request, |entry| entry.trigger == trigger::PROMPT)? else {
            return Ok(None);
        };
        let prompt = log.entries[at].clone();
        let is_this_turn = request.turn.is_none() || request.turn == prompt.turn;
        Ok(is_this_turn.then(|| TurnStart { origin: origin.clone(), linked: log.details(at).others, prompt }))
    }

    /// Notes in the log where the turn began, in the prompt's line, that the turn has reached some projects.
    fn link(&self, turn: &TurnStart, roots: &[PathBuf]) -> Result<()> {
        let others = roots.iter().filter(|root| **root != turn.origin).map(|root| Name::from(root.as_path()));
        let mut new: Vec<Name> = others.filter(|root| !turn.linked.contains(root)).collect();
        if new.is_empty() {
            return Ok(());
        }
        let Some(store) = self.store(&turn.origin)? else { return Ok(()) };
        let _writing = store.lock_writing(self.main.settings.deadline / 4)?;
        let Some((log, at)) = newest(&store, &self.call.request, |entry| entry.id == turn.prompt.id)? else {
            return Ok(());
        };
        let mut revision = Revision::of(&log, at);
        new.retain(|root| !revision.details.others.contains(root));
        revision.details.others.extend(new);
        log::revise(&store, &log, &[(at, revision)].into()).map_err(|error| store.cannot_write(&error))
    }

    /// The session's newest entry that passes a test in each of the turn's projects that has one, the agent's own first.
    fn newest_in_each(&self, is_it: impl Fn(&Entry) -> bool) -> Vec<(PathBuf, Entry)> {
        let others = self.known.iter().filter(|root| **root != self.main.root);
        let mut found = Vec::new();
        for root in std::iter::once(&self.main.root).chain(others) {
            if let Ok(Some(store)) = self.store(root)
                && let Ok(Some((log, at))) = newest(&store, &self.call.request, &is_it)
            {
                found.push((root.clone(), log.entries[at].clone()));
            }
        }
        found
    }

    /// Records a call's end in the projects that saw its start.
    fn end_call(&self, start: Instant) -> Result<Answer> {
        let request = &self.call.request;
        // The search stops at the turn's prompt: the call cannot have begun before that.
        let mut begun = self.newest_in_each(|entry| {
            entry.call == request.call || (entry.trigger == trigger::PROMPT && entry.turn == request.turn)
        });
        begun.retain(|(_, entry)| entry.meaning().role.is_step());
        let mut roots = begun.iter().map(|(root, _)| root);
        let mut answer = match roots.next() {
            Some(root) if *root != self.main.root => self.serve_in(root, request, None, start)?,
            _ => take::serve(&self.main, self.call, None, start)?,
        };
        for root in roots {
            add_news(&mut answer, root, self.serve_in(root, request, None, start));
        }
        Ok(answer)
    }

    /// Ends the turn in each project where it is running. A prompt does so too, for an interrupted turn before it.
    fn end_turn(&self, start: Instant) -> Result<Answer> {
        let request = &self.call.request;
        let mut answer = take::serve(&self.main, self.call, None, start)?;
        let is_same_turn =
            |entry: &Entry| request.trigger == trigger::PROMPT && request.turn.is_some() && entry.turn == request.turn;
        for (root, last) in self.newest_in_each(|entry| entry.turn.is_some()) {
            let is_over = last.trigger == trigger::POST_TURN;
            if root == self.main.root || is_over || is_same_turn(&last) {
                continue;
            }
            let end = Request {
                trigger: trigger::POST_TURN.into(),
                turn: last.turn,
                message: String::new(),
                ..request.clone()
            };
            add_news(&mut answer, &root, self.serve_in(&root, &end, None, start));
        }
        // The user is where the turn began, and an undo from there takes all of it back.
        if let Record::Snapshot(snapshot) = &mut answer.record
            && let Some(damage) = &mut snapshot.news.damage
            && request.trigger == trigger::POST_TURN
            && let Ok(Some(turn)) = self.turn_start()
        {
            damage.id = turn.prompt.id;
        }
        Ok(answer)
    }
}
