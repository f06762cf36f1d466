//! Serving one request: find the project, lock, scan, and record in the order that a crash allows.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use oops_common::{
    Error, Result, home, mask,
    name::Name,
    record::{CallRequest, News, Notice, Present, Record, Request, Skip, Snapshot, trigger},
    term::Progress,
};
use oops_store::{
    Class, Reason, Store,
    git::Repository,
    held::Held,
    key,
    log::{self, Details, Entry, Log},
    objects::{self, Batch},
    root,
    settings::{Config, Secrets, Settings},
    state::{Delta, Reader, State},
    timeline::{self, Role, Timeline},
    trigger::{Ends, Trigger},
    usage::Usage,
    watch,
};

use crate::{
    catch_up::{self, Groundwork},
    hold, keys, news,
    scan::{self, Occasion, Options, Pace, Reliance, Sweep},
    session, watcher,
};

/// The longest that a catch-up or the watcher reads files while it holds the write lock.
const FOLLOW_UP: Duration = Duration::from_millis(300);

/// What has led to a snapshot, beside its request.
#[derive(Clone, Copy, Debug)]
pub enum Cause<'a> {
    Request,
    /// A call of a turn that began in another project.
    Turn(&'a Opening),
    CatchUp(&'a Groundwork),
}

/// The project that a request is about.
#[derive(Debug)]
pub struct Project {
    pub state_dir: PathBuf,
    pub root: PathBuf,
    pub repository: Option<Repository>,
    pub config: Config,
    pub settings: Settings,
    /// The agent is in another project, which holds the files that are in neither.
    pub is_bystander: bool,
}

/// The prompt of a turn that began in another project.
#[derive(Debug)]
pub struct Opening {
    pub origin: PathBuf,
    pub prompt: Entry,
    /// The projects that its line lists there.
    pub linked: Vec<Name>,
}

impl Opening {
    /// Its entry for a log that does not have the turn yet.
    fn entry(&self, log: &[Entry]) -> Option<Entry> {
        let Entry { message, agent, session, turn, .. } = self.prompt.clone();
        let is_known = log.iter().any(|entry| entry.session == session && entry.turn == turn);
        (!is_known).then(|| Entry { message, agent, session, turn, ..Entry::new(trigger::PROMPT) })
    }
}

/// The answer to a request.
#[derive(Debug)]
pub struct Answer {
    pub record: Record,
    /// Some file could not be read.
    pub partial: bool,
    /// The projects that were saved, if the turn is in several.
    pub roots: Vec<PathBuf>,
}

impl From<Record> for Answer {
    fn from(record: Record) -> Answer {
        Answer { record, partial: false, roots: Vec::new() }
    }
}

impl Project {
    /// Finds the project. `dir` stands in for a request's missing `cwd`.
    pub fn of(request: &Request, dir: &Path) -> Result<Project> {
        let state_dir = home::state_dir()?;
        let resolve = |path: &Option<Name>| path.as_ref().map(|path| home::resolve(&dir.join(path.to_path())));
        let root = match (resolve(&request.root), resolve(&request.cwd)) {
            (Some(root), _) => root,
            (None, Some(cwd)) => {
                let works_on = Trigger::named(&request.trigger).role.is_step();
                root::settle(&state_dir, &cwd, resolve(&request.project_dir).as_deref(), works_on)?
            }
            (None, None) => root::for_user(&state_dir, dir)?,
        };
        let repository = Repository::at(&root);
        let config = Config::of(&Store::locate(&state_dir, &root), repository.as_ref());
        Ok(Project { state_dir, root, repository, settings: config.settings(), config, is_bystander: false })
    }

    pub fn store(&self) -> Result<Store> {
        Store::create(&self.state_dir, &self.root)
    }

    fn head(&self) -> Option<String> {
        self.repository.as_ref()?.refs().head_commit()
    }

    /// Serves a request that arrived at `start`.
    pub fn serve(&self, call: &CallRequest, opening: Option<&Opening>, start: Instant) -> Result<Answer> {
        let request = &call.request;
        if request.agent.is_some() && !self.settings.enabled {
            // Switching oops off makes no store, and one that is there keeps no copies.
            if let Ok(Some(store)) = Store::open(&self.state_dir, &self.root)
                && let Ok(_lock) = store.lock_writing(Duration::ZERO)
            {
                let mut held = Held::open(&store);
                held.release_all();
                let _ = held.save().and_then(|()| self.config.remember(&store));
            }
            return Ok(Record::Skipped { reason: Skip::Disabled }.into());
        }
        let store = self.store()?;
        // The next request tries again, and a store that cannot be written says so itself.
        let _ = self.config.remember(&store);
        if request.peek {
            return self.peek(&store, call);
        }
        let cause = opening.map_or(Cause::Request, Cause::Turn);
        self.record(&store, call, cause, start).inspect_err(|error| store.note_error(error))
    }

    fn peek(&self, store: &Store, call: &CallRequest) -> Result<Answer> {
        let request = &call.request;
        let _reading = if request.locked { None } else { store.lock_reading() };
        let entries = if request.locked { recent_log(store, |_| true)?.0 } else { log_for_a_reader(store)? }.entries;
        let open = session::threatened(&entries, &timeline::spans(&entries), entries.len());
        let options = Options {
            named: [open, keys::named(&request.paths, &self.root)].concat(),
            doomed: request.doomed.iter().map(|path| key::of(&path.to_path(), &self.root)).collect(),
            rehash: request.rehash,
            ..Options::new(&self.config, &self.settings)
        };
        let objects = store.objects();
        let batch = Batch::new(&objects);
        let occasion = Occasion {
            pace: Pace::Quick,
            is_after_a_lull: is_lull(&entries),
            only_looks: !request.locked,
            reliance: match self.config.watch() {
                watch::Setting::Never => Reliance::Ignore,
                _ if call.glance => Reliance::Trust,
                _ => Reliance::Check,
            },
            ..Occasion::default()
        };
        let progress = Progress::start("Looking at the files");
        let mut scan = scan::scan_for(store, &objects, &batch, &options, &occasion, &progress)?;
        batch.finish().map_err(|error| store.cannot_write(&error))?;
        scan.remember(store);
        if batch.written() > 0 {
            self.count_usage(&batch);
        }
        let (tree, side) = (scan.state.tree.to_string(), scan.state.side.to_string());
        let present = Present { root: self.root.as_path().into(), tree, side, head: self.head() };
        Ok(Record::Present(present).into())
    }

    fn entry(&self, request: &Request) -> Result<Entry> {
        let trigger = if request.trigger.is_empty() { trigger::MANUAL } else { &request.trigger };
        if matches!(trigger, trigger::PRE_RESTORE | trigger::POST_RESTORE | trigger::IMPORT) {
            return Err(Error::usage(format!("the trigger `{trigger}` is oops's own; choose another name")));
        }
        Ok(Entry {
            message: mask::mask(&request.message),
            risky: request.risky,
            agent: request.agent.clone(),
            session: request.session.clone(),
            turn: request.turn.clone(),
            subagent: request.subagent.clone(),
            call: request.call.clone(),
            named: keys::named(&request.paths, &self.root),
            sweep: request.sweep,
            spares_ignored: request.spares_ignored,
            background: request.background,
            no_tool_hooks: request.no_tool_hooks,
            ..Entry::new(trigger)
        })
    }

    pub fn record(&self, store: &Store, call: &CallRequest, cause: Cause, start: Instant) -> Result<Answer> {
        let request = &call.request;
        let opening = if let Cause::Turn(opening) = cause { Some(opening) } else { None };
        let groundwork = if let Cause::CatchUp(groundwork) = cause { Some(groundwork) } else { None };
        let mut entry = Entry { pinned: call.pin, ..self.entry(request)? };
        let deadline = request.agent.as_ref().map(|_| self.settings.deadline.min(Duration::from_secs(86_400)));
        let at_share = |percent: u32| deadline.map(|deadline| start + deadline * percent / 100);
        let may_leave_backlog = deadline.is_some() || entry.is_interim();
        let leave_backlog = may_leave_backlog && catch_up::is_running(store, &entry, deadline.unwrap_or_default() / 2);

        let lock = store.lock_writing(deadline.unwrap_or(Store::PATIENCE))?;
        let is_enough = |entries: &[Entry]| {
            session::is_enough(&entry, entries) && groundwork.is_none_or(|groundwork| groundwork.is_within(entries))
        };
        // The watcher has nobody to tell, so it leaves the held files to the next hook.
        let (mut log, lost) = if entry.is_interim() {
            (Log::recent(store, is_enough)?, Vec::new())
        } else {
            recent_log(store, is_enough)?
        };
        let entries = &mut log.entries;
        let occasion = Occasion {
            deadline: deadline.map(|length| scan::Deadline { end: start + length, length }),
            reliance: watcher::reliance(&entry, self.config.watch()),
            ..occasion(&entry, entries, cause)
        };
        let mut previous = entries.iter().rfind(|entry| !entry.is_import()).cloned();
        let mut repeats = session::twin(&entry, entries).map(|twin| (twin.state(), Skip::Duplicate));
        if request.if_changed && repeats.is_none() {
            repeats = session::forerunner(&entry, entries).map(|last| (last.state(), Skip::Unchanged));
        }
        // The turn's prompt gets the same files as its first call here.
        let mut prompt = opening.and_then(|opening| opening.entry(entries)).filter(|_| repeats.is_none());
        let first_new = entries.len();
        entries.extend(prompt.clone());
        session::place(&mut entry, entries);
        entry.time = Timestamp::now();
        prompt.as_mut().unwrap_or(&mut entry).first = previous.is_none() && !log.cut;
        entries.push(entry.clone());

        let spans = timeline::spans(entries);
        let named = (first_new..entries.len()).flat_map(|at| session::threatened(entries, &spans, at)).collect();
        let mut details = Details::default();
        details.pid = call.pid;
        details.transcript = call.transcript.clone();
        details.holds_nothing = self.settings.secrets == Secrets::Never && entry.meaning().role == Role::Call;
        details.open = session::oldest_open(entries, &spans);
        // The rest of the time is for making the snapshot durable.
        let stop_reading = if groundwork.is_some() || entry.is_interim() {
            Some(Instant::now() + FOLLOW_UP.min(self.settings.deadline / 4))
        } else {
            at_share(70)
        };
        let stop_walking = at_share(80);
        let options = Options {
            named,
            // Nothing is held after a snapshot that begins no call.
            sweep: if entry.sweep && entry.meaning().role == Role::Gap && entry.call.is_none() {
                Sweep::Everything
            } else {
                Sweep::Nothing
            },
            rehash: request.rehash,
            leave_backlog,
            stop_reading,
            stop_walking,
            ..Options::new(&self.config, &self.settings)
        };
        let objects = store.objects();
        let (batch, reader) = (Batch::new(&objects), Reader::new(&objects));
        let mut scan = scan::scan_for(store, &objects, &batch, &options, &occasion, &Progress::start("Saving"))?;
        let cannot_write = |error| store.cannot_write(&error);
        if let Some(groundwork) = groundwork {
            batch.finish().map_err(cannot_write)?;
            groundwork.fill_in(&mut scan, &entries[..first_new], &reader, &batch)?;
        }
        details.busy = catch_up::busy_files(&scan);
        details.backlog = catch_up::has_backlog(&scan);
        if let Some((state, reason)) = repeats {
            batch.finish().map_err(cannot_write)?;
            // The watcher's next snapshot may be far off, so this one starts the catch-up.
            let must_catch_up = entry.is_interim() && details.backlog && !leave_backlog;
            if !must_catch_up && !differs(&reader, state, scan.state).unwrap_or(true) {
                scan.remember(store);
                if batch.written() > 0 {
                    self.count_usage(&batch);
                    let _ = objects::merge_fresh_packs(store);
                }
                return Ok(Record::Skipped { reason }.into());
            }
        }
        entry.head = self.head();
        if let Some((prompt, opening)) = prompt.as_mut().zip(opening) {
            let mut details = Details::default();
            details.others = vec![opening.origin.as_path().into()];
            details.open = session::oldest_open(&entries[..=first_new], &timeline::spans(&entries[..=first_new]));
            prompt.head.clone_from(&entry.head);
            prompt.set_state(scan.state, previous.as_ref(), &batch).map_err(cannot_write)?;
            batch
                .finish()
                .and_then(|()| log::append_with(store, prompt, &details, previous.as_ref()))
                .map_err(cannot_write)?;
            entries[first_new].clone_from(prompt);
            previous = Some(prompt.clone());
        }
        entry.set_state(scan.state, previous.as_ref(), &batch).map_err(cannot_write)?;
        batch.finish().map_err(cannot_write)?;
        log::append_with(store, &entry, &details, previous.as_ref()).map_err(cannot_write)?;
        scan.remember(store);
        if entry.is_interim() {
            let news = News { prune_due: self.count_usage(&batch), ..News::default() };
            drop(lock);
            let _ = objects::merge_fresh_packs(store);
            // Files that keep changing wait for the next turn.
            if details.backlog && !leave_backlog {
                catch_up::start_if_due(store, &scan)?;
            }
            return Ok(Record::Snapshot(Box::new(Snapshot { news, ..entry.record(store) })).into());
        }

        entries.pop();
        entries.push(entry.clone());
        let wanted = hold::Wanted {
            secrets: &scan.secrets,
            also: &|| {
                let mut paths = self.config.also(&self.root);
                paths.retain(|path| !self.is_bystander || path.starts_with(&self.root));
                keys::to_hold(&hold::files_of(paths), store)
            },
            mentioned: &keys::to_hold(&call.mentions, store),
            setting: self.settings.secrets,
        };
        let unheld = hold::follow(store, entries, &wanted);
        let mut gaps = scan.left_out.clone();
        gaps.retain(|(path, reason)| {
            *reason != Reason::Unstable || details.busy.contains(path) && !scan.deferred.contains(path)
        });
        let mut news = news::of(store, &self.settings, &log, &reader, &gaps);
        news.notices.extend(news::about_holding(&entry, &lost, unheld));
        news.prune_due = self.count_usage(&batch);
        drop(lock);
        // If that fails, there are only more packs.
        let _ = objects::merge_fresh_packs(store);
        if request.agent.is_some() {
            news.notices.extend(watcher::start_if_due(store, &scan, self.config.watch()));
        }
        if !leave_backlog && groundwork.is_none() {
            let started = catch_up::start_if_due(store, &scan);
            news.notices.extend(started.err().map(|error| Notice { key: "catch-up".into(), text: error.message }));
        }
        let partial =
            gaps.iter().any(|(_, reason)| matches!(reason, Reason::Unreadable | Reason::Unstable | Reason::LowDisk));
        Ok(Answer {
            record: Record::Snapshot(Box::new(Snapshot { news, ..entry.record(store) })),
            partial,
            roots: Vec::new(),
        })
    }

    /// Adds a batch and its line in the log to the estimate of disk use, and tells whether a prune is due.
    pub fn count_usage(&self, batch: &Batch) -> bool {
        let usage = Usage::update(&self.state_dir, |usage| usage.added += batch.written() + 512);
        usage.is_ok_and(|usage| usage.is_due(self.settings.max_store, Timestamp::now()))
    }
}

/// Whether, at the end of a log, no call is at work and no restore has just been.
fn is_lull(entries: &[Entry]) -> bool {
    let is_ours = |entry: &Entry| entry.restore.is_some() || entry.trigger == trigger::PRE_COMMIT;
    !entries.last().is_some_and(is_ours) && Timeline::outline(entries).at_work().is_empty()
}

/// How to scan for a new entry, which is as its request has it.
fn occasion(entry: &Entry, earlier: &[Entry], cause: Cause) -> Occasion {
    let Trigger { role, ends, .. } = *entry.meaning();
    let is_plain_call = (role.is_step() || ends == Ends::Call) && !entry.risky;
    let pace = match cause {
        Cause::CatchUp(_) => Pace::FollowUp,
        _ if entry.is_interim() => Pace::Quick,
        _ if entry.agent.is_some() && (is_plain_call || ends == Ends::Gap) => Pace::Quick,
        _ => Pace::Thorough,
    };
    let mut at_stake = Vec::new();
    if ends != Ends::Call {
        at_stake.clone_from(&entry.named);
        if entry.sweep && !entry.spares_ignored {
            at_stake.push(Name::default());
        }
    }
    Occasion { pace, is_after_a_lull: is_lull(earlier), at_stake, ..Occasion::default() }
}

/// The end of the log, once it has what calls have done to held files; and those of these that had no copy.
fn recent_log(store: &Store, enough: impl Fn(&[Entry]) -> bool) -> Result<(Log, Vec<Name>)> {
    let log = Log::recent(store, &enough)?;
    let entered = hold::enter_changes(store, &log)?;
    Ok((if entered.is_revised { Log::recent(store, enough)? } else { log }, entered.lost))
}

/// The end of the log, for one who does not wait for the write lock. That is taken only to enter what a call that never
/// returned has done to a held file. If a hook has it, the hook is doing just that.
fn log_for_a_reader(store: &Store) -> Result<Log> {
    if !Held::open(store).changed().is_empty()
        && let Ok(_writing) = store.lock_writing(Duration::from_millis(200))
    {
        return Ok(recent_log(store, |_| true)?.0);
    }
    Log::recent(store, |_| true)
}

/// Whether a second state holds anything that the first does not. Git rewrites its index at a glance, so that is no news.
fn differs(reader: &Reader, before: State, after: State) -> Result<bool> {
    let mut deltas = Vec::new();
    for delta in reader.diff(before, after)? {
        match delta.before.is(Class::Git) && delta.before.is_dir() && delta.after.is_dir() {
            true => reader.diff_below(&delta.path, &delta.before, &delta.after, &mut deltas)?,
            false => deltas.push(delta),
        }
    }
    let is_news = |Delta { path, before, after }: &Delta| {
        let glance = before.is(Class::Git) && key::base(path) == b"index";
        after.reason().is_none() && !before.matches(after) && !glance
    };
    Ok(deltas.iter().any(is_news))
}
