//! The preview, which is what someone in a panic reads.

use jiff::{Timestamp, tz::TimeZone};
use oops_common::{
    name::Name,
    record::{Change, Op},
    term::{self, Color, Style},
};
use oops_store::{key, log::Purpose, timeline::Role};

use crate::{
    context::Subject,
    draft::Draft,
    git::{self, RepositoryPlan},
    packages,
    page::{GROUP, Item, Page},
    plan::{Plan, Weight},
    request::RestoreRequest,
    share::Share,
    standing,
};

/// When a plan is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Questions follow.
    Asking,
    /// Nothing has been done, and nothing is asked.
    Before,
    /// It has been carried out.
    After,
}

impl Moment {
    fn tense(self, future: &'static str, past: &'static str) -> &'static str {
        if self == Moment::After { past } else { future }
    }
}

fn when(time: Timestamp) -> String {
    let now = Timestamp::now();
    let format = if now.duration_since(time).as_hours() < 12 { "%H:%M" } else { "%Y-%m-%d %H:%M" };
    format!("{}, {}", time.to_zoned_datetime(TimeZone::system()).strftime(format), term::age(time, now))
}

pub fn heading(page: &mut Page, shares: &[Share]) {
    let Share { request, draft } = shares[0];
    let subjects = &draft.context.subjects;
    let title = match &subjects[..] {
        [Subject { role, entry, noun, .. }] => {
            let verb = match role {
                Role::Gap if request.revert => "Take back what changed after the snapshot".into(),
                _ if request.revert && !request.options.hunks.is_empty() => format!("Take back part of the {noun}"),
                _ if request.revert => format!("Take back the {noun}"),
                Role::Gap => "Go back to the snapshot".into(),
                Role::Import => "Restore from the snapshot".into(),
                _ => format!("Go back to before the {noun}"),
            };
            format!("{verb} {} ({})", entry.id, when(entry.time))
        }
        _ => format!("Take back {} turns and steps", subjects.len()),
    };
    page.paragraph(Style::new().bold(), &title);
    for subject in subjects.iter().filter(|subject| !subject.quote.is_empty()).take(GROUP) {
        let time = if subjects.len() > 1 { format!("{}: ", when(subject.entry.time)) } else { String::new() };
        page.line(&format!("  {time}{}", subject.quote));
    }
    if request.dir != request.store.root && shares.len() == 1 {
        page.text += &format!("in {}\n", Name::from(request.store.root.as_path()));
    }
}

/// The command during which a path changed, if that did not name it.
fn during(draft: &Draft, path: &Name) -> Option<String> {
    draft.context.unnamed.get(path).map(|command| format!("during `{}`", term::cut(&term::one_line(command), 36)))
}

/// The groups of paths that change. Deletions come last, nearest to the question. `mark` gives a remark on a path.
pub fn changed_paths(page: &mut Page, plan: &Plan, moment: Moment, mark: &dyn Fn(&Name) -> Option<String>) {
    let mut changes = plan.changes();
    changes.retain(|change| !page.failed.contains(&change.path()));
    let items = |ops: &[Op]| -> Vec<Item> {
        let item = |change: &Change| {
            let merged = match change.op {
                Op::Merge if change.conflict => Some("with conflict markers".to_owned()),
                Op::Merge if plan.in_part.contains(&change.path()) => Some("only the chosen hunks".to_owned()),
                Op::Merge => Some("merged: later edits stay".to_owned()),
                _ => None,
            };
            let remarks: Vec<String> = merged.into_iter().chain(mark(&change.path())).collect();
            Item::new(change.path(), remarks.join("; "))
        };
        changes.iter().filter(|change| ops.contains(&change.op) && change.reason.is_none()).map(item).collect()
    };
    let moved: Vec<Item> =
        plan.moves.iter().map(|(path, back)| Item::new(path, format!("from {}", back.from))).collect();
    page.group(Color::Green.normal(), moment.tense("Will move back", "Moved back"), &moved);
    page.group(Color::Green.normal(), moment.tense("Will bring back", "Brought back"), &items(&[Op::Create]));
    page.group(
        Color::Yellow.normal(),
        moment.tense("Will overwrite", "Overwritten"),
        &items(&[Op::Overwrite, Op::Merge]),
    );
    page.group(Color::Red.normal(), moment.tense("Will delete", "Deleted"), &items(&[Op::Delete]));
}

