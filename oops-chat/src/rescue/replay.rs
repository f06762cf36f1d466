//! From a file's sightings to its content, and how far that can be trusted.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::sighting::{Edit, Sighting};

/// The byte-order mark. Here it is content, which a rescued file must have again, or be said to lack. So this module
/// does not decode with `jsonl::text`, which would take a file in UTF-16 for the same as its text in UTF-8.
const BOM: char = '\u{feff}';
/// How a file in UTF-16 starts.
const UTF16_BOM: &[u8] = b"\xff\xfe";

/// How close a version is to the file that was on the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fidelity {
    /// Some of it is missing.
    Partial,
    /// It has all the text, but the file may have had other line ends or a byte-order mark.
    MayDiffer,
    Exact,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub bytes: Vec<u8>,
    pub fidelity: Fidelity,
    /// When the client last saw it.
    pub time: Timestamp,
}

impl Version {
    /// Whether some bytes are this version, as far as it is known.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        match self.fidelity {
            Fidelity::Exact => self.bytes == bytes,
            Fidelity::MayDiffer => as_read(&self.bytes) == as_read(bytes),
            Fidelity::Partial => false,
        }
    }
}

/// Bytes as the client's tools show them.
fn as_read(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches(BOM).replace("\r\n", "\n")
}

/// What is known of one file so far.
#[derive(Debug, Default)]
pub struct Replay {
    pub newest: Option<Version>,
    /// The agent's last version, if something else has changed the file since.
    pub displaced: Option<Version>,
    pub mode: Option<u16>,
    /// The newest version is the agent's own work.
    is_written: bool,
    /// The lines that have been read since the last change, by number.
    pieces: BTreeMap<usize, String>,
    /// How many lines the file had when they were read.
    total: usize,
}

impl Replay {
    /// Takes the next sighting in time.
    pub fn see(&mut self, sighting: Sighting, time: Timestamp) {
        match sighting {
            Sighting::Backup { bytes, mode } => {
                self.mode = Some(mode);
                self.observe(Version { bytes, fidelity: Fidelity::Exact, time });
            }
            Sighting::Read { text, start, total } => self.read(&text, start, total, time),
            Sighting::Write { text, original } => {
                // The client keeps a file's encoding, and does not record it.
                let was_utf16 = self.newest.as_ref().is_some_and(|old| old.bytes.starts_with(UTF16_BOM));
                let had_mark = original.is_some_and(|old| old.starts_with(BOM)) && !text.starts_with(BOM);
                let fidelity = if was_utf16 || had_mark { Fidelity::MayDiffer } else { Fidelity::Exact };
                self.write(Version { bytes: text.into(), fidelity, time });
            }
            Sighting::Edit(edit) => {
                if let Some(original) = &edit.original {
                    self.observe_text(original, time);
                }
                self.write(apply(&edit, self.newest.as_ref(), time));
            }
        }
    }

    /// The agent wrote this version.
    fn write(&mut self, version: Version) {
        self.newest = Some(version);
        self.displaced = None;
        self.is_written = true;
        self.pieces.clear();
    }

    /// The client saw this version, and did not write it. If it differs from the agent's last, it has displaced that.
    fn observe(&mut self, version: Version) {
        let old = self.newest.take();
        let is_same = |old: &Version| as_read(&old.bytes) == as_read(&version.bytes);
        if self.is_written && !old.as_ref().is_some_and(is_same) {
            self.displaced = old.filter(|old| old.fidelity != Fidelity::Partial);
            self.is_written = false;
        }
        self.newest = Some(version);
        self.pieces.clear();
    }

    /// The newest version, unless it is partial.
    fn whole(&mut self) -> Option<&mut Version> {
        self.newest.as_mut().filter(|known| known.fidelity != Fidelity::Partial)
    }

