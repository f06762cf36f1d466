//! An agent's request in every project that its turn reaches.
//!
//! A call is saved where it runs, and in each other repository that it points at. Its end goes to the projects that saw
//! its start, and a turn's end to all that saw the turn.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Instant,
};

use oops_common::{
    Error, Result, home,
    name::Name,
    record::{CallRequest, Notice, Record, Request, trigger},
    root::shared_repository,
    term,
};
use oops_store::{
    Store, identity,
    log::{self, Entry, Log, Revision},
    root, sys,
    trigger::{Ends, Trigger},
};

use crate::take::{Answer, Opening, Project};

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

/// Whether a repository is an installed program, which a command mentions only to run it.
fn is_installed(root: &Path) -> bool {
    let at_home = home::home_dir().and_then(|home| Some(root.strip_prefix(home).ok()?.to_owned()));
    let is_hidden = at_home.as_ref().is_some_and(|rest| rest.as_os_str().as_encoded_bytes().starts_with(b"."));
    let is_the_systems =
        ["/opt/homebrew", "/usr/local/Homebrew", "/home/linuxbrew"].iter().any(|dir| root.starts_with(dir));
    let is_mine = sys::stat_path(root).is_ok_and(|stat| sys::is_mine(&stat));
    (is_hidden || is_the_systems || !is_mine) && shared_repository(root).is_none()
}

/// The projects that a call's paths lie in.
fn reached(call: &CallRequest, state_dir: &Path, origin: Option<&PathBuf>) -> Result<Vec<PathBuf>> {
    let start = call.request.project_dir.as_ref().map(|dir| home::resolve(&dir.to_path()));
    let certain = call.entered.iter().chain(&call.request.paths).map(|path| (path, true));
    let mut roots: Vec<PathBuf> = Vec::new();
    let mut found: BTreeMap<PathBuf, PathBuf> = BTreeMap::new();
    for (path, is_certain) in certain.chain(call.pointed.iter().map(|path| (path, false))) {
        let path = path.to_path();
        let dir = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        if found.contains_key(dir) {
            continue;
        }
        let real = home::resolve(dir);
        let root = root::find(state_dir, &real, start.as_deref());
        found.insert(dir.into(), root.clone());
        let is_project = root.join(".git").exists() || root.is_dir() && root::has_timeline(state_dir, &root);
        let is_meant = is_certain || origin == Some(&root) || !is_installed(&root);
        if real.starts_with(&root) && is_project && is_meant && !root::is_off_limits(&root) && !roots.contains(&root) {
            roots.push(identity::current(state_dir, &root)?);
        }
    }
    Ok(roots)
}

