//! Running a command: in the pending sandbox, or in a new one, and never outside one.

use std::{
    io::{self, IsTerminal},
    path::Path,
    process::{Command, ExitStatus},
    time::Duration,
};

use jiff::Timestamp;
use oops_common::{Context, Error, Exit, Result, cli::Args, home, name::Name, term};

use crate::{
    cli::{Backend, Job},
    exit::Status,
    unix::{
        backend::{self, clone, namespace, overlay},
        child, files, layout,
        report::Report,
        sandbox::Sandbox,
        selection::Selection,
        state::State,
        tell::tell,
        timeline,
    },
};

/// What became of a command, given that there was a sandbox for it.
enum Ran {
    Ended(io::Result<ExitStatus>),
    NotStarted(io::Error),
}

/// Runs the job, and gives the status to exit with.
pub fn run(job: &Job, args: &Args) -> Status {
    match args.dir().and_then(|cwd| Run::prepare(job, args, &cwd)?.in_a_sandbox()) {
        Ok(Ran::Ended(Ok(status))) => child::end_like(status),
        Ok(Ran::Ended(Err(error))) => {
            tell(format!("cannot tell how the command ended: {error}"));
            Exit::Failed.into()
        }
        Ok(Ran::NotStarted(error)) => {
            let missing = error.kind() == io::ErrorKind::NotFound;
            let hint = if missing && job.text.contains(' ') && job.arguments.is_empty() {
                "; for shell text, leave out --"
            } else {
                ""
            };
            tell(format!("cannot run {}: {error}{hint}", Name::from(&*job.program)));
            if missing { Status::NOT_FOUND } else { Status::CANNOT_RUN }
        }
        Err(error) => {
            tell(format!("{error}\nThe command was not run."));
            Status::NO_SANDBOX
        }
    }
}

struct Run<'a> {
    job: &'a Job,
    args: &'a Args,
    cwd: &'a Path,
    /// Locked.
    sandbox: Sandbox,
}

