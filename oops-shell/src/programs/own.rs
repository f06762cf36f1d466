//! oops's own tools: an agent may look, and must ask before it rewinds or forgets.

use super::{invocation::Invocation, wrappers};
use crate::{
    class::Class::{Risky, Write},
    options::{Options, split_at_separator},
    shell::Shell,
};

pub fn oops(shell: &mut Shell, call: &Invocation) {
    const VALUED: &str = "-C -m --color --limit --trigger --session --since --until --hunk --grep --into --on-conflict --plan --except --prefer-session \
        --keep-last --keep-within --max-size --pin --unpin --forget --agent --events --backend";
    let options = Options::parse(call.args, VALUED);
    let verb = match call.name {
        "oops-list" | "oops-show" | "oops-find" => "list",
        "oops-chat" if options.may_have("--rescue") => "rescue",
        "oops-chat" => "list",
        "oops-pick" => "pick",
        "oops-restore" => "to",
        "oops-prune" => "clean",
        "oops-run" => "run",
        "oops-snap" => "snap",
        "oops-watch" => "watch",
        _ => options.verb(),
    };
    let only_looks = options.has("-h --help -V --version -n --dry-run --diff --explain")
        || options.has("--check") && !options.may_have("--repair");
    let ask = match verb {
        "run" => return sandbox(shell, call),
        "" if call.name == "oops" => return,
        "list" | "status" | "show" | "diff" | "log" | "cat" | "find" | "blame" | "help" => return,
        "watch" => return watch(shell, call),
        _ if only_looks => return,
        "to" | "revert" | "undo" | "redo" | "pick" | "restore" | "?" => Some("restore a snapshot"),
        "rescue" => Some("bring back files from a transcript"),
        "drop" | "clean" | "prune" => Some("remove snapshots"),
        "adopt" => Some("give one project the snapshots of another"),
        "snap" if options.has("--adopt") => Some("give one project the snapshots of another"),
        "commit" => Some("commit a sandbox"),
        "wired" => return,
        "uninstall" => Some("uninstall oops"),
        "install" if options.has("--events") => Some("change which events oops sees"),
        _ => None,
    };
    shell.verdict.at_least(if ask.is_some() { Risky } else { Write });
    shell.verdict.ask = ask.or(shell.verdict.ask);
}

/// `oops watch`. The command that it runs may do anything, so that is read too.
fn watch(shell: &mut Shell, call: &Invocation) {
    let (own, command) = split_at_separator(call.args, |arg| arg.is("--"));
    let options = Options::parse(own, "-C --color");
    if options.has("--status -h --help -V --version") {
        return;
    }
    shell.verdict.at_least(Risky);
    shell.verdict.ask =
        Some(if options.has("--stop") { "stop oops's watcher" } else { "start a watcher, which takes snapshots" });
    if let Some(command) = command {
        shell.subshell(|shell| {
            options.values("-C").iter().for_each(|dir| shell.change_dir(dir));
            shell.run_for(call, command);
        });
    }
}

/// A sandbox holds only what is written under the working directory, so its command is read too.
fn sandbox(shell: &mut Shell, call: &Invocation) {
    let args =
        if call.name == "oops" { Options::leading(call.args, "-C").after(1).to_vec() } else { call.args.to_vec() };
    let (own, command) = split_at_separator(&args, |arg| arg.is("--"));
    let options = Options::parse(own, "-C --backend --color");
    shell.writes_if(!options.has("--diff -h --help"));
    if options.has("--commit") {
        shell.verdict.at_least(Risky);
        shell.verdict.ask = Some("commit a sandbox");
    } else if let Some(command) = command {
        shell.subshell(|shell| shell.run_for(call, command));
    } else {
        wrappers::script(shell, &options.operands, &[]);
    }
}
