//! What each program does to files. To teach oops a program, add a row to [`rule`].

mod data;
mod files;
mod find;
mod git;
mod own;
mod platform;
mod powershell;
mod text;
mod wrappers;

use std::{mem, path::is_separator};

use super::{
    arg::Arg,
    naming::Effect::{self, Create, Modify, Remove},
    options::{Options, listed},
    path_form::program_name,
    syntax::Grammar,
    walk::{Shell, weight},
};
use crate::verdict::Class::{self, Risky, Write};

/// One run of a program.
pub struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [Arg],
    /// What is known of its standard input.
    pub input: Vec<Arg>,
}

/// Lists of options are as [`Options`] takes them.
enum Rule {
    /// It writes no file, whatever its arguments.
    Reads,
    /// It reads, and what it prints follows from its arguments or its input.
    Prints(fn(&mut Shell, &Call) -> Vec<Arg>),
    /// It reads, unless it has one of these options.
    ReadsUnless(&'static str),
    /// It reads when it has no arguments, or the first is one of these.
    ReadsWith(&'static str),
    /// It does this to every operand. These options take a value.
    Changes(Class, Effect, &'static str),
    /// It may write anywhere, and the values of these options are files that it writes.
    Outputs(&'static str),
    /// It runs another command, after its options and so many operands. These options take a value.
    Wraps(&'static str, usize),
    /// It takes a function to tell. Globs are matched first.
    Custom(fn(&mut Shell, &Call)),
}

fn rule(name: &str) -> Option<Rule> {
    use Rule::*;
    const READERS: &str = ": [ b2sum base32 basenc break cal cksum cmp column comm continue cut df diff diff3 dig du \
        exit expand expr factor false fmt fold free getconf getent groups hexdump id join jq locale logname lsblk \
        lscpu lsof md5 md5sum nl nproc numfmt od paste pgrep printenv ps readlink return rev seq sha1sum sha224sum \
        sha256sum sha384sum sha512sum shasum sleep stat strings sum sw_vers test tr true tty type umask uname \
        unexpand uptime wc whereis which who whoami zcat";
    Some(match name {
        _ if listed(READERS, name) => Reads,
        "cat" | "head" | "tail" | "tac" => Prints(text::filter),
        "grep" | "egrep" | "fgrep" => Prints(text::grep),
        "echo" | "printf" => Prints(text::echo),
        "ls" => Prints(text::ls),
        "pwd" => Prints(|shell, _| vec![shell.cwd()]),
        "dirname" | "basename" | "realpath" => Prints(text::path),
        "less" | "more" => ReadsUnless("-o -O --log-file --LOG-FILE"),
        "hostname" => ReadsWith(""),
        "date" => ReadsUnless("-s --set"),
        "file" => ReadsUnless("-C --compile"),
        "ag" | "bat" => ReadsUnless("--pager"),
        "npm" | "pnpm" | "pip" | "pip3" => ReadsWith("ls list show freeze"),
        "rg" => Custom(text::ripgrep),
        "sort" | "shuf" | "tree" | "base64" | "iconv" => Custom(text::output_option),
        "uniq" | "xxd" => Custom(text::output_operand),
        "sed" => Custom(text::sed),
        "awk" | "gawk" | "mawk" => Custom(text::awk),
        "perl" | "ruby" | "yq" => Custom(text::in_place),

        "rm" | "unlink" | "rmdir" | "trash" | "trash-put" | "rimraf" | "srm" => Changes(Risky, Remove, ""),
        "shred" => Changes(Risky, Remove, "-n -s --iterations --size --random-source"),
        "truncate" => Changes(Risky, Modify, "-s -r --size --reference"),
        "dos2unix" | "unix2dos" => Changes(Risky, Modify, "-c"),
        "mkdir" | "mkfifo" => Changes(Write, Create, "-m --mode"),
        "touch" => Changes(Write, Create, "-d -r -t --date --reference"),
        "tee" | "sponge" => Custom(files::tee),
        "cp" | "mv" | "ln" | "install" => Custom(files::copy),
        "rsync" | "scp" => Custom(files::sync),
        "chmod" | "chown" | "chgrp" => Custom(files::attributes),
        "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" => Custom(files::compress),
        "tar" | "bsdtar" => Custom(files::tar),
        "unzip" => Custom(files::unzip),
        "zip" => Custom(files::zip),
        "dd" => Custom(files::dd),
        "patch" => Custom(files::patch),
        "apply_patch" => Custom(files::apply_patch),
        "rename" => Custom(files::rename),
        "mktemp" => Custom(files::mktemp),
        "ditto" => Custom(platform::ditto),
        "plutil" => Custom(platform::plutil),
        "plistbuddy" | "sips" => Custom(platform::edit_existing),
        "robocopy" | "xcopy" => Custom(platform::copy_tree),
        "find" => Custom(find::find),
        "fd" | "fdfind" => Custom(find::fd),
        "curl" | "cc" | "gcc" | "g++" | "clang" | "pandoc" | "gpg" => Outputs("-o --output"),
        "wget" => Outputs("-O --output-document"),
        "ssh-keygen" => Outputs("-f"),
        "pg_dump" => Outputs("-f --file"),

        "sudo" | "doas" => Wraps("-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir", 0),
        "timeout" => Wraps("-k -s --kill-after --signal", 1),
        "nice" | "ionice" => Wraps("-n -c --adjustment", 0),
        "stdbuf" => Wraps("-i -o -e", 0),
        "exec" => Wraps("-a", 0),
        "builtin" | "busybox" | "noglob" | "caffeinate" => Wraps("", 0),
        "nohup" | "setsid" | "time" | "watch" | "flock" | "npx" | "bunx" | "pnpx" | "uvx" => Custom(wrappers::launcher),
        "command" => Custom(wrappers::command),
        "env" => Custom(wrappers::env),
        "xargs" | "parallel" => Custom(wrappers::xargs),
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish" | "su" => Custom(wrappers::sh),
        "eval" | "trap" => Custom(wrappers::eval),
        "cd" | "pushd" | "popd" => Custom(wrappers::cd),
        "export" | "local" | "declare" | "readonly" => Custom(wrappers::declare),
        "read" | "unset" | "shift" | "wait" => Custom(wrappers::builtin),
        "set" | "shopt" | "setopt" | "unsetopt" => Custom(wrappers::set_options),
        "pwsh" | "powershell" | "cmd" => Custom(powershell::shell),

        "git" => Custom(git::git),
        "sqlite3" | "sqlite" | "duckdb" | "psql" | "mysql" | "mariadb" | "mongosh" | "redis-cli" => {
            Custom(data::client)
        }
        "oops" | "oops-chat" | "oops-find" | "oops-hook" | "oops-list" | "oops-pick" | "oops-prune"
        | "oops-restore" | "oops-run" | "oops-show" | "oops-snap" | "oops-watch" => Custom(own::oops),
        _ => return None,
    })
}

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
        let call = Call { name: without_gnu_prefix(&name), args, input };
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
    fn run_for(&mut self, call: &Call, args: &[Arg]) {
        self.stream.clone_from(&call.input);
        self.run(args);
    }

    fn apply(&mut self, call: Call) {
        match rule(call.name) {
            Some(Rule::Reads) => {}
            Some(Rule::Prints(printed)) => self.stream = printed(self, &call),
            Some(Rule::ReadsUnless(writing)) => self.writes_if(Options::parse(call.args, "").may_have(writing)),
            Some(Rule::ReadsWith(verbs)) if call.args.first().is_none_or(|verb| listed(verbs, &verb.text)) => {
                self.writes_if(Options::parse(call.args, "").has("--log --log-file --local-log --logs-dir"));
            }
            Some(Rule::Changes(class, effect, valued)) => {
                if effect == Remove {
                    self.guard_home(call.args);
                }
                let args = self.matched(call.args);
                self.changes_all(class, effect, &Options::parse(&args, valued).operands);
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
                judge(self, &Call { args: &args, ..call });
            }
            Some(Rule::ReadsWith(_)) | None => data::unknown(self, &call),
        }
    }

    fn writes_if(&mut self, writes: bool) {
        if writes {
            self.verdict.at_least(Write);
        }
    }

    /// Records a file that a command writes in passing, which is risky if there is one to lose.
    fn overwrites(&mut self, file: &Arg) {
        let class = if self.spend(1) && self.exists(file) { Risky } else { Write };
        self.changes(class, Modify, file);
    }
}
