//! Recording a snapshot: lock, scan, and write in the order that a crash allows.

use std::{
    io,
    time::{Duration, Instant},
};

use oops_common::{
    Result,
    name::Name,
    record::{CallRequest, News, Notice, Record, Snapshot},
    term::Progress,
};
use oops_store::{
    Lock, Reason, Store,
    log::{Entry, Log},
    objects::{Batch, Objects},
    state::Reader,
    timeline::Role,
};

use super::{
    cause::Cause,
    draft::{self, Draft},
    occasion,
};
use crate::{
    answer::Answer,
    catch_up, hold, keys, news,
    project::Project,
    scan::{self, Deadline, Occasion, Options, Scan, Sweep},
    session, watcher,
};

/// The longest that a catch-up or the watcher reads files while it holds the write lock.
const BACKGROUND_READING: Duration = Duration::from_millis(300);

/// A longer `oops.deadline` counts as this, so that sums of times cannot overflow.
const LONGEST_DEADLINE: Duration = Duration::from_secs(86_400);

/// Records a snapshot for a request that arrived at `start`, unless it only repeats an earlier one.
pub fn record(project: &Project, store: &Store, call: &CallRequest, cause: Cause, start: Instant) -> Result<Answer> {
    let entry = draft::requested_entry(project, call)?;
    let deadline =
        if call.request.agent.is_some() { Some(project.settings.deadline.min(LONGEST_DEADLINE)) } else { None };
    let may_leave_backlog = deadline.is_some() || entry.is_interim();
    let leave_backlog = may_leave_backlog && catch_up::is_running(store, &entry, deadline.unwrap_or_default() / 2);
    Recorder { project, store, call, cause, start, deadline, leave_backlog }.record(entry)
}

/// What stays the same while one snapshot is recorded.
struct Recorder<'a> {
    project: &'a Project,
    store: &'a Store,
    call: &'a CallRequest,
    cause: Cause<'a>,
    start: Instant,
    /// How long after `start` the agent needs its answer, if an agent is waiting.
    deadline: Option<Duration>,
    /// A catch-up is running, and what earlier scans had no time for is left to it.
    leave_backlog: bool,
}