/// The groups of paths that stay, or fall short.
pub fn kept_paths(page: &mut Page, plan: &Plan, moment: Moment) {
    let items = |weights: &[Weight]| -> Vec<Item> {
        weights.iter().flat_map(|weight| plan.kept_as(*weight)).map(|(path, why)| Item::new(path, why)).collect()
    };
    let older: Vec<Item> = plan.older.iter().map(|(path, why)| Item::new(path, why)).collect();
    page.group(Color::Yellow.normal(), "Not quite as it was", &older);
    page.group(Style::new(), moment.tense("Will leave as it is", "Left as it is"), &items(&[Weight::Remark]));
    let short = items(&[Weight::Retry, Weight::Shortfall]);
    page.group(Color::Red.normal(), moment.tense("Cannot take back", "NOT taken back"), &short);
    page.group(Color::Purple.normal(), "In conflict", &items(&[Weight::Conflict]));
}

/// Every ref that moves is shown, however many there are.
fn git_group<'a>(page: &mut Page, title: &str, plans: impl Iterator<Item = &'a RepositoryPlan>) {
    let item = |line: &git::Line| Item { details: line.commits.clone(), ..Item::new(&line.label, &line.fate) };
    let items: Vec<Item> = plans.flat_map(|plan| &plan.lines).map(item).collect();
    page.group_of_at_most(usize::MAX, Color::Cyan.normal(), title, &items);
}

/// What a flag or an answer would take back too.
fn offers(page: &mut Page, request: &RestoreRequest, draft: &Draft, moment: Moment) {
    let condition =
        |flag: &str| if moment == Moment::Asking { "if you say so".into() } else { format!("if you add {flag}") };
    if draft.git.can_be_offered() {
        git_group(page, &format!("In git, {}", condition("--git")), draft.git.left());
    } else if !draft.options.scope.git {
        git_group(page, "In git, and staying so", draft.git.left());
    }
    let item = |(path, why): (&Name, &str)| {
        Item::new(path, during(draft, path).map_or(why.to_owned(), |during| format!("{why}, {during}")))
    };
    let condition = if request.revert { condition("--ignored") } else { "if you add --ignored".into() };
    let items: Vec<Item> = draft.plan.kept_as(Weight::Data).map(item).collect();
    page.group(Color::Cyan.normal(), &format!("Local data, {condition}"), &items);
}

/// All that there is to say about a plan, but for how it ended.
pub fn preview(page: &mut Page, shares: &[Share], moment: Moment) {
    heading(page, shares);
    for Share { request, draft } in shares {
        if shares.len() == 1 {
            one_project(page, request, draft, moment);
        } else {
            let title = format!("In {}", Name::from(request.store.root.as_path()));
            page.section(&title, |page| one_project(page, request, draft, moment));
        }
    }
}

fn one_project(page: &mut Page, request: &RestoreRequest, draft: &Draft, moment: Moment) {
    changed_paths(page, &draft.plan, moment, &|path| during(draft, path));
    git_group(page, moment.tense("Will put back in git", "Put back in git"), draft.git.chosen());
    let mended: Vec<Item> = draft.git.mended.iter().map(|dir| Item::new(dir, "")).collect();
    page.group(Color::Green.normal(), moment.tense("Will fill again", "Filled again"), &mended);
    if moment != Moment::After || !request.revert {
        offers(page, request, draft, moment);
    }
    kept_paths(page, &draft.plan, moment);
    warnings(page, draft, moment);
    if draft.is_blocked() {
        ways_out(page, request, draft);
    }
}

