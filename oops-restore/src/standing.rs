//! What a revert leaves of its rows' effects. The report names it, so that "Done" never claims too much.

use std::collections::HashSet;

use oops_common::{name::Name, term};
use oops_store::{database, effect::Kind};
use serde::Serialize;

use crate::{draft::Draft, plan::Weight, request::RestoreRequest};

/// What it takes to have something back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    /// `--git`
    Git,
    /// `--ignored`
    Data,
    /// `--ignored`, for data that a running program writes as well.
    Live,
    /// `--ignored`, for new data. Nothing old is lost while it stays.
    New,
    /// Nothing helps.
    Lost,
}

/// One thing that still stands.
#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    pub kind: Remedy,
    /// A path, or for git some words.
    pub what: String,
}

pub fn of(draft: &Draft) -> Vec<Standing> {
    let mut all = Vec::new();
    let mut add = |kind, what: String| all.push(Standing { kind, what });
    for line in draft.git.left().flat_map(|plan| &plan.lines) {
        add(Remedy::Git, line.standing.clone());
    }
    for git_dir in &draft.git.unfinished {
        add(Remedy::Git, format!("what it did in {git_dir}"));
    }
    for (path, _) in draft.plan.kept_as(Weight::Data) {
        add(Remedy::Data, path.to_string());
    }
    let incidental_data = &draft.plan.incidental_data;
    let mut named = HashSet::new();
    for (path, kind) in incidental_data {
        // A new directory stands for all that is in it.
        if oops_store::key::split(path).is_none_or(|(dir, _)| !incidental_data.contains_key(dir)) {
            let remedy = match kind {
                Kind::Live => Remedy::Live,
                Kind::Data => Remedy::Data,
                _ => Remedy::New,
            };
            let database = database::unit_of(path);
            if named.insert(database) {
                add(remedy, Name::from(database).to_string());
            }
        }
    }
    for path in &draft.plan.lost {
        add(Remedy::Lost, path.to_string());
    }
    all
}

fn some_of(all: &[Standing], kind: Remedy, most: usize) -> Option<String> {
    let mut things = all.iter().filter(|one| one.kind == kind).map(|one| &one.what).peekable();
    things.peek().is_some().then(|| term::some_of(things, most))
}

/// The command that takes a draft's rows back, with some more words.
pub fn command(request: &RestoreRequest, draft: &Draft, more: &str) -> String {
    let ids: Vec<&str> = draft.context.subjects.iter().map(|subject| &*subject.entry.id).collect();
    format!("oops revert {}{more}{}", ids.join(" "), request.dir_flag)
}

/// What stands in git and in damaged data, and the command for it.
pub fn sentence(request: &RestoreRequest, draft: &Draft) -> Option<String> {
    let all = of(draft);
    let git = some_of(&all, Remedy::Git, 5);
    let data = some_of(&all, Remedy::Data, 3).map(|paths| format!("the change to local data ({paths})"));
    let git_flag = if draft.git.can_be_offered() { " --git" } else { "" };
    let data_flag = if data.is_some() { " --ignored" } else { "" };
    let things = [git, data].into_iter().flatten().reduce(|git, data| format!("{git}, and {data}"))?;
    let flags = [git_flag, data_flag].concat();
    if flags.is_empty() {
        return Some(format!("Still standing: {things}."));
    }
    Some(format!("Still standing: {things}. To take that back: `{}`.", command(request, draft, &flags)))
}

/// Names the live and the new local data that the revert leaves alone.
pub fn aside(draft: &Draft) -> Option<String> {
    let all = of(draft);
    let live = some_of(&all, Remedy::Live, 2).map(|paths| format!("{paths} (something else writes there too)"));
    let new = some_of(&all, Remedy::New, 2).map(|paths| format!("{paths} (new data)"));
    let things = [live, new].into_iter().flatten().reduce(|live, new| format!("{live}; {new}"))?;
    Some(format!("Left alone unless you add --ignored: {things}."))
}
