//! Commands that run other commands, and those that change the shell itself.

use super::{
    super::{arg::joined, syntax::is_name},
    *,
};

/// Runs the command among a wrapper's operands, after any `NAME=value`, in the directory that
/// `chdir` options give.
pub fn run_in(shell: &mut Shell, call: &Call, options: &Options, chdir: &str, skipped: usize) {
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

pub fn env(shell: &mut Shell, call: &Call) {
    let options = Options::leading(call.args, "-u -C -S --unset --chdir --split-string");
    match options.value("-S --split-string") {
        Some(start) => script(shell, &[&[start], options.after(0)].concat(), &[]),
        None => run_in(shell, call, &options, "-C --chdir", usize::from(options.verb() == "-")),
    }
}

/// A wrapper that may write files of its own.
pub fn launcher(shell: &mut Shell, call: &Call) {
    let options = Options::leading(call.args, if call.name == "time" { "-o -f" } else { "-n -w --package --from" });
    shell.verdict.at_least(Write);
    match options.after(usize::from(call.name == "flock")) {
        [flag, text] if flag.is("-c") => script(shell, std::slice::from_ref(text), &[]),
        text if call.name == "watch" => script(shell, text, &[]),
        command => shell.subshell(|shell| shell.run_for(call, command)),
    }
}

pub fn command(shell: &mut Shell, call: &Call) {
    let options = Options::leading(call.args, "");
    if !options.has("-v -V") {
        shell.run_for(call, &options.operands);
    }
}

pub fn xargs(shell: &mut Shell, call: &Call) {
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

/// The lines of some input, or its words.
fn split(input: &[Arg], lines: bool) -> Vec<Arg> {
    let items = |arg: &Arg| match arg.whole && arg.pattern.is_none() {
        true => arg.text.split(|c| c == '\n' || !lines && c == ' ').filter(|s| !s.is_empty()).map(Arg::known).collect(),
        false => vec![arg.clone()],
    };
    input.iter().flat_map(items).collect()
}

/// Runs a command once for each item, which takes the place of `placeholder`.
pub fn run_filled(shell: &mut Shell, command: &[Arg], placeholder: &str, items: &[Arg]) {
    let holes: usize = command.iter().map(|arg| arg.text.matches(placeholder).count()).sum();
    for item in shell.matched(items) {
        if !shell.spend(weight(command) + holes * item.text.len()) {
            return;
        }
        let fill = |arg: &Arg| match arg.text.contains(' ') && !item.whole {
            // Probably a script, whose rest should not be lost.
            true => arg.with(arg.text.replace(placeholder, &joined(std::slice::from_ref(&item)))),
            false => arg.filled(placeholder, &item),
        };
        shell.subshell(|shell| shell.run(&command.iter().map(fill).collect::<Vec<_>>()));
    }
}

pub fn sh(shell: &mut Shell, call: &Call) {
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

pub fn eval(shell: &mut Shell, call: &Call) {
    shell.verdict.at_least(Write);
    match call.name {
        "trap" => script(shell, call.args.get(..1).unwrap_or_default(), &[]),
        _ => shell.source(&joined(call.args), shell.grammar),
    }
}

pub fn cd(shell: &mut Shell, call: &Call) {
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
pub fn declare(shell: &mut Shell, call: &Call) {
    for arg in call.args {
        match arg.text.split_once('=') {
            Some((name, value)) => shell.set(name, vec![arg.with(value)]),
            None => shell.writes_if(!arg.whole),
        }
    }
}

/// `shopt -s dotglob`, `setopt GLOB_DOTS` and the like. An option that is switched off is taken to stay on, which names more.
pub fn set_options(shell: &mut Shell, call: &Call) {
    let negation = if call.name == "unsetopt" { "no" } else { "" };
    call.args.iter().for_each(|option| switch_on(shell, &format!("{negation}{}", option.text)));
}

fn switch_on(shell: &mut Shell, option: &str) {
    match &*option.to_lowercase().replace('_', "") {
        "dotglob" | "globdots" => shell.scope.dotglob = true,
        "nocaseglob" => shell.scope.nocaseglob = true,
        "shwordsplit" => shell.scope.splits_words = true,
        _ => {}
    }
}

pub fn builtin(shell: &mut Shell, call: &Call) {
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