/// The newest entry of a request's session that passes a test, in a project's log.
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
            if is_step { reached(call, &state_dir, origin.as_ref()).unwrap_or_default() } else { Vec::new() };
        let main = Project::of(&call.request, dir)?;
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
            self.main.serve(self.call, None, start)
        } else if meaning.role.is_step() {
            self.begin_call(start)
        } else if meaning.ends == Ends::Call {
            self.end_call(start)
        } else if meaning.ends == Ends::Turn {
            self.end_turn(start)
        } else {
            self.main.serve(self.call, None, start)
        }
    }

    fn store(&self, root: &Path) -> Result<Option<Store>> {
        Store::open(&self.main.state_dir, root)
    }

    /// Serves a request in another project, which is told only of its own paths.
    fn serve_in(&self, root: &Path, request: &Request, opening: Option<&Opening>, start: Instant) -> Result<Answer> {
        let mut request = Request { root: Some(root.into()), ..request.clone() };
        request.paths.retain(|path| {
            let path = home::resolve_parent(&path.to_path());
            path.starts_with(root) || root.starts_with(path)
        });
        let mut project = Project::of(&request, root)?;
        project.is_bystander = true;
        project.serve(&request.into(), opening, start)
    }

    fn begin_call(&self, start: Instant) -> Result<Answer> {
        let request = &self.call.request;
        let opening = self.opening().unwrap_or_default();
        let opening_in = |root: &Path| opening.as_ref().filter(|opening| opening.origin != root);
        let mut answer = self.main.serve(self.call, opening_in(&self.main.root), start)?;
        let mut roots = vec![self.main.root.clone()];
        for root in self.reached.iter().take(MOST_OTHERS) {
            add(&mut answer, root, self.serve_in(root, request, opening_in(root), start));
            roots.push(root.clone());
        }
        for root in self.reached.iter().skip(MOST_OTHERS) {
            add(&mut answer, root, Err(Error::new(format!("one call reaches more than {MOST_OTHERS} other projects"))));
        }
        if let Some(opening) = &opening
            && let Err(error) = self.link(opening, &roots)
        {
            add(&mut answer, &opening.origin, Err(error));
        }
        answer.roots = roots;
        Ok(answer)
    }

    /// The prompt of the running turn, as the other projects are to have it.
    fn opening(&self) -> Result<Option<Opening>> {
        let request = &self.call.request;
        let Some(origin) = self.known.first() else { return Ok(None) };
        let Some(store) = self.store(origin)? else { return Ok(None) };
        let Some((log, at)) = newest(&store, request, |entry| entry.trigger == trigger::PROMPT)? else {
            return Ok(None);
        };
        let prompt = log.entries[at].clone();
        let is_this_turn = request.turn.is_none() || request.turn == prompt.turn;
        Ok(is_this_turn.then(|| Opening { origin: origin.clone(), linked: log.details(at).others, prompt }))
    }

    /// Lists some projects in the prompt's line where the turn began.
    fn link(&self, opening: &Opening, roots: &[PathBuf]) -> Result<()> {
        let others = roots.iter().filter(|root| **root != opening.origin).map(|root| Name::from(root.as_path()));
        let mut new: Vec<Name> = others.filter(|root| !opening.linked.contains(root)).collect();
        if new.is_empty() {
            return Ok(());
        }
        let Some(store) = self.store(&opening.origin)? else { return Ok(()) };
        let _writing = store.lock_writing(self.main.settings.deadline / 4)?;
        let Some((log, at)) = newest(&store, &self.call.request, |entry| entry.id == opening.prompt.id)? else {
            return Ok(());
        };
        let mut revision = Revision::of(&log, at);
        new.retain(|root| !revision.details.others.contains(root));
        revision.details.others.extend(new);
        log::revise(&store, &log, &[(at, revision)].into()).map_err(|error| store.cannot_write(&error))
    }

    /// Those of the turn's projects, and the agent's, whose newest entry of some kind passes a test.
    fn where_last(&self, is_kind: impl Fn(&Entry) -> bool, test: impl Fn(&Entry) -> bool) -> Vec<(PathBuf, Entry)> {
        let others = self.known.iter().filter(|root| **root != self.main.root);
        let last_in = |root: &PathBuf| {
            let (log, at) = newest(&self.store(root).ok()??, &self.call.request, &is_kind).ok()??;
            test(&log.entries[at]).then(|| (root.clone(), log.entries[at].clone()))
        };
        std::iter::once(&self.main.root).chain(others).filter_map(last_in).collect()
    }

    fn end_call(&self, start: Instant) -> Result<Answer> {
        let request = &self.call.request;
        let begun = self.where_last(
            |entry| entry.call == request.call || entry.trigger == trigger::PROMPT && entry.turn == request.turn,
            |entry| entry.meaning().role.is_step(),
        );
        let mut roots = begun.iter().map(|(root, _)| root);
        let mut answer = match roots.next() {
            Some(root) if *root != self.main.root => self.serve_in(root, request, None, start)?,
            _ => self.main.serve(self.call, None, start)?,
        };
        roots.for_each(|root| add(&mut answer, root, self.serve_in(root, request, None, start)));
        Ok(answer)
    }

    /// A prompt ends the turn before it, if that was interrupted.
    fn end_turn(&self, start: Instant) -> Result<Answer> {
        let request = &self.call.request;
        let mut answer = self.main.serve(self.call, None, start)?;
        let is_same_turn =
            |entry: &Entry| request.trigger == trigger::PROMPT && request.turn.is_some() && entry.turn == request.turn;
        let running = self.where_last(
            |entry| entry.turn.is_some(),
            |entry| entry.trigger != trigger::POST_TURN && !is_same_turn(entry),
        );
        for (root, last) in running.into_iter().filter(|(root, _)| *root != self.main.root) {
            let end = Request {
                trigger: trigger::POST_TURN.into(),
                turn: last.turn,
                message: String::new(),
                ..request.clone()
            };
            add(&mut answer, &root, self.serve_in(&root, &end, None, start));
        }
        // The user is where the turn began, and an undo from there takes all of it back.
        if let Record::Snapshot(snapshot) = &mut answer.record
            && let Some(damage) = &mut snapshot.news.damage
            && request.trigger == trigger::POST_TURN
            && let Ok(Some(opening)) = self.opening()
        {
            damage.id = opening.prompt.id;
        }
        Ok(answer)
    }
}

/// Adds what another project has to tell to an answer.
fn add(answer: &mut Answer, root: &Path, other: Result<Answer>) {
    let Record::Snapshot(snapshot) = &mut answer.record else { return };
    let news = &mut snapshot.news;
    let is_there = root.is_dir();
    let root = Name::from(root);
    let more = match other.map(|other| other.record) {
        Ok(Record::Snapshot(other)) => other.news,
        Ok(_) => return,
        Err(error) => {
            let text = format!("oops is not protecting {root}: {}.", term::one_line(&error.message));
            let occasion = if snapshot.risky { &snapshot.id } else { snapshot.turn.as_ref().unwrap_or(&snapshot.id) };
            return news.notices.push(Notice { key: format!("{occasion} {root}"), text });
        }
    };
    let placed = |notice: Notice| Notice {
        key: format!("{} {root}", notice.key),
        text: format!("oops, in {root}: {}", notice.text),
    };
    news.notices.extend(more.notices.into_iter().map(placed));
    news.prune_due |= more.prune_due;
    // The project of the call counts what that has named too, such as a whole project that is gone.
    if !is_there {
        return;
    }
    match (&mut news.damage, more.damage) {
        (Some(damage), Some(more)) => {
            damage.deleted = damage.deleted.max(more.deleted);
            damage.lost_git |= more.lost_git;
            damage.replaced_git |= more.replaced_git;
        }
        (none @ None, more) => *none = more,
        (Some(_), None) => {}
    }
}
