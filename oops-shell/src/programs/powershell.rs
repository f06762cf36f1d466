//! PowerShell's cmdlets, and the commands of cmd that it has aliases for.

use super::{super::arg::joined, *};

/// `pwsh -Command TEXT` and `cmd /c TEXT`.
pub fn shell(shell: &mut Shell, call: &Call) {
    shell.verdict.at_least(Write);
    let introduces = |arg: &Arg| listed("-c -command /c //c /k", &arg.text.to_lowercase());
    let text = match call.args.iter().position(introduces) {
        Some(at) => &call.args[at + 1..],
        None => &call.args[call.args.iter().take_while(|arg| arg.text.starts_with('-')).count()..],
    };
    shell.subshell(|shell| shell.source(&joined(text), Grammar::PowerShell));
}

/// Judges a cmdlet, and says whether it was one.
pub fn cmdlet(shell: &mut Shell, call: &Call) -> bool {
    const READERS: &str = "get-content gc type get-location test-path resolve-path select-string sls select-object \
        measure-object sort-object format-list format-table out-string out-null write-output write-host get-date \
        get-process get-command get-filehash";
    let name = call.name.to_lowercase();
    let mut read = || Parameters::read(shell, call);
    match &*name {
        _ if listed(READERS, &name) => {}
        "get-childitem" | "gci" | "dir" | "ls" | "get-item" | "gi" => {
            let Parameters { mut paths, .. } = read();
            paths.extend(paths.is_empty().then(|| Arg::known(".")));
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
        "set-content" | "sc" | "clear-content" | "clc" | "out-file" | "tee-object" | "export-csv" | "add-content"
        | "ac" | "new-item" | "ni" => {
            let Parameters { paths, appends, force, .. } = read();
            let (class, effect) = match &*name {
                "new-item" | "ni" => (if force { Risky } else { Write }, Create),
                _ => (if appends || listed("add-content ac", &name) { Write } else { Risky }, Modify),
            };
            shell.changes_all(class, effect, &or_input(paths, call));
        }
        "move-item" | "mi" | "move" | "mv" | "copy-item" | "cpi" | "copy" | "cp" | "rename-item" | "rni" | "ren" => {
            let Parameters { paths, mut positions, target, .. } = read();
            let (mut args, target) =
                (or_input(paths, call), target.or(positions.pop()).unwrap_or_else(|| Arg::known(".")));
            let beside = args.first().filter(|_| name.starts_with('r')).map(|source| source.parent().join(&target));
            args.push(beside.unwrap_or(target));
            let name = if name.starts_with('c') { "cp" } else { "mv" };
            files::copy(shell, &Call { name, args: &args, input: Vec::new() });
        }
        _ => return false,
    }
    true
}

fn or_input(paths: Vec<Arg>, call: &Call) -> Vec<Arg> {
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
    fn read(shell: &mut Shell, call: &Call) -> Parameters {
        let (mut read, mut args) = (Parameters::default(), call.args.iter());
        while let Some(arg) = args.next() {
            let word = arg.text.to_lowercase();
            // A parameter goes by any beginning of its name.
            let is = |names: &str| word.len() > 2 && names.split(' ').any(|name| name.starts_with(&word));
            if is("-path -literalpath -filepath -name") {
                read.paths.extend(args.next().map(|first| list(shell, first, &mut args)).unwrap_or_default());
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
    let (mut items, mut next) = (Vec::new(), Some(first));
    while let Some(arg) = next {
        let item = |text: &str| Arg {
            pattern: (arg.whole && text.contains(['*', '?'])).then(|| text.into()),
            ..arg.with(text)
        };
        items.extend(arg.text.split(',').filter(|text| !text.is_empty() || !arg.whole).map(item));
        next = arg.text.ends_with(',').then(|| more.next()).flatten();
    }
    let hidden = mem::replace(&mut shell.scope.dotglob, true);
    let items = shell.matched(&items);
    shell.scope.dotglob = hidden;
    items
}
