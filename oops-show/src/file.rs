//! What happened to one file, as a record and as a patch.

use std::{collections::BTreeSet, path::Path};

use oops_common::{
    Result,
    name::Name,
    record::{File, Hunk, Patch},
};
use oops_store::{
    Body,
    effect::FileChange,
    gate::{self, Content, Gate},
    hunk, key, merge, patch,
    state::Delta,
    timeline::change,
};

use crate::form::Form;

/// A changed path, ready to be printed.
#[derive(Debug)]
pub struct ShownFile {
    pub record: Patch,
    /// As `git apply` takes it.
    pub patch: Vec<u8>,
}

/// What has happened after a change, which tells whether it still stands.
#[derive(Debug, Default)]
pub struct Aftermath<'a> {
    /// The project root, if the change is to be compared with the files as they are now.
    pub root: Option<&'a Path>,
    pub hunks_taken_back: BTreeSet<String>,
    /// `oops-restore` can take its hunks back one by one.
    pub has_hunk_ids: bool,
}

impl Aftermath<'_> {
    pub fn on_disk(root: &Path) -> Aftermath<'_> {
        Aftermath { root: Some(root), hunks_taken_back: BTreeSet::new(), has_hunk_ids: true }
    }

    /// What is in a file now, if it is a plain one of a size that can be compared.
    fn content(&self, path: &[u8]) -> Option<Vec<u8>> {
        let path = key::to_path(path, self.root?);
        let meta = path.symlink_metadata().ok()?;
        if meta.is_file() && meta.len() <= patch::MAX_TEXT { std::fs::read(path).ok() } else { None }
    }

    fn mode(&self, path: &[u8]) -> Option<u16> {
        let meta = oops_store::sys::stat_path(&key::to_path(path, self.root?)).ok()?;
        Some(meta.stamp.mode)
    }

    fn is_gone(&self, path: &[u8]) -> bool {
        self.root.is_some_and(|root| key::to_path(path, root).symlink_metadata().is_err())
    }
}

/// Describes the changes that are at the `paths`, or all of them if there are no paths.
pub fn show_all(
    gate: &mut Gate,
    changes: Vec<FileChange>,
    paths: &[Name],
    aftermath: &Aftermath,
    form: Form,
) -> Result<Vec<ShownFile>> {
    for FileChange { delta, .. } in &changes {
        gate.learn(&delta.path, &delta.before);
        gate.learn(&delta.path, &delta.after);
    }
    let is_wanted = |change: &&FileChange| paths.is_empty() || key::within_any(&change.delta.path, paths);
    changes.iter().filter(is_wanted).map(|change| show(gate, change, aftermath, form)).collect()
}

/// Reads no content that the form does not show.
fn show(gate: &Gate, change: &FileChange, aftermath: &Aftermath, form: Form) -> Result<ShownFile> {
    let Delta { path, before, after } = &change.delta;
    let mut shown = ShownFile { record: Patch::default(), patch: Vec::new() };
    let status = change::status(&change.delta);
    shown.record.file = File { path: path.lossy(), path_hex: path.hex_if_lossy(), status, added: None, removed: None };
    if !form.patch && !form.stat {
        return Ok(shown);
    }
    shown.record.reverted = before.is_absent() && aftermath.is_gone(path);
    let contents = match gate.read_both(path, [before, after], &change.blobs)? {
        Ok(contents) => contents,
        Err(why) => {
            shown.record.hidden = Some(why.to_string());
            return Ok(shown);
        }
    };
    let old = contents[0].bytes().unwrap_or_default();
    let new = contents[1].bytes().unwrap_or_default();
    let has_content = contents.iter().any(|content| content.bytes().is_some());
    if has_content && (form.stat || form.as_records) {
        (shown.record.file.added, shown.record.file.removed) = patch::count_lines(old, new).unzip();
    }
    if form.patch && form.as_records {
        add_hunks(&mut shown.record, &change.delta, &contents, aftermath);
    } else if form.patch {
        gate::write_patch(&mut shown.patch, path, [before, after], &contents, form.options);
    }
    Ok(shown)
}

/// Adds the hunks to a record, and says of each, and of the whole file, whether it has been taken back.
fn add_hunks(record: &mut Patch, delta: &Delta, contents: &[Content; 2], aftermath: &Aftermath) {
    let old = contents[0].bytes().unwrap_or_default();
    let new = contents[1].bytes().unwrap_or_default();
    let now = aftermath.content(&delta.path);
    let is_edit = matches!((delta.before.body, delta.after.body), (Body::File(_), Body::File(_)));
    let has_old_content = delta.before.blob().is_some() && old != new && now.as_deref() == Some(old);
    let has_old_lines = record.reverted || has_old_content;
    let changes_mode = is_edit && delta.before.mode != delta.after.mode;
    let has_old_mode = !changes_mode || aftermath.mode(&delta.path) == Some(delta.before.mode);
    record.reverted = has_old_lines && has_old_mode;
    if contents.iter().any(|content| matches!(content, Content::Binary(_))) {
        record.hidden = Some("it is binary".into());
        return;
    }
    if changes_mode {
        let mut shown = Hunk::default();
        shown.header = format!("mode {:o} to {:o}", delta.before.mode, delta.after.mode);
        if aftermath.has_hunk_ids {
            shown.id = Some(hunk::mode_id(&delta.path, delta.before.mode, delta.after.mode));
        }
        shown.reverted = has_old_mode;
        record.hunks.push(shown);
    }
    for hunk in hunk::split(old, new) {
        let mut shown = Hunk::default();
        shown.reverted = has_old_lines;
        if is_edit && aftermath.has_hunk_ids {
            let id = hunk.id(&delta.path);
            let is_gone_from =
                |now: &[u8]| now != new && merge::is_taken_back(now, &hunk::without(old, new, &[&hunk]), new);
            shown.reverted =
                has_old_lines || aftermath.hunks_taken_back.contains(&id) || now.as_deref().is_some_and(is_gone_from);
            shown.id = Some(id);
        }
        shown.lines = hunk.lines.iter().map(|line| String::from_utf8_lossy(line).into_owned()).collect();
        shown.header = hunk.header;
        record.hunks.push(shown);
    }
    record.reverted |= !record.hunks.is_empty() && record.hunks.iter().all(|hunk| hunk.reverted);
}
