//! A row as text, in the manner of `git log`.

use jiff::Timestamp;
use oops_common::{
    record::{Patch, Row, trigger},
    term::{self, Color, Paint, Style},
};
use oops_store::{key, patch};

use crate::{file::ShownFile, form::Form, rows::Shown};

/// All that is not a patch is indented, so `git apply` passes over it whatever it says.
const INDENT: &str = "    ";

pub fn row(shown: &Shown, form: Form) -> Vec<u8> {
    let paint = form.options.paint;
    let row = &shown.row;
    let message = if row.what == "you" {
        "Changes that no agent made".to_owned()
    } else if row.snapshot.trigger == trigger::PROMPT {
        term::one_line(&row.snapshot.message)
    } else {
        term::one_line(&row.summary)
    };
    let mut remarks = shown.remarks.clone();
    if form.patch {
        remarks.extend(shown.files.iter().filter_map(|file| remark(file, form)));
    }
    let paragraphs = [
        bold_paragraph(&message, paint),
        steps_and_commits(shown, paint),
        if form.stat { stat(&shown.files, paint) } else { String::new() },
        remarks.iter().map(|remark| wrapped(remark)).collect(),
    ];
    let mut text = heading(row, paint);
    for paragraph in paragraphs.iter().filter(|paragraph| !paragraph.is_empty()) {
        text += "\n";
        text += paragraph;
    }
    let patch = patches(&shown.files, form);
    if !patch.is_empty() {
        text += "\n";
    }
    [text.into_bytes(), patch].concat()
}

fn bold_paragraph(text: &str, paint: Paint) -> String {
    if text.is_empty() {
        return String::new();
    }
    paint.with(Style::new().bold(), wrapped(text).trim_end()) + "\n"
}

fn wrapped(text: &str) -> String {
    term::wrap(text, INDENT, term::width())
}

/// Such as `turn 3f9c2ab41d07  15:04 (5m ago)  claude`.
fn heading(row: &Row, paint: Paint) -> String {
    let snapshot = &row.snapshot;
    let now = Timestamp::now();
    let mut parts = vec![
        paint.with(Color::Yellow, format!("{} {}", term::one_line(&row.what), snapshot.id)),
        format!("{} ({})", term::clock(snapshot.time, now), term::age(snapshot.time, now)),
    ];
    if row.what != "you" {
        parts.extend(snapshot.agent.as_deref().map(term::one_line));
    }
    if snapshot.reverted {
        parts.push("[undone]".into());
    }
    parts.join("  ") + "\n"
}

fn steps_and_commits(shown: &Shown, paint: Paint) -> String {
    let mut text = String::new();
    for step in &shown.row.steps {
        let sign = if step.trigger == trigger::PRE_BASH { "$" } else { " " };
        text += &format!("{INDENT}{} {sign} {}\n", paint.with(Color::Cyan, &step.id), term::one_line(&step.message));
    }
    for commit in &shown.row.commits {
        let place = if commit.repository.is_empty() { String::new() } else { format!(" in {}", commit.repository) };
        let id = paint.with(Color::Yellow, format!("commit {:.7}", commit.id));
        text += &format!("{INDENT}{id}{place}  {}\n", term::one_line(&commit.subject));
    }
    if shown.row.effects.git && shown.row.commits.is_empty() {
        let what = if shown.in_git.is_empty() { "the index".into() } else { term::some_of(&shown.in_git, 5) };
        text += &wrapped(&format!("Changed in git: {what}"));
    }
    text
}

/// Whether a file is left out of a patch. `git apply` takes no path outside the project, so only a terminal gets those.
fn is_left_out(record: &Patch, form: Form) -> bool {
    !form.on_terminal && key::is_outside(&record.file.path())
}

/// What to say of a file that is not in the patch.
pub fn remark(file: &ShownFile, form: Form) -> Option<String> {
    let path = file.record.file.path();
    let fate = match file.record.file.status {
        'A' => "made",
        'D' => "deleted",
        _ => "changed",
    };
    let why = match &file.record.hidden {
        Some(why) => why,
        None if file.patch.is_empty() => "no patch can say so",
        None if is_left_out(&file.record, form) => "it is outside the project",
        None => return None,
    };
    Some(format!("{path} was {fate}, and is not shown: {why}."))
}

/// The patches of some files, as one.
pub fn patches(files: &[ShownFile], form: Form) -> Vec<u8> {
    let shown = files.iter().filter(|file| !is_left_out(&file.record, form));
    let patch = shown.map(|file| &file.patch[..]).collect::<Vec<_>>().concat();
    if form.on_terminal && !form.options.paint.0 { patch::for_terminal(&patch) } else { patch }
}

/// A line for each file, and their sum.
pub fn stat(files: &[ShownFile], paint: Paint) -> String {
    if files.is_empty() {
        return String::new();
    }
    let names: Vec<String> = files.iter().map(|file| file.record.file.path().to_string()).collect();
    let widest = names.iter().map(|name| term::columns(name)).max().unwrap_or(0).min(50);
    let counts = |added: u64, removed: u64| {
        format!("{} {}", paint.with(Color::Green, format!("+{added}")), paint.with(Color::Red, format!("-{removed}")))
    };
    let mut text = String::new();
    let mut all_added = 0;
    let mut all_removed = 0;
    for (ShownFile { record, .. }, name) in files.iter().zip(names) {
        let lines = match record.file.added.zip(record.file.removed) {
            Some((added, removed)) => {
                all_added += u64::from(added);
                all_removed += u64::from(removed);
                counts(added.into(), removed.into())
            }
            None => record.hidden.as_ref().map(|why| format!("({why})")).unwrap_or_default(),
        };
        let gap = " ".repeat(widest.saturating_sub(term::columns(&name)));
        text += format!("{INDENT}{} {name}{gap}  {lines}", record.file.status).trim_end();
        text += "\n";
    }
    text + &format!("{INDENT}{}, {}\n", term::count(files.len(), "file"), counts(all_added, all_removed))
}
