//! `install` and `uninstall`.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use oops_common::{Context, Error, Exit, Result, cli::Args, digest, home, jsonl, name::Name, system::System, term};
use oops_hosts::{
    Format, Hook, Host, Moment, Version,
    settings::{self, Launch},
    shown,
};
use serde_json::{Value, json};

use super::{file::TextFile, receipt::Receipt, wired, wiring};
use crate::{platform, state::Notes};

/// A settings file, and what it was before oops came.
pub struct Target {
    pub path: PathBuf,
    pub file: TextFile,
    pub settings: Value,
    pub original: Option<String>,
    pub receipts: Notes,
    pub receipt: String,
}

impl Target {
    /// `strict` refuses a file that the host would not read. Our hooks can still be taken out of one.
    pub fn open(args: &Args, host: Host, strict: bool) -> Result<Target> {
        let path = match args.dir() {
            _ if !args.has("--project") => host.user_file()?,
            Ok(dir) if !dir.is_dir() => return Err(Error::new(format!("{} is not a directory", dir.display()))),
            dir => host.project_file(&wiring::project_root(&dir?)),
        };
        Target::at(path, host, strict)
    }

    pub fn at(path: PathBuf, host: Host, strict: bool) -> Result<Target> {
        let refuse = |error| Error::new(format!("{} was left alone: {error}. Mend it and try again.", shown(&path)));
        let file = TextFile::read(&path).map_err(refuse)?;
        let lenient = |error| {
            file.text.clone().filter(|_| !strict).and_then(|text| settings::parse_leniently(&text).ok()).ok_or(error)
        };
        let settings = wiring::load(host, &file).or_else(lenient).map_err(refuse)?;
        let (receipts, receipt) = (Notes::on("installs"), digest::short(file.real.as_os_str().as_encoded_bytes()));
        let original = match &file.text {
            _ if matches!(host.format(), Format::Script(..)) => None,
            Some(text) if !settings::wired(&settings).is_empty() => {
                let bare = settings::without_hooks(text).map_err(refuse)?;
                receipts.get::<Receipt>(&receipt).unwrap_or_default().restore(bare)
            }
            text => text.clone(),
        };
        Ok(Target { path, file, settings, original, receipts, receipt })
    }

    pub fn report(&self, args: &Args, mut record: Value, text: &str) -> Result<Exit> {
        record["settings"] = json!(Name::from(self.path.as_path()));
        if args.text() {
            term::print(text.lines().map(|line| term::wrap(line, "", 79)).collect::<String>())?;
        } else {
            jsonl::print(&record)?;
        }
        Ok(Exit::Done)
    }
}

