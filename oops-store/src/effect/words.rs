//! How every tool speaks of a row, and of the rows that undo passes over.

use oops_common::term;

use super::{history::History, undo::Passed};
use crate::{log::Purpose, timeline::Role};

/// A prompt or a command is quoted up to so many columns.
const QUOTE: usize = 40;

impl History<'_> {
    /// What a row is, in a word, such as `turn` or `undo`.
    pub fn noun(&self, at: usize) -> &'static str {
        let entry = &self.log.entries[at];
        match entry.restore.as_ref().map(|restore| restore.purpose) {
            Some(Purpose::Revert) if self.timeline.spans[at].role == Role::Restore => "undo",
            Some(Purpose::Redo) if self.timeline.spans[at].role == Role::Restore => "redo",
            _ => entry.meaning().word,
        }
    }

    /// Whether a row is a restore that went back to a snapshot, and not an undo or a redo.
    pub fn goes_back(&self, at: usize) -> bool {
        let purpose = self.log.entries[at].restore.as_ref().map(|restore| restore.purpose);
        self.timeline.spans[at].role == Role::Restore && !matches!(purpose, Some(Purpose::Revert | Purpose::Redo))
    }

    /// A row in the middle of a sentence, such as `the turn "tidy up"`.
    pub fn describe(&self, at: usize) -> String {
        let entry = &self.log.entries[at];
        if entry.message.is_empty() || entry.restore.is_some() {
            return format!("the {} {}", self.noun(at), entry.id);
        }
        format!("the {} \"{}\"", self.noun(at), term::cut(&term::one_line(&entry.message), QUOTE))
    }

    /// A row's message on one line, or for a restore what that was about.
    pub fn summary(&self, at: usize) -> String {
        let Some(subject) = self.subject_of(at) else { return term::one_line(&self.log.entries[at].message) };
        let about = self.subject_of(subject).unwrap_or(subject);
        let verb = if self.goes_back(at) { "back to " } else { "" };
        let entry = &self.log.entries[about];
        if entry.message.is_empty() || entry.restore.is_some() {
            return format!("{verb}{}", self.describe(about));
        }
        format!("{verb}\"{}\"", term::one_line(&entry.message))
    }

    /// A clause that says what there is to fall back on for a path that the snapshot at a position lacks.
    pub fn describe_last_copy(&self, path: &[u8], at: usize) -> String {
        match self.last_saved(path, at) {
            Ok(Some(copy)) => {
                format!(
                    "the last sound copy is from {}",
                    term::age(self.log.entries[copy].time, jiff::Timestamp::now())
                )
            }
            _ => "there is no earlier copy".into(),
        }
    }

    /// The row that a restore was about, if it was about one and that has been read.
    pub fn subject_of(&self, restore: usize) -> Option<usize> {
        self.log.entries[restore].restore.as_ref()?;
        let [id] = &self.log.details(restore).rows[..] else { return None };
        self.log.entries[..restore].iter().rposition(|entry| entry.id == *id && !entry.dropped)
    }

    /// A sentence for each reason for which undo has passed over rows. They are given newest first.
    pub fn explain_passed(&self, passed: &[(usize, Passed)]) -> Vec<String> {
        let is_alike = |one: &Passed, other: &Passed| match (one, other) {
            (Passed::Only(one, _), Passed::Only(other, _)) => one == other,
            _ => one == other,
        };
        let mut sentences = Vec::new();
        for (position, (at, why)) in passed.iter().enumerate() {
            if passed[..position].iter().any(|(_, earlier)| is_alike(why, earlier)) {
                continue;
            }
            let others = passed[position + 1..].iter().filter(|(_, other)| is_alike(why, other)).count();
            let more = if others == 0 { String::new() } else { format!(" and {others} like it") };
            sentences.push(format!(
                "Passed over {}{more}: {}.",
                self.describe(*at),
                reason(why, &self.log.entries[*at].id)
            ));
        }
        sentences
    }
}

fn reason(why: &Passed, id: &str) -> String {
    match why {
        Passed::Only(kind, path) => kind.why_passed(path, id),
        Passed::AlreadyBack => "what it changed is already as it was".into(),
        Passed::NewRepository => "it only made a repository".into(),
        Passed::OtherSession => format!("it is newer, but another session's (`oops revert {id}`)"),
    }
}