    /// The client saw the whole text. If that is the known version, the known bytes stay: they may be exact.
    fn observe_text(&mut self, text: &str, time: Timestamp) {
        if let Some(known) = self.whole()
            && as_read(&known.bytes) == as_read(text.as_bytes())
        {
            known.time = time;
            return;
        }
        // The client puts this character in place of bytes that are not UTF-8.
        let fidelity = if text.contains(char::REPLACEMENT_CHARACTER) { Fidelity::Partial } else { Fidelity::MayDiffer };
        self.observe(Version { bytes: text.into(), fidelity, time });
    }

    /// The client read some lines. Pieces are collected until they make up the whole file.
    fn read(&mut self, text: &str, start: usize, total: usize, time: Timestamp) {
        let lines: Vec<&str> = text.split('\n').collect();
        if let Some(known) = self.whole() {
            let known_text = as_read(&known.bytes);
            let known_lines: Vec<&str> = known_text.split('\n').collect();
            if known_lines.len() == total && known_lines[start..].starts_with(&lines) {
                known.time = time;
                return;
            }
        }
        let contradicts = |(number, line): (usize, &&str)| self.pieces.get(&number).is_some_and(|old| old != line);
        if total != self.total || (start..).zip(&lines).any(contradicts) {
            self.pieces.clear();
        }
        self.total = total;
        self.pieces.extend((start..total).zip(lines.into_iter().map(String::from)));
        let joined = self.pieces.values().map(String::as_str).collect::<Vec<_>>().join("\n");
        if self.pieces.len() == total {
            return self.observe_text(&joined, time);
        }
        // An older version of all of it is of more use than a few lines of the newest.
        let older = self.newest.as_ref().map(|old| old.bytes.clone()).filter(|old| old.len() > joined.len());
        // `observe` forgets the pieces, and a later read may yet complete these.
        let pieces = std::mem::take(&mut self.pieces);
        self.observe(Version { bytes: older.unwrap_or(joined.into()), fidelity: Fidelity::Partial, time });
        self.pieces = pieces;
    }
}

/// The file after an edit. Unless the result agrees with the edit's own patch, it is partial.
fn apply(edit: &Edit, before: Option<&Version>, time: Timestamp) -> Version {
    let partial = |bytes: Vec<u8>| Version { bytes, fidelity: Fidelity::Partial, time };
    let Some(before) = before else {
        // An edit of nothing makes a file.
        let fidelity = if edit.old.is_empty() { Fidelity::MayDiffer } else { Fidelity::Partial };
        return Version { bytes: edit.new.clone().into(), fidelity, time };
    };
    let Ok(old_text) = str::from_utf8(&before.bytes) else { return partial(before.bytes.clone()) };
    let Some(text) = replace(edit, &old_text.replace("\r\n", "\n")) else { return partial(before.bytes.clone()) };
    if !agrees_with_patch(edit, &text) {
        return partial(text.into());
    }
    // The edit was made on text with LF. The file's own line ends are put back, if they were all alike.
    let crlf = old_text.matches("\r\n").count();
    if crlf == 0 {
        Version { bytes: text.into(), fidelity: before.fidelity, time }
    } else if crlf == old_text.matches('\n').count() {
        Version { bytes: text.replace("\r\n", "\n").replace('\n', "\r\n").into(), fidelity: before.fidelity, time }
    } else {
        Version { bytes: text.into(), fidelity: before.fidelity.min(Fidelity::MayDiffer), time }
    }
}

/// The text after an edit, unless it lacks what the edit replaces.
fn replace(edit: &Edit, text: &str) -> Option<String> {
    if edit.old.is_empty() {
        return Some(edit.new.clone());
    }
    // The client removes a line's end with its text.
    let whole_line = format!("{}\n", edit.old);
    let removes_line = edit.new.is_empty() && !edit.old.ends_with('\n') && text.contains(&whole_line);
    let old = if removes_line { &whole_line } else { &edit.old };
    if !text.contains(old) {
        return None;
    }
    let most = if edit.replaces_all { usize::MAX } else { 1 };
    Some(text.replacen(old, &edit.new, most))
}

