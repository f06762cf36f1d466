//! What each program does to files. To teach oops a program, add a row to [`rule`].
//!
//! PowerShell's cmdlets take parameters of another form, and have their own table in `powershell`.

mod builtins;
mod databases;
mod dispatch;
mod files;
mod find;
mod git;
mod invocation;
mod own;
mod platform;
mod powershell;
mod text;
mod unknown;
mod wrappers;

use invocation::Invocation;

use crate::{
    arg::Arg,
    class::Class::{self, Risky, Write},
    naming::FileAction::{self, Create, Modify, Remove},
    options::listed,
    shell::Shell,
};

/// What a program does. A list of options has spaces between them, as `Options::parse` takes it.
enum Rule {
    /// It writes no file, whatever its arguments.
    Reads,
    /// It reads, and what it prints follows from its arguments or its input.
    Prints(fn(&mut Shell, &Invocation) -> Vec<Arg>),
    /// It reads, unless it has one of these options.
    ReadsUnless(&'static str),
    /// It reads when it has no arguments, or the first is one of these.
    ReadsWith(&'static str),
    /// It does this to every operand. The list has the options that take a value.
    Changes(Class, FileAction, &'static str),
    /// It may write anywhere, and the values of these options are files that it writes.
    Outputs(&'static str),
    /// It runs another command, after its options and so many operands. The list has the options that take a value.
    Wraps(&'static str, usize),
    /// A function judges it, and gets the arguments with their globs matched.
    Custom(fn(&mut Shell, &Invocation)),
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
        "cd" | "pushd" | "popd" => Custom(builtins::cd),
        "export" | "local" | "declare" | "readonly" => Custom(builtins::declare),
        "read" | "unset" | "shift" | "wait" => Custom(builtins::other),
        "set" | "shopt" | "setopt" | "unsetopt" => Custom(builtins::set_options),
        "pwsh" | "powershell" | "cmd" => Custom(powershell::shell),

        "git" => Custom(git::git),
        "sqlite3" | "sqlite" | "duckdb" | "psql" | "mysql" | "mariadb" | "mongosh" | "redis-cli" => {
            Custom(databases::client)
        }
        "oops" | "oops-chat" | "oops-find" | "oops-hook" | "oops-list" | "oops-pick" | "oops-prune"
        | "oops-restore" | "oops-run" | "oops-show" | "oops-snap" | "oops-watch" => Custom(own::oops),
        _ => return None,
    })
}
