//! git. A snapshot holds tracked files and git's own state anyway, so few commands name anything.

use std::path::{Path, PathBuf};

use super::*;

const READERS: &str = "status diff log show blame annotate shortlog describe grep ls-files ls-tree cat-file \
    rev-parse rev-list merge-base name-rev show-ref show-branch for-each-ref check-ignore check-attr count-objects \
    diff-tree diff-index diff-files range-diff whatchanged cherry var version";

pub fn git(shell: &mut Shell, call: &Call) {
    let global = Options::leading(call.args, "-C -c --git-dir --work-tree --namespace --config-env");
    // Configuration can name programs for git to run.
    shell.writes_if(global.may_have("-c --config-env --exec-path"));
    shell.subshell(|shell| {
        global.values("-C --work-tree").iter().for_each(|dir| shell.change_dir(dir));
        let (verb, args) = (global.verb(), global.after(1));
        let class = judge(verb, args);
        shell.verdict.at_least(class);
        if class > Class::Read {
            let git_dirs = [global.values("--git-dir"), shell.lookup("GIT_DIR"), vec![Arg::known(".")]].concat();
            for dir in git_dirs.iter().filter_map(|dir| shell.locate(dir)).collect::<Vec<_>>() {
                shell.verdict.guard_store(&dir, shell.place);
            }
            name(shell, class, verb, args);
        } else if verb == "rev-parse" && args == [Arg::known("--show-toplevel")] {
            shell.stream = vec![top(shell).as_deref().map(Arg::from).unwrap_or_default()];
        }
    });
}

/// The top of the working tree that the shell is in.
fn top(shell: &mut Shell) -> Option<PathBuf> {
    let cwd = shell.locate(&Arg::known("."))?;
    cwd.ancestors().find(|dir| shell.spend(dir.as_os_str().len()) && dir.join(".git").exists()).map(Path::to_owned)
}

/// Records a command that may change files anywhere in its working tree.
fn changes_tree(shell: &mut Shell) {
    let top = top(shell).filter(|top| !shell.place.is_home(top));
    changes_under(shell, &top.as_deref().map_or(Arg::known("."), Arg::from));
}

/// A working tree is named even if the project is inside it, as a linked worktree may be.
fn changes_under(shell: &mut Shell, dir: &Arg) {
    let is_top = shell.locate(dir).is_some_and(|dir| !shell.place.is_home(&dir) && dir.join(".git").exists());
    shell.changes_under(if is_top { Remove } else { Modify }, dir);
}

fn options_of(verb: &str, args: &[Arg]) -> Options {
    let valued = match verb {
        "checkout" | "worktree" => "-b -B --orphan",
        "restore" => "-s --source",
        "clean" => "-e --exclude",
        "stash" | "tag" | "commit" => "-m --message",
        "config" => "-f --file --type",
        "branch" => "--contains --merged --no-merged --sort --format --points-at",
        "archive" => "-o --output",
        _ => "--output",
    };
    Options::parse(args, valued)
}