impl Recorder<'_> {
    fn record(&self, entry: Entry) -> Result<Answer> {
        let Recorder { project, store, .. } = *self;
        let cannot_write = |error| store.cannot_write(&error);
        let lock = store.lock_writing(self.deadline.unwrap_or(Store::PATIENCE))?;
        let is_enough = |log: &[Entry]| self.is_enough(&entry, log);
        // The watcher has nobody to tell of a lost file, so it leaves the held files to the next hook.
        let lost = if entry.is_interim() { Vec::new() } else { hold::enter_changes(store, is_enough)? };
        let log = if session::needs_only_its_call(&entry) {
            Log::least(store, is_enough)?
        } else {
            Log::recent(store, is_enough)?
        };
        let occasion = Occasion {
            deadline: self.deadline.map(|length| Deadline { end: self.start + length, length }),
            reliance: watcher::reliance(&entry, project.config.watch()),
            ..occasion::of(&entry, &log.entries, self.cause)
        };
        let mut draft = Draft::new(entry, log, self.call, self.cause, &project.settings);

        let options = self.scan_options(&draft);
        let objects = store.objects();
        let batch = Batch::new(&objects);
        let reader = Reader::new(&objects);
        let mut scan = scan::scan_for(store, &objects, &batch, &options, &occasion, &Progress::start("Saving"))?;
        if let Some(slow_scan) = self.cause.slow_scan() {
            batch.finish().map_err(cannot_write)?;
            slow_scan.fill_in(&mut scan, draft.earlier(), &reader, &batch)?;
        }
        draft.details.busy = catch_up::busy_files(&scan);
        draft.details.backlog = catch_up::has_backlog(&scan);

        // The watcher's next snapshot may be far off, so this one is recorded and starts the catch-up.
        let must_start_catch_up = draft.entry.is_interim() && draft.details.backlog && !self.leave_backlog;
        if let Some(repeat) = draft.repeat {
            batch.finish().map_err(cannot_write)?;
            if !must_start_catch_up && !repeat.differs_from(scan.state, &reader).unwrap_or(true) {
                scan.remember(store);
                if batch.written() > 0 {
                    project.count_usage(&batch);
                    let _ = store.merge_fresh_packs(objects);
                }
                return Ok(Record::Skipped { reason: repeat.reason }.into());
            }
        }
        draft.entry.head = project.head();
        draft.append(store, scan.state, &batch).map_err(cannot_write)?;
        scan.remember(store);

        if draft.entry.is_interim() {
            let news = News { prune_due: project.count_usage(&batch), ..News::default() };
            self.unlock_and_merge_packs(lock, objects);
            // Files that keep changing are no reason for a catch-up here: they wait for the next turn.
            if must_start_catch_up {
                catch_up::start_if_due(store, &scan)?;
            }
            return Ok(self.snapshot(&draft.entry, news).into());
        }
        let unheld = self.hold_files(&draft.log.entries, &scan);
        let gaps = gaps_to_report(&scan, &draft.details.busy);
        let mut news = news::of(store, &project.settings, &draft.log, &reader, &gaps);
        news.notices.extend(news::about_holding(&draft.entry, &lost, unheld));
        news.prune_due = project.count_usage(&batch);
        self.unlock_and_merge_packs(lock, objects);
        news.notices.extend(self.start_background_work(&scan));
        let partial =
            gaps.iter().any(|(_, reason)| matches!(reason, Reason::Unreadable | Reason::Unstable | Reason::LowDisk));
        Ok(Answer { partial, ..self.snapshot(&draft.entry, news).into() })
    }

    /// Whether the log's end says all that a new entry needs.
    fn is_enough(&self, entry: &Entry, log: &[Entry]) -> bool {
        session::is_enough(entry, log) && self.cause.slow_scan().is_none_or(|slow_scan| slow_scan.is_within(log))
    }

    fn scan_options(&self, draft: &Draft) -> Options<'_> {
        let Project { config, settings, .. } = self.project;
        let entry = &draft.entry;
        // The rest of the time is for making the snapshot durable.
        let at_percent = |percent: u32| self.deadline.map(|deadline| self.start + deadline * percent / 100);
        let stop_reading = if self.cause.slow_scan().is_some() || entry.is_interim() {
            Some(Instant::now() + BACKGROUND_READING.min(settings.deadline / 4))
        } else {
            at_percent(70)
        };
        // No copies are held after a snapshot that begins no call, so it must save the secrets itself.
        let saves_secrets = entry.sweep && entry.meaning().role == Role::Gap && entry.call.is_none();
        Options {
            named: draft.named.clone(),
            sweep: if saves_secrets { Sweep::Everything } else { Sweep::Nothing },
            rehash: self.call.request.rehash,
            leave_backlog: self.leave_backlog,
            stop_reading,
            stop_walking: at_percent(80),
            ..Options::new(config, settings)
        }
    }

    /// Holds the copies that the last of the `entries` needs. Gives the keys that found no room.
    fn hold_files(&self, entries: &[Entry], scan: &Scan) -> io::Result<Vec<Name>> {
        let Recorder { project, store, call, .. } = *self;
        let also = || {
            let mut paths = project.config.also(&project.root);
            if project.is_bystander {
                paths.retain(|path| path.starts_with(&project.root));
            }
            keys::to_hold(&hold::files_of(paths), store)
        };
        let mentioned = keys::to_hold(&call.mentions, store);
        let wanted = hold::Wanted {
            secrets: &scan.secrets,
            also: &also,
            mentioned: &mentioned,
            setting: project.settings.secrets,
        };
        hold::update(store, entries, &wanted)
    }

    fn unlock_and_merge_packs(&self, lock: Lock, objects: Objects) {
        drop(lock);
        // If that fails, there are only more packs.
        let _ = self.store.merge_fresh_packs(objects);
    }

    /// Starts a watcher and a catch-up, each if it is due. Gives what the user should know of them.
    fn start_background_work(&self, scan: &Scan) -> Vec<Notice> {
        let mut notices = Vec::new();
        if self.call.request.agent.is_some() {
            notices.extend(watcher::start_if_due(self.store, scan, self.project.config.watch()));
        }
        let is_catching_up = self.leave_backlog || self.cause.slow_scan().is_some();
        if !is_catching_up && let Err(error) = catch_up::start_if_due(self.store, scan) {
            notices.push(Notice { key: "catch-up".into(), text: error.message });
        }
        notices
    }

    fn snapshot(&self, entry: &Entry, news: News) -> Record {
        Record::Snapshot(Box::new(Snapshot { news, ..entry.record(self.store) }))
    }
}

/// What a scan left out, less the files that it left to the background and the logs of `busy` databases.
fn gaps_to_report(scan: &Scan, busy: &[Name]) -> Vec<(Name, Reason)> {
    let mut gaps = scan.left_out.clone();
    gaps.retain(|(path, reason)| *reason != Reason::Unstable || (busy.contains(path) && !scan.deferred.contains(path)));
    gaps
}
