//! `find` and `fd`. What they will match is not worked out: it is some path under where they start.

use super::{invocation::Invocation, wrappers};
use crate::{
    arg::Arg,
    class::Class::{Risky, Write},
    naming::FileAction::Remove,
    options::{Options, listed, split_at_separator},
    shell::Shell,
};

pub fn find(shell: &mut Shell, call: &Invocation) {
    const NARROWING: &str = "-name -iname -path -ipath -wholename -regex -iregex -type -newer -mtime -mmin -atime \
        -ctime -size -user -group -perm -maxdepth -mindepth -printf";
    let args = &call.args[call.args.iter().take_while(|arg| listed("-H -L -P -E -x", &arg.text)).count()..];
    let is_start = |arg: &&Arg| !arg.text.starts_with('-') && !arg.is("(") && !arg.is("!");
    let (starts, expression) = args.split_at(args.iter().take_while(is_start).count());
    let here = [Arg::known(".")];
    let starts = if starts.is_empty() { &here } else { starts };
    let found: Vec<Arg> = starts.iter().map(Arg::inside).collect();
    shell.writes_if(starts.iter().any(Arg::may_be_option));

    let mut words = expression.iter();
    // Until a test has narrowed the search, `-delete` removes the starting points themselves.
    let mut narrowed = false;
    while let Some(word) = words.next() {
        shell.writes_if(word.may_be_option());
        match &*word.text {
            "-delete" => shell.changes_all(Risky, Remove, if narrowed { &found } else { starts }),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let command: Vec<Arg> =
                    words.by_ref().take_while(|arg| !arg.is(";") && !arg.is("+")).cloned().collect();
                run_on_each(shell, &command, &found);
            }
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                if let Some(file) = words.next() {
                    shell.overwrites(file);
                }
            }
            test if listed(NARROWING, test) => {
                words.next();
            }
            _ => {}
        }
        narrowed |= !word.is("-depth");
    }
    shell.stream = found;
}

pub fn fd(shell: &mut Shell, call: &Invocation) {
    let runs = |arg: &Arg| listed("-x -X --exec --exec-batch", &arg.text);
    let (own, command) = split_at_separator(call.args, runs);
    let options = Options::parse(own, "-e -t -E -d -S --extension --type --exclude --max-depth --size");
    shell.writes_if(options.may_have("-x -X --exec --exec-batch"));
    let mut found: Vec<Arg> = options.after(1).iter().map(Arg::inside).collect();
    if found.is_empty() {
        found.push(Arg::starting("./"));
    }
    if let Some(command) = command {
        let mut command = command.to_vec();
        if !command.iter().any(|arg| arg.text.contains("{}")) {
            command.push(Arg::known("{}"));
        }
        run_on_each(shell, &command, &found);
    }
    shell.stream = found;
}

fn run_on_each(shell: &mut Shell, command: &[Arg], found: &[Arg]) {
    shell.verdict.at_least(Write);
    wrappers::run_filled(shell, command, "{}", found);
}
