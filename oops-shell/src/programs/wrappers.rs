//! Commands that run other commands.

use super::{
    builtins::{split, switch_on},
    invocation::Invocation,
};
use crate::{
    arg::{Arg, joined, weight},
    class::Class::Write,
    options::Options,
    shell::Shell,
    syntax::{Grammar, is_name},
};

/// Runs the command among a wrapper's operands, after any `NAME=value`, in the directory that
/// `chdir` options give.
pub fn run_in(shell: &mut Shell, call: &Invocation, options: &Options, chdir: &str, skipped: usize) {
    let run = |shell: &mut Shell| {
        options.values(chdir).iter().for_each(|dir| shell.change_dir(dir));
        let mut command = options.after(skipped);
        while let [first, rest @ ..] = command
            && let Some((name, value)) = first.text.split_once('=').filter(|(name, _)| is_name(name))
        {
            shell.set(name, vec![first.with(value)]);
            command = rest;
        }
        shell.run_for(call, command);
    };
    if call.name == "builtin" { run(shell) } else { shell.subshell(run) }
}

pub fn env(shell: &mut Shell, call: &Invocation) {
    let options = Options::leading(call.args, "-u -C -S --unset --chdir --split-string");
    match options.value("-S --split-string") {
        Some(start) => script(shell, &[&[start], options.after(0)].concat(), &[]),
        // A lone `-` is an old spelling of `-i`.
        None if options.verb() == "-" => run_in(shell, call, &options, "-C --chdir", 1),
        None => run_in(shell, call, &options, "-C --chdir", 0),
    }
}

/// A wrapper that may write files of its own.
pub fn launcher(shell: &mut Shell, call: &Invocation) {
    let options = Options::leading(call.args, if call.name == "time" { "-o -f" } else { "-n -w --package --from" });
    shell.verdict.at_least(Write);
    let lock_files = if call.name == "flock" { 1 } else { 0 };
    match options.after(lock_files) {
        [flag, text] if flag.is("-c") => script(shell, std::slice::from_ref(text), &[]),
        text if call.name == "watch" => script(shell, text, &[]),
        command => shell.subshell(|shell| shell.run_for(call, command)),
    }
}

pub fn command(shell: &mut Shell, call: &Invocation) {
    let options = Options::leading(call.args, "");
    if !options.has("-v -V") {
        shell.run_for(call, &options.operands);
    }
}

pub fn xargs(shell: &mut Shell, call: &Invocation) {
    const VALUED: &str = "-a -d -E -I -J -L -n -P -s -j -i? --arg-file --delimiter --max-args --max-procs --jobs";
    let options = Options::leading(call.args, VALUED);
    shell.writes_if(call.name == "parallel");
    let (command, items) = match options.operands.iter().position(|arg| arg.is(":::")) {
        Some(at) => (&options.operands[..at], options.after(at + 1).to_vec()),
        None if options.has("-a --arg-file") => (options.after(0), vec![Arg::unknown()]),
        None => (options.after(0), split(&call.input, options.has("-0 -d -I -i --null --delimiter --replace"))),
    };
    let braces =
        options.has("-i --replace") || call.name == "parallel" && command.iter().any(|arg| arg.text.contains("{}"));
    match options.value("-I -J -i --replace").or(braces.then(|| Arg::known("{}"))) {
        Some(placeholder) if !placeholder.text.is_empty() => run_filled(shell, command, &placeholder.text, &items),
        _ if command.is_empty() => shell.stream = items,
        _ => shell.subshell(|shell| shell.run(&[command, &items].concat())),
    }
}

/// Runs a command once for each item, which takes the place of `placeholder`.
pub fn run_filled(shell: &mut Shell, command: &[Arg], placeholder: &str, items: &[Arg]) {
    let holes: usize = command.iter().map(|arg| arg.text.matches(placeholder).count()).sum();
    for item in shell.matched(items) {
        if !shell.spend(weight(command) + holes * item.text.len()) {
            return;
        }
        let fill = |arg: &Arg| {
            if arg.text.contains(' ') && !item.whole {
                // Probably a script, whose rest should not be lost.
                arg.with(arg.text.replace(placeholder, &joined(std::slice::from_ref(&item))))
            } else {
                arg.filled(placeholder, &item)
            }
        };
        shell.subshell(|shell| shell.run(&command.iter().map(fill).collect::<Vec<_>>()));
    }
}

pub fn sh(shell: &mut Shell, call: &Invocation) {
    if call.name == "su" {
        shell.verdict.at_least(Write);
        return script(shell, &Options::parse(call.args, "-c --command").values("-c --command"), &[]);
    }
    let options = Options::leading(call.args, "-o -O --rcfile --init-file");
    shell.writes_if(options.may_have("-i --rcfile --init-file"));
    let grammar = if call.name == "zsh" { Grammar::Zsh } else { Grammar::Bash };
    shell.subshell(|shell| {
        shell.scope.dotglob = false;
        options.values("-o -O").iter().for_each(|option| switch_on(shell, &option.text));
        match options.after(0) {
            [text, _, parameters @ ..] if options.has("-c") => {
                script_in(shell, grammar, std::slice::from_ref(text), parameters)
            }
            text if options.has("-c") => script_in(shell, grammar, text, &[]),
            [] => {
                shell.verdict.at_least(Write);
                script_in(shell, grammar, &call.input, &[]);
            }
            _ => shell.verdict.at_least(Write),
        }
    });
}

/// Reads text in a new `sh`, with `$1` and so on.
pub fn script(shell: &mut Shell, text: &[Arg], parameters: &[Arg]) {
    script_in(shell, Grammar::Bash, text, parameters);
}

fn script_in(shell: &mut Shell, grammar: Grammar, text: &[Arg], parameters: &[Arg]) {
    shell.writes_if(text.iter().any(|arg| !arg.whole));
    shell.subshell(|shell| {
        shell.set_parameters(parameters);
        shell.source(&joined(text), grammar);
    });
}

pub fn eval(shell: &mut Shell, call: &Invocation) {
    shell.verdict.at_least(Write);
    match call.name {
        "trap" => script(shell, call.args.get(..1).unwrap_or_default(), &[]),
        _ => shell.source(&joined(call.args), shell.grammar),
    }
}
