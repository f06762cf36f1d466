//! A reversal in the words that people use: branches, commit subjects, staged edits.

use oops_common::{name::Name, term};
use oops_store::{
    effect::{Move, Restaging, Reversal},
    git::{Commit, Commits, Exposure, Item, MOST_COMMITS, Staged, Target, Value},
};

/// So many commits are listed for one ref.
const COMMITS: usize = 5;

/// So many of the index's changed paths are compared with a commit.
const COMPARED_PATHS: usize = 200;

/// One thing that is put back in git.
#[derive(Clone, Debug, Default)]
pub struct Line {
    /// Such as `branch main`.
    pub label: String,
    /// What becomes of it.
    pub fate: String,
    /// The commits that it loses or gets back, a line each.
    pub commits: Vec<String>,
    /// What stands while it is not put back, such as `2 commits on main`.
    pub standing: String,
    pub has_pushed: bool,
}

pub fn short_id(id: &str) -> String {
    term::one_line(id).chars().take(7).collect()
}

pub fn short_name(name: &[u8]) -> String {
    let short =
        ["refs/heads/", "refs/tags/", "refs/remotes/"].iter().find_map(|start| name.strip_prefix(start.as_bytes()));
    term::escape(short.unwrap_or(name))
}

fn label(item: &Item) -> String {
    let name = short_name(item.name());
    match item {
        Item::Ref(full) if full.starts_with(b"refs/heads/") => format!("branch {name}"),
        Item::Ref(full) if full.starts_with(b"refs/tags/") => format!("tag {name}"),
        _ => name,
    }
}

/// How to name a branch or a stash that is gone.
pub fn missed(item: &Item) -> Option<String> {
    match item {
        Item::Ref(name) if name.starts_with(b"refs/heads/") => Some(format!("the {}", label(item))),
        Item::Stash(_) => Some("a stash".into()),
        _ => None,
    }
}

/// What is in the way of a reversal.
pub fn conflict(reversal: &Reversal) -> String {
    let elsewhere = &reversal.now.checked_out_elsewhere;
    let mut reasons: Vec<String> = Vec::new();
    for item in &reversal.conflicts {
        reasons.push(match item {
            Item::Ref(name) if elsewhere.contains(name) => {
                format!("{} is checked out in another worktree", label(item))
            }
            Item::Head if reversal.now.operation.is_some() && reversal.effect.after().operation.is_none() => {
                format!("a {} has been begun since", reversal.now.operation.unwrap_or_default())
            }
            _ if item.is_operation() => "the operation that was in progress has gone on since".into(),
            _ => format!("{} has moved since", label(item)),
        });
    }
    if reversal.index_conflict {
        reasons.push("the same files have been staged again since".into());
    }
    reasons.dedup();
    term::some_of(reasons, 3)
}

/// A line for each thing that a reversal puts back, or one line that names its conflict.
pub fn lines(reversal: &Reversal, commits: &Commits) -> Vec<Line> {
    let mut lines = Vec::new();
    if reversal.has_conflict() {
        let standing = format!("what it did in git ({})", conflict(reversal));
        return vec![Line { label: "in conflict".into(), fate: conflict(reversal), standing, ..Line::default() }];
    }
    for one in reversal.moves.iter().filter(|one| !one.item.is_operation() && !one.item.is_remote()) {
        lines.push(match &one.item {
            Item::Ref(_) => ref_line(reversal, one, commits),
            Item::Head => head_line(one),
            Item::Stash(_) => stash_line(one),
            _ => plain(
                &label(&one.item),
                if one.to.is_some() { "as it was" } else { "removed again" },
                format!("the change to git's {}", label(&one.item)),
            ),
        });
    }
    if reversal.moves.iter().any(|one| one.item.is_remote()) {
        lines.push(plain("remote branches", "as they were", "the loss of remote branches".into()));
    }
    if reversal.moves.iter().any(|one| one.item.is_operation()) {
        lines.push(match (reversal.now.operation, reversal.operation_afterwards()) {
            (Some(now), None) => plain(now, "called off", format!("a {now} in progress")),
            (_, then) => {
                let then = then.unwrap_or_default();
                plain(then, "in progress again, where it was", format!("what it did to a {then} in progress"))
            }
        });
    }
    if let Some(restaging) = &reversal.restaging {
        let paths = staged_paths(reversal, restaging, commits);
        if !paths.is_empty() || lines.is_empty() {
            let paths =
                term::some_of(if paths.is_empty() { restaging.from.differing(&restaging.to) } else { paths }, 3);
            lines.push(plain("staged edits", &format!("as they were: {paths}"), format!("what is staged for {paths}")));
        }
    }
    for path in reversal.lost.keys() {
        lines.push(plain(&path.to_string(), "brought back", format!("the loss of {path}")));
    }
    let work_tree = &reversal.effect.dirs.work_tree;
    if !work_tree.is_empty() {
        for line in &mut lines {
            line.label += &format!(" in {work_tree}");
            line.standing += &format!(" in {work_tree}");
        }
    }
    lines
}

fn plain(label: &str, fate: &str, standing: String) -> Line {
    Line { label: label.into(), fate: fate.into(), standing, ..Line::default() }
}

