//! Commands that change the shell itself: its directory, its variables and its options.

use super::invocation::Invocation;
use crate::{arg::Arg, options::Options, shell::Shell};

pub fn cd(shell: &mut Shell, call: &Invocation) {
    let to = match Options::leading(call.args, "").operands.first() {
        _ if call.name == "popd" => shell.scope.pushed.pop(),
        Some(dir) if dir.is("-") => shell.lookup("OLDPWD").pop(),
        Some(dir) => Some(dir.clone()),
        None => shell.lookup("HOME").pop(),
    };
    if call.name == "pushd" {
        shell.scope.pushed.push(shell.cwd());
    }
    shell.change_dir(&to.unwrap_or_default());
}

/// The parser has taken the plain assignments. These are the quoted ones, and bare names.
pub fn declare(shell: &mut Shell, call: &Invocation) {
    for arg in call.args {
        match arg.text.split_once('=') {
            Some((name, value)) => shell.set(name, vec![arg.with(value)]),
            None => shell.writes_if(!arg.whole),
        }
    }
}

/// `shopt -s dotglob`, `setopt GLOB_DOTS` and the like. An option that is switched off is taken to stay on, which names more.
pub fn set_options(shell: &mut Shell, call: &Invocation) {
    let negation = if call.name == "unsetopt" { "no" } else { "" };
    call.args.iter().for_each(|option| switch_on(shell, &format!("{negation}{}", option.text)));
}

pub fn switch_on(shell: &mut Shell, option: &str) {
    match &*option.to_lowercase().replace('_', "") {
        "dotglob" | "globdots" => shell.scope.dotglob = true,
        "nocaseglob" => shell.scope.nocaseglob = true,
        "shwordsplit" => shell.scope.splits_words = true,
        _ => {}
    }
}

/// `read`, `unset`, `shift` and `wait`.
pub fn other(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "-d -n -N -p -t -u");
    match (call.name, options.after(0)) {
        // Every line that it may read stands in for the one that it does.
        ("read", [name]) if !call.input.is_empty() => shell.set(&name.text, split(&call.input, true)),
        ("read" | "unset", names) => names.iter().for_each(|name| shell.set(&name.text, vec![Arg::unknown()])),
        ("shift", _) => (1..=9).for_each(|n| shell.set(&n.to_string(), vec![Arg::unknown()])),
        ("wait", []) => shell.verdict.background = false,
        _ => {}
    }
}

/// The lines of some input, or its words.
pub fn split(input: &[Arg], lines: bool) -> Vec<Arg> {
    let separators: &[char] = if lines { &['\n'] } else { &['\n', ' '] };
    let mut items = Vec::new();
    for arg in input {
        if arg.whole && arg.pattern.is_none() {
            items.extend(arg.text.split(separators).filter(|item| !item.is_empty()).map(Arg::known));
        } else {
            items.push(arg.clone());
        }
    }
    items
}
