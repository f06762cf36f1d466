//! A snapshot's entry on its way from a request to the log.

use std::{io, path::PathBuf};

use jiff::Timestamp;
use oops_common::{
    Error, Result, mask,
    name::Name,
    record::{CallRequest, Skip, trigger},
};
use oops_store::{
    Class, Store, key,
    log::{self, Details, Entry, Log},
    objects::Batch,
    settings::{Secrets, Settings},
    state::{Delta, Reader, State},
    timeline::{self, Role},
};

use super::cause::Cause;
use crate::{keys, project::Project, session};

/// The entry that a request asks for. It has no files yet, and its turn is as the host gave it.
pub fn requested_entry(project: &Project, call: &CallRequest) -> Result<Entry> {
    let request = &call.request;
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
        named: keys::named(&request.paths, &project.root),
        sweep: request.sweep,
        spares_ignored: request.spares_ignored,
        background: request.background,
        no_tool_hooks: request.no_tool_hooks,
        pinned: call.pin,
        ..Entry::new(trigger)
    })
}

/// An earlier snapshot that makes the new one needless if the files are still the same.
#[derive(Clone, Copy)]
pub struct Repeat {
    state: State,
    pub reason: Skip,
}

impl Repeat {
    fn find(entry: &Entry, log: &[Entry], call: &CallRequest) -> Option<Repeat> {
        if let Some(duplicate) = session::duplicate_of(entry, log) {
            return Some(Repeat { state: duplicate.state(), reason: Skip::Duplicate });
        }
        if call.request.if_changed {
            return session::stand_in_for(entry, log)
                .map(|last| Repeat { state: last.state(), reason: Skip::Unchanged });
        }
        None
    }

    /// Whether the present holds anything that the earlier snapshot does not. Git's index does not count, since even
    /// `git status` rewrites it.
    pub fn differs_from(&self, present: State, reader: &Reader) -> Result<bool> {
        let mut deltas = Vec::new();
        for delta in reader.diff(self.state, present)? {
            if delta.before.is(Class::Git) && delta.before.is_dir() && delta.after.is_dir() {
                reader.diff_below(&delta.path, &delta.before, &delta.after, &mut deltas)?;
            } else {
                deltas.push(delta);
            }
        }
        let is_news = |Delta { path, before, after }: &Delta| {
            let is_index = before.is(Class::Git) && key::base(path) == b"index";
            after.reason().is_none() && !before.matches(after) && !is_index
        };
        Ok(deltas.iter().any(is_news))
    }
}

/// The prompt of a turn that began in another project, as this project's log is to have it.
struct CopiedPrompt {
    entry: Entry,
    origin: PathBuf,
}

/// A new entry that has its place in the log, and waits for its files.
pub struct Draft {
    pub entry: Entry,
    pub details: Details,
    /// The end of the log, with the new entries added.
    pub log: Log,
    /// The keys that the scan must save because calls name them.
    pub named: Vec<Name>,
    pub repeat: Option<Repeat>,
    /// It goes before `entry`, and gets the same files.
    prompt: Option<CopiedPrompt>,
    /// The position of the first new entry in `log`.
    first_new: usize,
    /// The last snapshot that is on disk, other than an import.
    previous: Option<Entry>,
}

impl Draft {
    /// Fits a requested entry into the end of the log. Nothing is written.
    pub fn new(mut entry: Entry, mut log: Log, call: &CallRequest, cause: Cause, settings: &Settings) -> Draft {
        let entries = &mut log.entries;
        let previous = entries.iter().rfind(|entry| !entry.is_import()).cloned();
        let repeat = Repeat::find(&entry, entries, call);
        let first_new = entries.len();
        let mut prompt = None;
        if let Cause::Turn(turn) = cause
            && repeat.is_none()
            && let Some(copy) = turn.prompt_for(entries)
        {
            entries.push(copy.clone());
            prompt = Some(CopiedPrompt { entry: copy, origin: turn.origin.clone() });
        }
        session::assign_turn(&mut entry, entries);
        entry.time = Timestamp::now();
        let starts_the_timeline = previous.is_none() && !log.cut;
        match &mut prompt {
            Some(prompt) => prompt.entry.first = starts_the_timeline,
            None => entry.first = starts_the_timeline,
        }
        entries.push(entry.clone());

        let spans = timeline::spans(entries);
        let named = (first_new..entries.len()).flat_map(|at| session::keys_to_save(entries, &spans, at)).collect();
        let mut details = Details::default();
        details.pid = call.pid;
        details.transcript = call.transcript.clone();
        details.holds_nothing = settings.secrets == Secrets::Never && entry.meaning().role == Role::Call;
        details.open = session::oldest_open(entries, &spans);
        Draft { entry, details, log, named, repeat, prompt, first_new, previous }
    }

    /// The entries of the log's end that were there before.
    pub fn earlier(&self) -> &[Entry] {
        &self.log.entries[..self.first_new]
    }

    /// Gives the new entries their files, and appends them to the log. An entry's objects are durable before its line is
    /// written, so a crash leaves no line that points at nothing.
    pub fn append(&mut self, store: &Store, state: State, batch: &Batch) -> io::Result<()> {
        if let Some(CopiedPrompt { entry: mut prompt, origin }) = self.prompt.take() {
            let up_to_prompt = &self.log.entries[..=self.first_new];
            let mut details = Details::default();
            details.others = vec![origin.as_path().into()];
            details.open = session::oldest_open(up_to_prompt, &timeline::spans(up_to_prompt));
            prompt.head.clone_from(&self.entry.head);
            prompt.set_state(state, self.previous.as_ref(), batch)?;
            batch.finish()?;
            log::append_with(store, &prompt, &details, self.previous.as_ref())?;
            self.log.entries[self.first_new].clone_from(&prompt);
            self.previous = Some(prompt);
        }
        self.entry.set_state(state, self.previous.as_ref(), batch)?;
        batch.finish()?;
        log::append_with(store, &self.entry, &self.details, self.previous.as_ref())?;
        // The log's copy of the entry is from before it had its files.
        self.log.entries.pop();
        self.log.entries.push(self.entry.clone());
        Ok(())
    }
}