impl<'a> Run<'a> {
    fn prepare(job: &'a Job, args: &'a Args, cwd: &'a Path) -> Result<Run<'a>> {
        let home = layout::home()?;
        let mut sandbox = match Sandbox::covering(&home, cwd) {
            Some(sandbox) => sandbox,
            None => {
                require_coverable(&home, cwd)?;
                Sandbox::of(&home, cwd)
            }
        };
        backend::require_no_mounts(&sandbox)?;
        sandbox.lock()?;
        Ok(Run { job, args, cwd, sandbox })
    }

    /// Runs the command in the pending sandbox, or else in a new one of the first backend that works.
    fn in_a_sandbox(mut self) -> Result<Ran> {
        if self.sandbox.is_pending() {
            return self.in_pending_sandbox();
        }
        let mut refusals = String::new();
        for backend in Backend::ALL.into_iter().filter(|backend| self.job.backend.is_none_or(|only| only == *backend)) {
            // A set-up that failed or was killed may have left anything here.
            self.sandbox.clear()?;
            match self.in_new_sandbox(backend, &refusals) {
                Ok(ran @ Ran::Ended(_)) => return Ok(ran),
                Ok(ran @ Ran::NotStarted(_)) => {
                    self.sandbox.remove()?;
                    return Ok(ran);
                }
                Err(error) => refusals += &format!("\n  {}: {error}", backend.name()),
            }
        }
        self.sandbox.remove()?;
        Err(Error::new(format!("cannot set a sandbox up in {}{refusals}", self.sandbox.name())))
    }

    /// Makes a sandbox and runs the command in it. `refusals` says why stronger ones failed.
    fn in_new_sandbox(&self, backend: Backend, refusals: &str) -> Result<Ran> {
        let mut state = State::new(&self.sandbox.dir).running(&self.job.text);
        match backend {
            Backend::Overlay => overlay::create(&self.sandbox)?,
            Backend::Clone => {
                clone::create(&self.sandbox)?;
                timeline::begin(&self.sandbox, &mut state, &Selection::default(), None)
                    .context(|| "cannot take a snapshot")?;
                files::sync(&self.sandbox.own_dir)?;
                if self.job.backend.is_none() {
                    let why = if cfg!(target_os = "linux") { refusals } else { "" };
                    tell(format!("using the clone backend: the real files change, and a discard puts them back{why}"));
                }
            }
        }
        self.execute(state)
    }

    fn in_pending_sandbox(&self) -> Result<Ran> {
        let before = self.sandbox.state()?;
        let backend = self.sandbox.backend();
        if self.job.backend.is_some_and(|wanted| wanted != backend) {
            return Err(Error::new(format!("the pending sandbox uses {}; commit or discard it first", backend.name())));
        }
        match backend {
            Backend::Overlay if before.begun_span().is_some() => {
                return Err(Error::new("a commit of this sandbox was cut short; finish it with `oops commit` first"));
            }
            Backend::Overlay => {
                overlay::require_idle(&self.sandbox, &before)?;
                overlay::refresh(&self.sandbox, &before)?;
            }
            Backend::Clone => clone::require(&self.sandbox)?,
        }
        let ran = self.execute(before.clone().running(&self.job.text));
        if !matches!(ran, Ok(Ran::Ended(_))) {
            self.sandbox.save(&before)?;
        }
        ran
    }

    /// An error means that the command has not run.
    fn execute(&self, state: State) -> Result<Ran> {
        let mut command = Command::new(&self.job.program);
        command.args(&self.job.arguments);
        if self.args.has("-C") {
            command.env("PWD", self.cwd);
        }
        let entrance = match self.sandbox.backend() {
            Backend::Overlay => Some(namespace::Entrance::arrange(&mut command, &self.sandbox, self.cwd)?),
            Backend::Clone if !self.cwd.is_dir() => return Err(not_a_directory(self.cwd)),
            Backend::Clone => {
                command.current_dir(self.cwd);
                None
            }
        };
        self.sandbox.save(&state)?;

        let started = child::run(&mut command);
        // The command holds the other end of the entrance's pipe.
        drop(command);
        match started {
            Ok(status) => {
                // Whoever uses the sandbox next does what could not be done here.
                if let Err(error) = self.settle(state) {
                    tell(error);
                }
                Ok(Ran::Ended(status))
            }
            Err(error) => match entrance.and_then(namespace::Entrance::failure) {
                Some(no_sandbox) => Err(no_sandbox),
                None => Ok(Ran::NotStarted(error)),
            },
        }
    }

    /// Notes what the run has taken over, and reminds the user that it is pending.
    fn settle(&self, mut state: State) -> Result<()> {
        let sandbox = &self.sandbox;
        let mut left = Vec::new();
        if sandbox.backend() == Backend::Overlay {
            if child::has_stragglers() {
                left = namespace::occupants(sandbox, Duration::from_millis(100));
            }
            namespace::override_modes();
            sandbox.save_baseline(&overlay::baseline(sandbox, &state)?)?;
        } else if child::has_stragglers() {
            tell("the command has left processes running on the real files; stop them before a discard");
        }
        if left.is_empty() {
            state.unsettled_since = None;
        } else {
            tell(format!("still running in the sandbox: {}", left.join(", ")));
        }
        state.time = Timestamp::now();
        sandbox.save(&state)?;
        if !self.args.has("--quiet") {
            // Counting takes a comparison, which is spent only on someone who is watching.
            let totals = if io::stderr().is_terminal() {
                format!(" ({})", Report::new(&backend::diff(sandbox, &state)?.changes, &[]).totals())
            } else {
                String::new()
            };
            tell(format!("sandbox pending{totals}: `oops diff`, then `oops commit` or `oops undo`"));
        }
        Ok(())
    }
}

fn not_a_directory(path: &Path) -> Error {
    Error::new(format!("{} is not a directory", Name::from(path)))
}

/// Refuses a directory whose sandbox would overlap another, or oops's own state.
fn require_coverable(home: &Path, dir: &Path) -> Result<()> {
    let state = home::state_dir()?;
    let name = Name::from(dir);
    if !dir.is_dir() {
        return Err(not_a_directory(dir));
    }
    if state.starts_with(dir) || dir.starts_with(&state) {
        return Err(Error::new(format!(
            "a sandbox of {name} would cover oops's own state in {}; go to a project's directory, or set OOPS_DIR to a place outside it",
            Name::from(&*state)
        )));
    }
    match Sandbox::all(home).iter().find(|other| other.dir.starts_with(dir) && other.dir != dir) {
        Some(below) => Err(Error::new(format!(
            "a sandbox is pending below {name}; commit or discard it first, with `-C {}`",
            term::quote(&below.name())
        ))),
        None => Ok(()),
    }
}