/// Of several hosts, only the first is told what oops saves.
pub fn install(args: &Args, host: Host, is_first: bool) -> Result<Exit> {
    let old = wiring::old_version(host);
    let hooks = choose(args, host, old)?;
    let store = home::state_dir()?;
    // A store that cannot be written fails the install, which would otherwise promise what it cannot give.
    let _lock = Notes::on("installs").lock().context(|| "oops would have nowhere to keep snapshots (set OOPS_DIR)")?;
    let target = Target::open(args, host, true)?;

    let launch = Launch {
        program: own_path()?,
        system: System::HERE,
        is_current: old.is_none(),
        is_for_project: args.has("--project"),
    };
    let text = settings::with_hooks(target.original.as_deref().unwrap_or_default(), host, &hooks, &launch)?;
    let is_all_ours = matches!(host.format(), Format::Script(..));
    let is_outdated = is_all_ours && target.file.text.as_ref() != Some(&text);
    let changed = is_outdated || settings::parse(host, &text)? != target.settings;
    let mut warnings = Vec::new();
    if let Some(skill) = host.skill() {
        let is_wanted = old.is_some() || hooks.iter().any(|hook| hook.moment == Moment::Slash);
        warnings.extend(
            set_skill(&target.path, is_wanted.then_some(skill))
                .err()
                .map(|error| format!("/oops is not set up: {error}.")),
        );
    }
    if changed && !is_all_ours {
        target
            .receipts
            .set(&target.receipt, &Receipt::new(target.original.as_deref(), &settings::without_hooks(&text)?))?;
    }
    target.file.replace(if changed { Some(&text) } else { target.file.text.as_deref() })?;

    wired::note_wired(host);
    warnings.extend(caveats(host, &target.settings, old));
    let project = args.dir().map(|dir| wiring::project_root(&dir)).unwrap_or_default();
    for block in host.switches(&wiring::read(host, &project)) {
        warnings.push(format!("Nothing is saved yet: {}. {}", block.cause, block.fix));
    }
    let has = |moment| hooks.iter().any(|hook| hook.moment == moment);
    let events: Vec<&str> = hooks.iter().map(|hook| hook.event).collect();
    let when = match (has(Moment::Prompt), has(Moment::Before)) {
        (true, true) => "at each prompt and before each call that can write".into(),
        _ => format!("at {} only", events.join(", ")),
    };
    let mut summary = format!(
        "oops is {} into {}, in {}.\n",
        if changed { "now wired" } else { "already wired" },
        host.title(),
        shown(&target.path),
    );
    if is_first {
        summary += &format!(
            "It saves your project {when}: source files, ignored data such as a local database, and git's history. \
             A secret such as .env is saved only when a call names or changes it.\n\
             Snapshots stay on this machine, in {}.\n\
             When something goes wrong, run `oops`{}.\n",
            shown(&store),
            if has(Moment::Slash) { " or type /oops" } else { "" },
        );
    }
    summary.extend(warnings.iter().map(|warning| format!("\n{warning}")));
    let mut others = Vec::new();
    if !args.has("--agent") {
        others = wiring::found();
        others.retain(|other| *other != host && !wiring::read(*other, &project).is_wired());
    }
    if !others.is_empty() {
        let titles: Vec<&str> = others.iter().map(|other| other.title()).collect();
        let place = if args.has("--project") { " --project" } else { "" };
        summary += &format!(
            "\nThis machine also has {}. To protect all its agents: `oops install --agent all{place}`.",
            titles.join(", ")
        );
    }
    let others: Vec<&str> = others.iter().map(|other| other.name()).collect();
    let record = json!({
        "type": "install", "agent": host.name(), "changed": changed, "events": events, "warnings": warnings, "others": others
    });
    target.report(args, record, &summary)
}

/// The hooks to wire: those asked for, or else all that the client knows.
fn choose(args: &Args, host: Host, old: Option<Version>) -> Result<Vec<Hook>> {
    // One event that an older client does not know turns off all the hooks in its settings.
    let known = host.hooks().iter().copied().filter(|hook| old.is_none_or(|version| hook.since <= version));
    let Some(list) = args.string("--events") else { return Ok(known.collect()) };
    let (known, asked): (Vec<Hook>, Vec<&str>) = (known.collect(), list.split(',').map(str::trim).collect());
    if let Some(wrong) = asked.iter().find(|name| !known.iter().any(|hook| hook.event.eq_ignore_ascii_case(name))) {
        let names = known.iter().map(|hook| hook.event).collect::<Vec<_>>().join(", ");
        return Err(Error::usage(format!(
            "`{wrong}` is not an event that oops uses in this {}; choose from {names}",
            host.title()
        )));
    }
    Ok(known.into_iter().filter(|hook| asked.iter().any(|name| hook.event.eq_ignore_ascii_case(name))).collect())
}

fn caveats(host: Host, settings: &Value, old: Option<Version>) -> Vec<String> {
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

pub fn skill_path(settings: &Path) -> PathBuf {
    settings.with_file_name("skills").join("oops").join("SKILL.md")
}

/// Adds or removes the skill beside a settings file. One that the user wrote is left alone.
pub fn set_skill(settings: &Path, skill: Option<&str>) -> Result<()> {
    let path = skill_path(settings);
    match TextFile::read(&path) {
        Ok(file) if file.text.as_ref().is_none_or(|text| text.contains("The oops hook answers this command")) => {
            file.replace(skill)?;
            path.ancestors().skip(1).take(2).for_each(|dir| drop(fs::remove_dir(dir)));
            Ok(())
        }
        _ if skill.is_some() => {
            Err(Error::new(format!("{} is not oops's own; remove it and install again", shown(&path))))
        }
        _ => Ok(()),
    }
}