fn head_line(one: &Move) -> Line {
    let place = |value: &Option<Value>| match value {
        Some(Value::Target(Target::Ref(name))) => short_name(name),
        value => value.as_ref().map_or("nowhere".into(), |value| short_id(&value.text())),
    };
    let fate = format!("from {} back to {}", place(&one.from), place(&one.to));
    plain("checkout", &fate, format!("the switch to {}", place(&one.from)))
}

fn stash_line(one: &Move) -> Line {
    let message = |value: &Value| match value {
        Value::Stash(entry) => term::cut(&entry.message.to_string(), 40),
        _ => String::new(),
    };
    match (&one.from, &one.to) {
        (_, Some(entry)) => {
            plain("stash", &format!("\"{}\" brought back", message(entry)), "the loss of a stash".into())
        }
        (entry, None) => {
            let fate = format!("\"{}\" removed again", entry.as_ref().map(message).unwrap_or_default());
            plain("stash", &fate, "a new stash".into())
        }
    }
}

/// Where every branch and tag points once a reversal is done.
fn tips_afterwards(reversal: &Reversal) -> Vec<String> {
    let is_moved = |item: &Item| reversal.moves.iter().any(|one| one.item == *item);
    let staying = reversal.now.items.iter().filter(|(item, _)| item.is_branch_or_tag() && !is_moved(item));
    let moved = reversal.moves.iter().filter(|one| one.item.is_branch_or_tag()).filter_map(|one| one.to.as_ref());
    staying.map(|(_, value)| value).chain(moved).map(Value::text).collect()
}

fn count(commits: &[Commit]) -> String {
    if commits.len() == MOST_COMMITS {
        format!("{} or more commits", commits.len())
    } else {
        term::count(commits.len(), "commit")
    }
}

fn ref_line(reversal: &Reversal, one: &Move, commits: &Commits) -> Line {
    let label = label(&one.item);
    let name = short_name(one.item.name());
    let from = one.from.as_ref().map(Value::text);
    let to = one.to.as_ref().map(Value::text);
    let at = |id: &str| match commits.subject(id) {
        Some(subject) => format!("\"{}\" ({})", term::cut(&subject, 30), short_id(id)),
        None => short_id(id),
    };
    let leaving = match (&from, &to) {
        (Some(from), Some(to)) => commits.only_in(from, std::slice::from_ref(to)),
        (Some(from), None) => commits.only_in(from, &tips_afterwards(reversal)),
        (None, _) => Vec::new(),
    };
    let has_pushed = leaving.iter().any(|commit| commit.exposure == Exposure::Pushed);
    let pushed = if has_pushed { ", pushed" } else { "" };
    let (fate, standing) = match (&from, &to, &leaving[..]) {
        (None, to, _) => {
            (format!("brought back at {}", at(to.as_deref().unwrap_or_default())), format!("the loss of {label}"))
        }
        (_, None, []) => ("removed again".into(), format!("the new {label}")),
        (_, None, _) => (
            format!("removed again, with {}:", count(&leaving)),
            format!("the new {label} ({}{pushed})", count(&leaving)),
        ),
        (_, Some(to), []) => (format!("back to {}", at(to)), format!("the move of {label}")),
        (_, Some(to), [only]) => {
            let standing = format!("the commit \"{}\" (on {name}{pushed})", term::cut(&only.subject, 40));
            (format!("back to {}, without:", at(to)), standing)
        }
        (_, Some(to), _) => {
            (format!("back to {}, without:", at(to)), format!("{} (on {name}{pushed})", count(&leaving)))
        }
    };
    let listed = term::first_lines(leaving.iter().map(commit_line), COMMITS);
    Line { label, fate, commits: listed, standing, has_pushed }
}

fn commit_line(commit: &Commit) -> String {
    let exposure = match commit.exposure {
        Exposure::Local => "",
        Exposure::Fetched => "(from the remote) ",
        Exposure::Pushed => "(pushed) ",
    };
    format!("{} {exposure}{}", short_id(&commit.id), commit.subject)
}

/// The changed paths of the index that have staged edits, now or afterwards. The others only follow a commit.
fn staged_paths<'a>(reversal: &Reversal, restaging: &'a Restaging, commits: &Commits) -> Vec<&'a Name> {
    let now = reversal.now.commit.as_deref();
    let moves_commit = reversal
        .moves
        .iter()
        .any(|one| one.item == Item::Head || reversal.now.branch().is_some_and(|name| one.item.name() == &name[..]));
    let paths = restaging.from.differing(&restaging.to);
    if !moves_commit {
        return paths;
    }
    let afterwards = reversal.effect.before().commit.as_deref().filter(|commit| commits.subject(commit).is_some());
    let has_edit = |staged: &Staged, commit: Option<&str>, path: &Name| {
        let committed = |commit| commits.object_at(commit, path);
        commit.is_some_and(|commit| !staged.at(path).iter().map(|version| version.id).eq(committed(commit)))
    };
    let is_edited = |path: &&Name| has_edit(&restaging.from, now, path) || has_edit(&restaging.to, afterwards, path);
    paths.into_iter().take(COMPARED_PATHS).filter(is_edited).collect()
}