fn agrees_with_patch(edit: &Edit, text: &str) -> bool {
    let visible = |line: &str| line.chars().filter(|c| !c.is_whitespace() && *c != BOM).collect::<String>();
    let lines: Vec<&str> = text.split('\n').collect();
    edit.after.iter().all(|(number, line)| lines.get(*number).is_some_and(|own| visible(own) == visible(line)))
}

#[cfg(test)]
mod tests {
    use super::{Fidelity::*, *};

    fn backup(bytes: &[u8]) -> Sighting {
        Sighting::Backup { bytes: bytes.into(), mode: 0o644 }
    }

    fn read(text: &str, start: usize, total: usize) -> Sighting {
        Sighting::Read { text: text.into(), start, total }
    }

    fn write(text: &str) -> Sighting {
        Sighting::Write { text: text.into(), original: None }
    }

    fn edit(old: &str, new: &str) -> Edit {
        Edit { old: old.into(), new: new.into(), ..Edit::default() }
    }

    fn replay(sightings: &[Sighting]) -> Replay {
        let mut replay = Replay::default();
        sightings.iter().for_each(|sighting| replay.see(sighting.clone(), Timestamp::UNIX_EPOCH));
        replay
    }

    fn result(sightings: &[Sighting]) -> (String, Fidelity) {
        let version = replay(sightings).newest.unwrap();
        (String::from_utf8(version.bytes).unwrap(), version.fidelity)
    }

    #[test]
    fn edits_keep_a_backup_exact() {
        let change = || Sighting::Edit(edit("two", "2\n3"));
        assert_eq!(result(&[backup(b"one\r\ntwo\r\n"), change()]), ("one\r\n2\r\n3\r\n".into(), Exact));
        assert_eq!(result(&[backup(b"one\r\ntwo\n"), change()]).1, MayDiffer);
        assert_eq!(result(&[backup(b"one\r\ntwo\r\n"), read("one\ntwo\n", 0, 3)]), ("one\r\ntwo\r\n".into(), Exact));
        assert_eq!(result(&[write("a\nb\nc\n"), Sighting::Edit(edit("b", ""))]), ("a\nc\n".into(), Exact));
    }

    #[test]
    fn what_was_only_read_may_differ() {
        assert_eq!(result(&[write("old\n"), read("new\n", 0, 2)]), ("new\n".into(), MayDiffer));
        assert_eq!(result(&[read("c\n", 2, 4), read("a\nb", 0, 4)]), ("a\nb\nc\n".into(), MayDiffer));
        let with_original = Edit { original: Some("x = 1\n".into()), ..edit("1", "2") };
        assert_eq!(result(&[write("x = 0\n"), Sighting::Edit(with_original)]), ("x = 2\n".into(), MayDiffer));
    }

    #[test]
    fn every_gap_makes_a_file_partial() {
        let moved = Edit { after: vec![(5, "B".into())], ..edit("b", "B") };
        for sightings in [
            vec![read("b", 1, 4)],
            vec![read("a\nb", 0, 4), read("B\nc\n", 1, 4)],
            vec![read("a\nb", 0, 4), Sighting::Edit(edit("a", "A")), read("c\n", 2, 4)],
            vec![read("caf\u{fffd}\n", 0, 2)],
            vec![Sighting::Edit(edit("b", "B"))],
            vec![write("a\n"), Sighting::Edit(edit("b", "B"))],
            vec![write("a\nb\n"), Sighting::Edit(moved)],
            vec![write("a\nb\n"), read("x", 0, 3)],
        ] {
            assert_eq!(result(&sightings).1, Partial, "{sightings:?}");
        }
    }

    #[test]
    fn the_agents_work_is_remembered_when_something_else_replaces_it() {
        let lost =
            replay(&[backup(b"old\n"), write("work\n"), backup(b"work\n"), backup(b"old\n"), read("old\n", 0, 2)]);
        assert_eq!(lost.displaced.unwrap().bytes, b"work\n");
        assert_eq!(replay(&[write("work\n"), backup(b"old\n"), write("more\n")]).displaced, None);
    }
}
