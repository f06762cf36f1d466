//! PowerShell's cmdlets, and the commands of cmd that it has aliases for.

use std::mem;

use super::{files, invocation::Invocation};
use crate::{
    arg::{Arg, joined},
    class::Class::{Risky, Write},
    naming::FileAction::{Create, Modify, Remove},
    options::listed,
    shell::Shell,
    syntax::Grammar,
};

/// `pwsh -Command TEXT` and `cmd /c TEXT`.
pub fn shell(shell: &mut Shell, call: &Invocation) {
    shell.verdict.at_least(Write);
    let introduces = |arg: &Arg| listed("-c -command /c //c /k", &arg.text.to_lowercase());
    let text = match call.args.iter().position(introduces) {
        Some(at) => &call.args[at + 1..],
        None => &call.args[call.args.iter().take_while(|arg| arg.text.starts_with('-')).count()..],
    };
    shell.subshell(|shell| shell.source(&joined(text), Grammar::PowerShell));
}

/// Judges a cmdlet, and says whether it was one.
pub fn cmdlet(shell: &mut Shell, call: &Invocation) -> bool {
    const READERS: &str = "get-content gc type get-location test-path resolve-path select-string sls select-object \
        measure-object sort-object format-list format-table out-string out-null write-output write-host get-date \
        get-process get-command get-filehash";
    let name = call.name.to_lowercase();
    let mut read = || Parameters::read(shell, call);
    match &*name {
        _ if listed(READERS, &name) => {}
        "get-childitem" | "gci" | "dir" | "ls" | "get-item" | "gi" => {
            let Parameters { mut paths, .. } = read();
            if paths.is_empty() {
                paths.push(Arg::known("."));
            }
            shell.stream = paths.iter().map(Arg::inside).collect();
        }
        "where-object" | "where" => shell.stream.clone_from(&call.input),
        "set-location" | "sl" | "cd" | "chdir" | "push-location" => {
            let dir = read().paths.pop().unwrap_or_default();
            shell.change_dir(&dir);
        }
        "remove-item" | "ri" | "rm" | "del" | "erase" | "rd" | "rmdir" => {
            let Parameters { paths, positions, .. } = read();
            shell.changes_all(Risky, Remove, &or_input([paths, positions].concat(), call));
        }
        "set-content" | "sc" | "clear-content" | "clc" | "out-file" | "tee-object" | "export-csv" => {
            let Parameters { paths, appends, .. } = read();
            shell.changes_all(if appends { Write } else { Risky }, Modify, &or_input(paths, call));
        }
        "add-content" | "ac" => {
            let paths = read().paths;
            shell.changes_all(Write, Modify, &or_input(paths, call));
        }
        "new-item" | "ni" => {
            let Parameters { paths, force, .. } = read();
            shell.changes_all(if force { Risky } else { Write }, Create, &or_input(paths, call));
        }
        "copy-item" | "cpi" | "copy" | "cp" => transfer(shell, call, Transfer::Copy),
        "move-item" | "mi" | "move" | "mv" => transfer(shell, call, Transfer::Move),
        "rename-item" | "rni" | "ren" => transfer(shell, call, Transfer::Rename),
        _ => return false,
    }
    true
}

#[derive(PartialEq)]
enum Transfer {
    Copy,
    Move,
    /// A move whose target is a new name in the source's own directory.
    Rename,
}

/// Judges a cmdlet as the `cp` or `mv` that does the same.
fn transfer(shell: &mut Shell, call: &Invocation, kind: Transfer) {
    let Parameters { paths, mut positions, target, .. } = Parameters::read(shell, call);
    let mut args = or_input(paths, call);
    let mut target = target.or(positions.pop()).unwrap_or_else(|| Arg::known("."));
    if kind == Transfer::Rename
        && let Some(source) = args.first()
    {
        target = source.parent().join(&target);
    }
    args.push(target);
    let name = if kind == Transfer::Copy { "cp" } else { "mv" };
    files::copy(shell, &Invocation { name, args: &args, input: Vec::new() });
}

/// A cmdlet that is given no path takes its paths from the pipeline.
fn or_input(paths: Vec<Arg>, call: &Invocation) -> Vec<Arg> {
    if paths.is_empty() { call.input.clone() } else { paths }
}

#[derive(Default)]
struct Parameters {
    /// `-Path` and its kin, or else the first positional parameter.
    paths: Vec<Arg>,
    /// The other positional parameters.
    positions: Vec<Arg>,
    target: Option<Arg>,
    appends: bool,
    force: bool,
}

impl Parameters {
    fn read(shell: &mut Shell, call: &Invocation) -> Parameters {
        let mut read = Parameters::default();
        let mut args = call.args.iter();
        while let Some(arg) = args.next() {
            let word = arg.text.to_lowercase();
            // A parameter goes by any beginning of its name.
            let is = |names: &str| word.len() > 2 && names.split(' ').any(|name| name.starts_with(&word));
            if is("-path -literalpath -filepath -name") {
                if let Some(first) = args.next() {
                    read.paths.extend(list(shell, first, &mut args));
                }
            } else if is("-destination -newname") {
                read.target = args.next().cloned();
            } else if is("-value -encoding -filter -include -exclude -itemtype -type -erroraction -ea -inputobject") {
                args.next();
            } else if word.starts_with('-') || word.len() == 2 && word.starts_with('/') {
                read.appends |= is("-append");
                read.force |= is("-force");
            } else if read.paths.is_empty() {
                read.paths = list(shell, arg, &mut args);
            } else {
                read.positions.extend(list(shell, arg, &mut args));
            }
        }
        read
    }
}

/// A list such as `a, b`, with its wildcards matched. Quotes do not stop a cmdlet from doing that.
fn list<'a>(shell: &mut Shell, first: &'a Arg, more: &mut impl Iterator<Item = &'a Arg>) -> Vec<Arg> {
    let mut items = Vec::new();
    let mut next = Some(first);
    while let Some(arg) = next {
        let item = |text: &str| Arg {
            pattern: (arg.whole && text.contains(['*', '?'])).then(|| text.into()),
            ..arg.with(text)
        };
        items.extend(arg.text.split(',').filter(|text| !text.is_empty() || !arg.whole).map(item));
        next = if arg.text.ends_with(',') { more.next() } else { None };
    }
    let hidden = mem::replace(&mut shell.scope.dotglob, true);
    let items = shell.matched(&items);
    shell.scope.dotglob = hidden;
    items
}
