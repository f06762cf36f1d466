//! `install`: wires the hook into a host's settings, and says what that protects.

use std::{env, path::Path};

use oops_common::{Context, Error, Exit, Result, cli::Args, home, system::System};
use oops_hosts::{Format, Hook, Host, Launch, Moment, Version, settings, shown};
use serde_json::{Value, json};

use super::{
    skill,
    target::{Strictness, Target, receipts},
    wiring,
};
use crate::{history::History, platform};

/// Of several hosts, only the first has a summary of what oops saves.
pub fn install(args: &Args, host: Host, is_first: bool) -> Result<Exit> {
    let old = wiring::old_version(host);
    let hooks = choose(args, host, old)?;
    let store = home::state_dir()?;
    // A store that cannot be written fails the install, which would otherwise promise what it cannot give.
    let _lock = receipts().lock().context(|| "oops would have nowhere to keep snapshots (set OOPS_DIR)")?;
    let target = Target::open(args, host, Strictness::AsTheHost)?;

    let launch = Launch {
        program: own_path()?,
        system: System::HERE,
        is_current: old.is_none(),
        is_for_project: args.has("--project"),
    };
    let text = settings::with_hooks(target.original.as_deref().unwrap_or_default(), host, &hooks, &launch)?;
    let is_all_ours = matches!(host.format(), Format::Script { .. });
    let is_outdated = is_all_ours && target.file.text.as_ref() != Some(&text);
    let changed = is_outdated || settings::parse(host, &text)? != target.settings;
    let mut warnings = Vec::new();
    if let Some(skill) = host.skill() {
        let is_wanted = old.is_some() || has_moment(&hooks, Moment::Slash);
        if let Err(error) = skill::set(&target.path, is_wanted.then_some(skill)) {
            warnings.push(format!("/oops is not set up: {error}."));
        }
    }
    if changed && !is_all_ours {
        target.keep_receipt(&text)?;
    }
    target.file.replace(if changed { Some(&text) } else { target.file.text.as_deref() })?;
    History::of(host).note_wired();

    let project = args.dir().map(|dir| wiring::project_root(&dir)).unwrap_or_default();
    warnings.extend(caveats(host, &target.settings, old, &project));
    let others = if args.has("--agent") { Vec::new() } else { unprotected_hosts(host, &project) };

    let state = if changed { "now wired" } else { "already wired" };
    let mut summary = format!("oops is {state} into {}, in {}.\n", host.title(), shown(&target.path));
    if is_first {
        summary += &introduction(&hooks, &store);
    }
    summary.extend(warnings.iter().map(|warning| format!("\n{warning}")));
    if !others.is_empty() {
        summary += &offer_to_protect(args, &others);
    }
    let events = event_names(&hooks);
    let others: Vec<&str> = others.iter().map(|other| other.name()).collect();
    let record = json!({
        "type": "install", "agent": host.name(), "changed": changed, "events": events, "warnings": warnings, "others": others
    });
    target.report(args, record, &summary)
}

fn has_moment(hooks: &[Hook], moment: Moment) -> bool {
    hooks.iter().any(|hook| hook.moment == moment)
}

fn event_names(hooks: &[Hook]) -> Vec<&'static str> {
    hooks.iter().map(|hook| hook.event).collect()
}

/// What oops saves with these hooks, and where.
fn introduction(hooks: &[Hook], store: &Path) -> String {
    let when = if has_moment(hooks, Moment::Prompt) && has_moment(hooks, Moment::Before) {
        "at each prompt and before each step that can write".into()
    } else {
        format!("at {} only", event_names(hooks).join(", "))
    };
    format!(
        "It saves your project {when}: source files, ignored data such as a local database, and git's history. \
         A secret such as .env is saved only when a step names or changes it.\n\
         Snapshots stay on this machine, in {}.\n\
         When something goes wrong, run `oops`{}.\n",
        shown(store),
        if has_moment(hooks, Moment::Slash) { " or type /oops" } else { "" },
    )
}

/// The other agents on this machine that do not run the hook.
fn unprotected_hosts(installed: Host, project: &Path) -> Vec<Host> {
    let mut others = wiring::found();
    others.retain(|other| *other != installed && !wiring::read(*other, project).is_wired());
    others
}

fn offer_to_protect(args: &Args, others: &[Host]) -> String {
    let titles = others.iter().map(|other| other.title()).collect::<Vec<_>>().join(", ");
    let scope = if args.has("--project") { " --project" } else { "" };
    format!("\nThis machine also has {titles}. To protect all its agents: `oops install --agent all{scope}`.")
}

/// The hooks to wire: those asked for, or else all that the client knows.
fn choose(args: &Args, host: Host, old: Option<Version>) -> Result<Vec<Hook>> {
    // One event that an older client does not know turns off all the hooks in its settings.
    let known = host.hooks().iter().copied().filter(|hook| old.is_none_or(|version| hook.since <= version));
    let Some(list) = args.string("--events") else { return Ok(known.collect()) };
    let known: Vec<Hook> = known.collect();
    let asked: Vec<&str> = list.split(',').map(str::trim).collect();
    if let Some(wrong) = asked.iter().find(|name| !known.iter().any(|hook| hook.event.eq_ignore_ascii_case(name))) {
        let names = event_names(&known).join(", ");
        return Err(Error::usage(format!(
            "`{wrong}` is not an event that oops uses in this {}; choose from {names}",
            host.title()
        )));
    }
    Ok(known.into_iter().filter(|hook| asked.iter().any(|name| hook.event.eq_ignore_ascii_case(name))).collect())
}

/// What still keeps the new hooks from doing all their work.
fn caveats(host: Host, settings: &Value, old: Option<Version>, project: &Path) -> Vec<String> {
    let title = host.title();
    let mut caveats = Vec::new();
    if let Some(fault) = host.mistyped(settings) {
        caveats.push(format!("Nothing is saved yet: {title} skips that file while {fault}."));
    }
    if let Some([major, minor, patch]) = old {
        caveats.push(format!(
            "{title} {major}.{minor}.{patch} gets only the events it knows, and no /oops. \
             After an update, run `oops install` again."
        ));
    }
    caveats.extend(host.next_step().map(String::from));
    for obstacle in host.obstacles(&wiring::read(host, project)) {
        caveats.push(format!("Nothing is saved yet: {}. {}", obstacle.cause, obstacle.fix));
    }
    caveats
}

/// This program's path. A link to it on `PATH` is preferred, since that outlasts an upgrade.
fn own_path() -> Result<String> {
    let me = env::current_exe().context(|| "cannot tell where oops-hook is")?;
    let path =
        platform::find_program("oops-hook").filter(|link| home::resolve(link) == home::resolve(&me)).unwrap_or(me);
    let refuse =
        |path| Error::new(format!("settings cannot hold the path {path:?}, which is not UTF-8; move the oops tools"));
    path.into_os_string().into_string().map_err(refuse)
}
