//! The three ways to name a snapshot: its ID, the message that the user gave it, and `@TIME`.

use jiff::{Timestamp, ZonedDateTime};
use oops_common::{Error, Result, mask, term};

use super::entry::Entry;
use crate::{
    trigger::{Listed, Role},
    when,
};

/// Fewer digits than this are the start of some ID by chance too often to win over a name.
const SURE_DIGITS: usize = 4;

/// So many candidates are listed.
const SHOWN: usize = 8;

/// Whether the user took a snapshot, and gave it a message.
fn has_name(entry: &Entry) -> bool {
    let meaning = entry.meaning();
    !entry.dropped && meaning.role == Role::Gap && meaning.listed == Listed::Always && !entry.message.is_empty()
}

fn positions(entries: &[Entry], fits: impl Fn(&Entry) -> bool) -> Vec<usize> {
    (0..entries.len()).filter(|at| fits(&entries[*at])).collect()
}

fn by_name(entries: &[Entry], word: &str) -> Vec<usize> {
    let message = mask::mask(word);
    positions(entries, |entry| has_name(entry) && entry.message == message)
}

fn time_in(word: &str) -> Option<Timestamp> {
    when::parse(word.strip_prefix('@')?, &ZonedDateTime::now())
}

/// Some snapshots, a line each, the newest first.
fn list(entries: &[Entry], candidates: &[usize]) -> String {
    let line = |at: &usize| {
        let entry = &entries[*at];
        let message = term::cut(&term::one_line(&entry.message), 50);
        format!("\n  {}  {}  {message}", entry.id, term::age(entry.time, Timestamp::now())).trim_end().to_owned()
    };
    let mut text: String = candidates.iter().rev().take(SHOWN).map(line).collect();
    if let Some(more) = term::and_more(candidates.len().saturating_sub(SHOWN)) {
        text += &format!("\n  {more}");
    }
    text
}

/// Whether a word that could be a path too is meant for a snapshot: an ID or enough of one, a name or a time.
pub fn is_address(entries: &[Entry], word: &str) -> bool {
    let prefix = word.to_ascii_lowercase();
    let is_whole_id = prefix.len() == 12 && prefix.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_whole_id || is_start_of_id(entries, word) || time_in(word).is_some() || !by_name(entries, word).is_empty()
}

/// Whether a word is the start of some ID. `oops undo 2` may well mean two turns, so a few digits are not enough.
pub fn is_start_of_id(entries: &[Entry], word: &str) -> bool {
    let prefix = word.to_ascii_lowercase();
    prefix.len() >= SURE_DIGITS && entries.iter().any(|entry| entry.id.starts_with(&prefix))
}

/// The position of the one snapshot that a word names: by the start of its ID, by its message if the user took it, or
/// as the newest by a time such as `@15:00` or `@10m`.
pub fn find(entries: &[Entry], word: &str) -> Result<usize> {
    let prefix = word.to_ascii_lowercase();
    let by_id = positions(entries, |entry| !prefix.is_empty() && !entry.dropped && entry.id.starts_with(&prefix));
    if let [at] = by_id[..]
        && word.len() >= SURE_DIGITS
    {
        return Ok(at);
    }
    match (&by_name(entries, word)[..], &by_id[..]) {
        ([at], _) | ([], [at]) => Ok(*at),
        ([], []) if word.starts_with('@') => by_time(entries, word),
        ([], []) => Err(unknown(entries, word)),
        ([], several) => {
            let ids: Vec<&str> = several.iter().take(5).map(|at| entries[*at].id.as_str()).collect();
            Err(Error::new(format!("the ID `{word}` is ambiguous ({}); give more digits", ids.join(", "))))
        }
        (several, _) => Err(Error::new(format!(
            "several snapshots have the name `{word}`; give the ID of one:{}",
            list(entries, several)
        ))),
    }
}

fn by_time(entries: &[Entry], word: &str) -> Result<usize> {
    let examples = "@15:00, @10m, @yesterday or @2026-12-25T15:00:00";
    let time =
        time_in(word).ok_or_else(|| Error::new(format!("`{word}` is no time that oops can read; try {examples}")))?;
    let own = positions(entries, |entry| !entry.dropped && !entry.is_import());
    own.iter().rfind(|at| entries[**at].time <= time).copied().ok_or_else(|| {
        Error::new(format!(
            "no snapshot is as old as `{word}`; the oldest is:{}",
            list(entries, &own[..own.len().min(1)])
        ))
    })
}

fn unknown(entries: &[Entry], word: &str) -> Error {
    if word.bytes().all(|byte| byte.is_ascii_hexdigit()) && word.len() >= SURE_DIGITS {
        return Error::new(format!("no snapshot has the ID `{word}`; `oops list --all` shows the IDs"));
    }
    let mut named = positions(entries, has_name);
    // The most alike come last, and so are listed first.
    named.sort_by_key(|at| entries[*at].message.to_lowercase().contains(&word.to_lowercase()));
    let names = if named.is_empty() { String::new() } else { format!(". These have names:{}", list(entries, &named)) };
    Error::new(format!(
        "no snapshot has the ID or the name `{word}`; `oops list --all` shows the IDs, and a path goes after --{names}"
    ))
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    fn entries() -> Vec<Entry> {
        let entry = |(id, trigger, message, minutes): (&str, &str, &str, i64)| Entry {
            id: id.into(),
            message: message.into(),
            time: Timestamp::now() - SignedDuration::from_mins(minutes),
            ..Entry::new(trigger)
        };
        let all = [
            ("abc1", "manual", "green", 60),
            ("abd2", "prompt", "red", 30),
            ("f003", "nightly", "abc1", 20),
            ("e004", "manual", "twice", 5),
            ("e005", "manual", "twice", 4),
            ("0006", "manual", "f", 3),
        ];
        all.map(entry).into()
    }

    #[test]
    fn a_word_is_an_id_a_name_or_a_time() {
        for (word, at) in
            [("ABD", 1), ("abc1", 0), ("green", 0), ("f", 5), ("f0", 2), ("@10m", 2), ("@45m", 0), ("@0s", 5)]
        {
            assert_eq!(find(&entries(), word), Ok(at), "{word}");
        }
    }

    #[test]
    fn a_word_that_names_none_or_several_gets_the_candidates() {
        for (word, said) in [
            ("ab", "ambiguous (abc1, abd2)"),
            ("twice", "e005  4m ago  twice\n  e004"),
            ("red", "These have names:"),
            ("gre", "names:\n  abc1  1h ago  green"),
            ("", "no snapshot"),
            ("@2h", "the oldest is:\n  abc1"),
            ("@soon", "try @15:00"),
        ] {
            let message = find(&entries(), word).unwrap_err().message;
            assert!(message.contains(said), "{word}: {message}");
        }
    }
}
