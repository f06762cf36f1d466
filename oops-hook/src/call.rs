//! What a tool call may do, and how the timeline shows it.

use std::path::Path;

use oops_common::{digest, mask, secret};
use oops_hosts::{Action, Call};
use oops_shell::{Class, Mentions, Place, Verdict};

/// The ID that the events before and after a call share.
pub fn id(call: &Call) -> String {
    call.id.clone().unwrap_or_else(|| digest::short(format!("{} {:?}", call.tool, call.action).as_bytes()))
}

/// What a call may do, and the texts in which it may mention other files.
pub fn judge(call: &Call, place: &Place) -> (Verdict, Mentions) {
    let mut verdict = Verdict { class: Class::Write, ..Verdict::default() };
    match &call.action {
        Action::Read => verdict.class = Class::Read,
        Action::Unreadable(_) => verdict = Verdict::unreadable(),
        Action::Shell { command, dialect, dir: None } => return oops_shell::read(command, *dialect, place),
        Action::Shell { command, dialect, dir: Some(dir) } => {
            let place = place.enter(dir);
            let (verdict, mut mentions) = oops_shell::read(command, *dialect, &place);
            mentions.enter(place.cwd());
            return (verdict, mentions);
        }
        Action::RemoveWorktree => {
            verdict.at_least(Class::Risky);
            verdict.name(place.project().into(), place);
        }
        Action::Edit(files) => {
            for file in files {
                verdict.at_least(if file.is_removed { Class::Risky } else { Class::Write });
                verdict.name(place.locate(&file.path), place);
            }
        }
        Action::Other(paths) => verdict = judge_by_name(call, paths, place),
    }
    let mut mentions = Mentions::default();
    call.texts.iter().for_each(|text| mentions.add(text, place.cwd()));
    (verdict, mentions)
}

/// Judges a tool that oops does not know by the verbs in its name, as in `delete_file`.
fn judge_by_name(call: &Call, paths: &[String], place: &Place) -> Verdict {
    let destroys = call.is_named_with("delete remove move rename drop truncate reset");
    let writes = destroys || call.is_named_with("write edit replace create update");
    let class = if destroys && !paths.is_empty() { Class::Risky } else { Class::Write };
    let mut verdict = Verdict { class, ..Verdict::default() };
    // A path that is named is saved, even a secret. That is too much for a tool that seems only to look.
    if call.is_named_with("read get list search find") && !writes {
        return verdict;
    }
    for path in paths.iter().map(|path| place.locate(path)) {
        if destroys || !path.is_dir() {
            verdict.name(path, place);
        }
    }
    verdict
}

/// How the timeline shows a call.
pub fn message(call: &Call, verdict: &Verdict, place: &Place) -> String {
    if let Action::Shell { command, .. } = &call.action {
        return mask::command(command, verdict.paths.iter().any(|path| secret::may_be_file(&path.to_string_lossy())));
    }
    let short = |path: &Path| path.strip_prefix(place.cwd()).unwrap_or(path).to_string_lossy().into_owned();
    let words = [call.tool.clone()].into_iter().chain(verdict.paths.iter().take(20).map(|path| short(path)));
    mask::mask(&words.collect::<Vec<_>>().join(" "))
}