fn judge(verb: &str, args: &[Arg]) -> Class {
    const LISTING: &str = "-a -r -v -l -n --all --remotes --verbose --list --show-current --contains --merged \
        --no-merged --sort --format --points-at --color --no-color";
    let options = options_of(verb, args);
    let (action, first) = (options.verb(), args.first().filter(|arg| arg.whole).map_or("", |arg| &arg.text));
    let reads = match verb {
        "" => true,
        _ if listed(READERS, verb) => true,
        "branch" | "tag" => options.only(LISTING) && (action.is_empty() || options.has("-l --list")),
        "stash" => listed("list show", first),
        "remote" => action.is_empty() || action == "get-url",
        "reflog" => !listed("expire delete drop write ?", action),
        "worktree" | "submodule" | "notes" => listed("list status", first),
        "config" => {
            let one_key =
                options.operands.len() == 1 && action.contains('.') && options.only("--global --local --system");
            one_key || listed("get list", action) || options.has("-l --list --get-all --get-regexp")
        }
        "clean" | "rm" | "mv" => options.has("-n --dry-run") && !options.has("--no-dry-run"),
        _ => false,
    };
    let risky = match verb {
        "checkout" => !options.has("-b --orphan") || options.has("-f --force"),
        "restore" | "clean" | "rm" | "mv" | "rebase" | "filter-branch" | "filter-repo" | "prune" | "update-ref" => true,
        "reset" => options.has("--hard --merge --keep"),
        "switch" => options.has("-f -C --force --discard-changes --force-create"),
        "branch" => options.has("-d -D -f -M -C --delete --force"),
        "tag" => options.has("-d -f --delete --force"),
        "stash" | "reflog" | "worktree" | "submodule" | "remote" => {
            listed("drop clear expire delete remove rm prune deinit", action)
        }
        "push" => {
            let forced = options.operands.iter().any(|refspec| refspec.text.starts_with(['+', ':']));
            forced || options.has("-f -d --force-with-lease --delete --mirror")
        }
        "gc" => options.has("--prune"),
        "merge" | "cherry-pick" | "revert" | "am" => options.has("--abort"),
        "read-tree" | "checkout-index" => options.has("-u -f --force"),
        "apply" => options.has("-R --reverse"),
        _ => false,
    };
    match (reads, risky) {
        (true, _) if !options.may_have("--output --ext-diff --open-files-in-pager -O") => Class::Read,
        (false, true) => Risky,
        _ => Write,
    }
}

fn name(shell: &mut Shell, class: Class, verb: &str, args: &[Arg]) {
    let (options, here) = (options_of(verb, args), Arg::known("."));
    options
        .values(if verb == "archive" { "-o --output" } else { "--output" })
        .iter()
        .for_each(|file| shell.overwrites(file));
    match verb {
        "checkout" | "restore" | "rm" if class == Risky => {
            let is_file = |path: &&Arg| shell.exists(path) && !shell.is_dir(path);
            let files: Vec<Arg> = options.operands.iter().filter(is_file).cloned().collect();
            if options.operands == [here.clone()] {
                changes_under(shell, &here);
            } else if files.is_empty() || files.len() < options.operands.len() {
                changes_tree(shell);
            }
            shell.changes_all(Risky, Modify, &files);
        }
        "mv" if class == Risky => files::copy(shell, &Call { name: "mv", args, input: Vec::new() }),
        "clean" | "stash" => {
            shell.verdict.sweep |= options.may_have(if verb == "clean" { "-x -X" } else { "-a --all" });
            shell.verdict.cleans |= verb == "clean" || options.has("-u --include-untracked");
            if verb == "stash" {
                return changes_tree(shell);
            }
            changes_under(shell, &here);
            if let Some(dir) = shell.locate(&here).filter(|_| options.count("-f --force") > 1) {
                shell.changes_worktrees(|worktree| worktree.starts_with(&dir));
            }
        }
        "worktree" if options.verb() == "remove" => {
            shell.changes_all(Risky, Remove, options.after(1));
            // The end of a worktree's path will do.
            options.after(1).iter().for_each(|end| shell.changes_worktrees(|worktree| worktree.ends_with(end.path())));
        }
        "config" => {
            let key = options.operands.iter().find(|operand| operand.text.contains('.'));
            if key.is_some_and(|key| key.text.to_lowercase().starts_with("oops.")) {
                shell.verdict.ask = Some("change the settings of oops");
            }
            let global =
                shell.place.home().filter(|_| options.has("--global")).map(|home| format!("{home}/.gitconfig"));
            shell.changes_all(Write, Modify, options.value("-f --file").or(global.map(Arg::known)).as_slice());
        }
        _ if class == Risky && verb != "push" => changes_tree(shell),
        _ => {}
    }
}
