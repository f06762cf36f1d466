//! Finds a command's rule, and applies it.

use std::{mem, path::is_separator};

use super::{Rule, invocation::Invocation, powershell, rule, unknown, wrappers};
use crate::{
    arg::{Arg, weight},
    class::Class::Write,
    naming::FileAction::Remove,
    options::{Options, listed},
    path_form::program_name,
    shell::Shell,
    syntax::Grammar,
};

/// Homebrew installs GNU's programs with a `g` before their names.
fn without_gnu_prefix(name: &str) -> &str {
    const GNU: &str = "chgrp chmod chown cp dd env find grep install ln mkdir mktemp mv nice nohup patch realpath rm \
        rmdir sed shred shuf sort tar tee timeout touch truncate uniq unlink xargs";
    name.strip_prefix('g').filter(|rest| listed(GNU, rest)).unwrap_or(name)
}

/// Where a program with a known name is the known program.
const SYSTEM_DIRS: &str = "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin";

impl Shell<'_> {
    /// Judges one command, whose first argument is the program.
    pub fn run(&mut self, args: &[Arg]) {
        let input = mem::replace(&mut self.stream, vec![Arg::unknown()]);
        let Some((program, args)) = args.split_first() else { return };
        if program.text.rsplit_once(is_separator).is_some_and(|(dir, _)| !listed(SYSTEM_DIRS, dir)) {
            self.verdict.at_least(Write);
        }
        let name = if program.whole { program_name(&program.text, self.place.system()) } else { String::new() };
        let call = Invocation { name: without_gnu_prefix(&name), args, input };
        self.nested(weight(args) + weight(&call.input), |shell| {
            shell.mention(args);
            shell.mention(&call.input);
            let is_cmdlet = shell.grammar == Grammar::PowerShell || call.name.contains('-');
            if !(is_cmdlet && powershell::cmdlet(shell, &call)) {
                shell.apply(call);
            }
        });
    }

    /// Judges a command that another runs, with that one's input.
    pub fn run_for(&mut self, call: &Invocation, args: &[Arg]) {
        self.stream.clone_from(&call.input);
        self.run(args);
    }

    fn apply(&mut self, call: Invocation) {
        match rule(call.name) {
            Some(Rule::Reads) => {}
            Some(Rule::Prints(printed)) => self.stream = printed(self, &call),
            Some(Rule::ReadsUnless(writing)) => self.writes_if(Options::parse(call.args, "").may_have(writing)),
            Some(Rule::ReadsWith(verbs)) if call.args.first().is_none_or(|verb| listed(verbs, &verb.text)) => {
                self.writes_if(Options::parse(call.args, "").has("--log --log-file --local-log --logs-dir"));
            }
            Some(Rule::Changes(class, action, valued)) => {
                if action == Remove {
                    self.guard_home(call.args);
                }
                let args = self.matched(call.args);
                self.changes_all(class, action, &Options::parse(&args, valued).operands);
            }
            Some(Rule::Outputs(outputs)) => {
                self.verdict.at_least(Write);
                let files = Options::parse(call.args, outputs).values(outputs);
                files.iter().filter(|file| !file.is("-")).for_each(|file| self.overwrites(file));
            }
            Some(Rule::Wraps(valued, skipped)) => {
                wrappers::run_in(self, &call, &Options::leading(call.args, valued), "-D --chdir", skipped);
            }
            Some(Rule::Custom(judge)) => {
                let args = self.matched(call.args);
                judge(self, &Invocation { args: &args, ..call });
            }
            Some(Rule::ReadsWith(_)) | None => unknown::judge(self, &call),
        }
    }
}
