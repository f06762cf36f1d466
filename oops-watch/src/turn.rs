//! `oops watch -- COMMAND`: the run is recorded as a turn, and each burst of changes as one of its steps.
//!
//! A step begins when the one before it has been saved, so no change falls between two.

use std::{
    io::ErrorKind,
    path::Path,
    process::{Command, ExitCode},
    thread,
};

use oops_common::{
    Error, Result,
    cli::Args,
    home, mask,
    name::Name,
    record::{Damage, Request, Snapshot, trigger},
    term,
};
use oops_store::{Store, identity};

use crate::{
    child,
    cli::TOOL,
    project, save,
    watcher::{StartedBy, Wake, Watcher},
};

/// As with `env` and `timeout`: the command was not run, could not be run, or was not found.
const UNPROTECTED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

/// The user is warned of a run that deletes this many files.
const MANY_FILES: usize = 10;

struct Turn {
    store: Store,
    /// The command's name.
    agent: String,
    session: String,
    /// How many steps have begun.
    steps: usize,
    /// What to say when the terminal is ours again.
    notices: Vec<String>,
    /// How many of them have been said.
    said: usize,
}

impl Turn {
    /// Saves everything, so that the command can start.
    fn begin(store: Store, args: &Args) -> Result<Turn> {
        let name = Path::new(&args.rest[0]).file_stem().unwrap_or(&args.rest[0]);
        let agent = name.to_string_lossy().into_owned();
        let session = oops_store::random_hex();
        let mut turn = Turn { store, agent, session, steps: 0, notices: Vec::new(), said: 0 };
        save::everything(&turn.store)?;
        let words: Vec<String> = args.rest.iter().map(|word| term::quote(word.as_encoded_bytes())).collect();
        let message = mask::command(&words.join(" "), false);
        turn.record(Request { trigger: trigger::PROMPT.into(), message, ..Request::default() })?;
        turn.next_step()?;
        Ok(turn)
    }

    fn record(&mut self, request: Request) -> Result<Option<Snapshot>> {
        let request = Request { agent: Some(self.agent.clone()), session: Some(self.session.clone()), ..request };
        let snapshot = save::snapshot(&self.store, request)?;
        for notice in snapshot.iter().flat_map(|snapshot| &snapshot.news.notices) {
            self.note(notice.text.clone());
        }
        Ok(snapshot)
    }

    fn note(&mut self, notice: String) {
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    fn say_notices(&mut self) {
        for notice in &self.notices[self.said..] {
            term::say(notice);
        }
        self.said = self.notices.len();
    }

    /// Begins another step. After the first, that happens only if something has changed.
    fn next_step(&mut self) -> Result<()> {
        let number = self.steps + 1;
        let request = Request {
            trigger: trigger::PRE_TOOL.into(),
            message: format!("{}, step {number}", self.agent),
            call: Some(number.to_string()),
            if_changed: number > 1,
            ..Request::default()
        };
        if self.record(request)?.is_some() {
            self.steps = number;
        }
        Ok(())
    }

    /// Finds the store again, since the project may have moved. Tells whether there still is one: a store that the user
    /// has removed must not come back.
    fn reopen_store(&mut self) -> bool {
        let Ok(root) = identity::current(&self.store.home, &self.store.root) else { return false };
        let Ok(Some(store)) = Store::open(&self.store.home, &root) else { return false };
        self.store = store;
        true
    }

    fn save_burst(&mut self) {
        if !self.reopen_store() {
            return;
        }
        if let Err(error) = self.next_step() {
            self.note(format!("oops could not save during the run: {error}"));
        }
    }

    /// Saves each burst of changes until the command ends.
    fn follow(&mut self, watcher: &mut Watcher) {
        loop {
            match watcher.wait() {
                Wake::CommandEnded => return,
                Wake::Dismissed | Wake::Upgraded => watcher.go_blind(),
                Wake::Due => self.save_burst(),
                Wake::Tick => {}
            }
        }
    }

    fn end(&mut self) {
        let ended = if self.reopen_store() {
            self.record(Request { trigger: trigger::POST_TURN.into(), ..Request::default() })
        } else {
            Err(Error::new("the project's snapshots have been removed"))
        };
        match ended {
            Ok(snapshot) => {
                let damage = snapshot.and_then(|snapshot| snapshot.news.damage);
                if let Some(warning) = damage.as_ref().and_then(warning) {
                    self.note(warning);
                }
            }
            Err(error) => self.note(format!("oops could not save the end of the run: {error}")),
        }
        self.say_notices();
    }
}

fn warning(damage: &Damage) -> Option<String> {
    let Damage { id, deleted, .. } = damage;
    if damage.replaced_git {
        Some(format!("oops: this run replaced a .git directory. To take it back: oops revert {id} --git"))
    } else if damage.lost_git {
        Some(format!("oops: this run deleted a .git directory. To take it back: oops revert {id}"))
    } else if *deleted >= MANY_FILES {
        Some(format!("oops: this run deleted {deleted} files. To take it back: oops revert {id}"))
    } else {
        None
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    args.at_most(0, "all of the command goes after --")?;
    if let Some(flag) = ["--status", "--stop", "--all-projects", "--auto"].into_iter().find(|flag| args.has(flag)) {
        return Err(Error::usage(format!("{flag} takes no command")));
    }
    let program = Name::from(args.rest[0].as_os_str());
    let dir = args.dir()?;
    let prepared = project::store_for(&dir).and_then(|store| {
        // Another run may have the project's watcher, or the kernel may have none left.
        let watcher = match Watcher::start(&store, StartedBy::User) {
            Ok(Some(watcher)) => watcher,
            Ok(None) | Err(_) => Watcher::blind(),
        };
        Ok((watcher, Turn::begin(store, args)?))
    });
    let (mut watcher, mut turn) = match prepared {
        Ok(prepared) => prepared,
        Err(error) => {
            TOOL.warn(&Error::new(format!("`{program}` was not run, since nothing would protect your files: {error}")));
            return Ok(UNPROTECTED.into());
        }
    };
    turn.say_notices();

    let mut command = Command::new(&args.rest[0]);
    command.args(&args.rest[1..]);
    if home::working_dir().is_ok_and(|cwd| home::resolve(&cwd) != dir) {
        command.current_dir(&dir);
    }
    let mut running = match child::start(&mut command) {
        Ok(running) => running,
        Err(error) => {
            turn.end();
            TOOL.warn(&Error::new(format!("cannot run `{program}`: {error}")));
            return Ok(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN }.into());
        }
    };
    let inbox = watcher.inbox.clone();
    let status = thread::scope(|scope| {
        scope.spawn(|| turn.follow(&mut watcher));
        let status = running.wait();
        inbox.note_command_ended();
        status
    });
    turn.end();
    Ok(child::end_like(status?))
}