fn warnings(page: &mut Page, draft: &Draft, moment: Moment) {
    let context = &draft.context;
    let mut warnings = Vec::new();
    let may_be_own = |path: &Name| draft.plan.actions.get(path).is_some_and(|action| action.have.blob().is_some());
    if context.unsure {
        warnings.push("oops cannot tell who changed what here, so this may include your own edits.".into());
    } else if moment != Moment::After && context.unnamed.keys().any(may_be_own) {
        warnings.push("What changed during a command may be yours: --except PATH leaves it out.".into());
    }
    if draft.git.has_pushed() && (moment != Moment::After || draft.git.changes_anything()) {
        warnings.push("What has been pushed stays on the remote.".into());
    }
    warnings.extend(context.drift_warning.clone());
    if !draft.git.missing.is_empty() {
        let missing = term::some_of(&draft.git.missing, 1);
        let id = &context.subjects[0].entry.id;
        warnings.push(format!("The repository no longer has {missing}, which oops saved: see `oops to {id} --git`."));
    }
    if moment != Moment::After {
        warnings.extend(standing::aside(draft));
    }
    warnings.extend(draft.passed.iter().cloned());
    if let Some((first, rest)) = warnings.split_first() {
        page.paragraph(Color::Yellow, first);
        for warning in rest {
            page.continue_paragraph(Color::Yellow, warning);
        }
    }
}

/// The commands that get past a conflict.
fn ways_out(page: &mut Page, request: &RestoreRequest, draft: &Draft) {
    let obstacles = &draft.context.obstacles;
    let cause = match obstacles.len() {
        0 => "the conflict".into(),
        _ => format!("a conflict with {}", term::some_of(obstacles.iter().rev().map(|obstacle| &obstacle.name), 2)),
    };
    page.paragraph(Style::new().bold(), &format!("Nothing has been changed, because of {cause}. The ways out:"));
    if !obstacles.is_empty() {
        let ids: String = obstacles.iter().map(|obstacle| format!(" {}", obstacle.id)).collect();
        let git = if draft.options.scope.git { " --git" } else { "" };
        let data = if draft.options.scope.data { " --ignored" } else { "" };
        let purpose = if obstacles.len() == 1 { "to take back both" } else { "to take back all of them" };
        page.way_out(&standing::command(request, draft, &format!("{ids}{git}{data}")), purpose);
    }
    page.way_out("add --on-conflict skip", "to take back what has no conflict");
    let id = draft.context.subjects.last().map_or("ID", |subject| &subject.entry.id);
    let is_git = |path: &Name| draft.git.repositories.iter().any(|plan| plan.reversal.effect.dirs.own == *path);
    match draft.plan.kept_as(Weight::Conflict).find(|(path, _)| !is_git(path)) {
        Some((path, _)) => {
            let path = key::to_path(path, &request.store.root);
            let base = if request.dir_flag.is_empty() { &request.dir } else { &request.store.root };
            let path = term::quote(&Name::from(path.strip_prefix(base).unwrap_or(&path)));
            page.way_out("add --on-conflict markers", "to have both versions in the text");
            page.way_out(&format!("oops to {id}{} -- {path}", request.dir_flag), "to have that file as it was before");
        }
        None => {
            page.way_out(&format!("oops to {id} --git{}", request.dir_flag), "to go back, and lose all that came since")
        }
    }
}

/// The command that takes a restore back.
pub fn way_back(request: &RestoreRequest, draft: &Draft) -> String {
    format!("oops {}{}", if draft.restore.purpose == Purpose::Revert { "redo" } else { "undo" }, request.dir_flag)
}

/// The promise under which the user says yes.
pub fn safety_net(page: &mut Page, shares: &[Share]) {
    let Share { request, draft } = shares[0];
    if let Some(advice) = shares.iter().find_map(|Share { draft, .. }| packages::install_again(&draft.plan)) {
        page.paragraph(Color::Yellow, &advice);
    }
    let promise = format!("All that this replaces is saved first, and `{}` takes it back.", way_back(request, draft));
    page.paragraph(Style::new(), &promise);
}
