//! git. A snapshot holds tracked files and git's own state anyway, so few commands name anything.

use std::path::{Path, PathBuf};

use super::{files, invocation::Invocation};
use crate::{
    arg::Arg,
    class::Class::{self, Risky, Write},
    naming::FileAction::{Modify, Remove},
    options::{Options, listed},
    shell::Shell,
};

const READERS: &str = "status diff log show blame annotate shortlog describe grep ls-files ls-tree cat-file \
    rev-parse rev-list merge-base name-rev show-ref show-branch for-each-ref check-ignore check-attr count-objects \
    diff-tree diff-index diff-files range-diff whatchanged cherry var version";

pub fn git(shell: &mut Shell, call: &Invocation) {
    let global = Options::leading(call.args, "-C -c --git-dir --work-tree --namespace --config-env");
    // Configuration can name programs for git to run.
    shell.writes_if(global.may_have("-c --config-env --exec-path"));
    shell.subshell(|shell| {
        global.values("-C --work-tree").iter().for_each(|dir| shell.change_dir(dir));
        let command = Subcommand::read(global.verb(), global.after(1));
        let class = command.class();
        shell.verdict.at_least(class);
        if class > Class::Read {
            guard_repository(shell, &global);
            name_files(shell, class, &command);
        } else if command.verb == "rev-parse" && command.args == [Arg::known("--show-toplevel")] {
            shell.stream = vec![top(shell).as_deref().map(Arg::from).unwrap_or_default()];
        }
    });
}

/// Has the agent ask first if the repository that git writes to is in oops's store.
fn guard_repository(shell: &mut Shell, global: &Options) {
    for dir in [global.values("--git-dir"), shell.lookup("GIT_DIR"), vec![Arg::known(".")]].concat() {
        if let Some(dir) = shell.locate(&dir) {
            shell.verdict.guard_store(&dir, shell.place);
        }
    }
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

/// What follows git's own options, such as `checkout -b topic`.
struct Subcommand<'a> {
    verb: &'a str,
    args: &'a [Arg],
    options: Options,
}

impl<'a> Subcommand<'a> {
    fn read(verb: &'a str, args: &'a [Arg]) -> Self {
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
        Subcommand { verb, args, options: Options::parse(args, valued) }
    }

    fn class(&self) -> Class {
        if self.only_reads() {
            // These write a file, or run a program.
            let has_side_effects = self.options.may_have("--output --ext-diff --open-files-in-pager -O");
            if has_side_effects { Write } else { Class::Read }
        } else if self.destroys() {
            Risky
        } else {
            Write
        }
    }

    fn only_reads(&self) -> bool {
        const LISTING: &str = "-a -r -v -l -n --all --remotes --verbose --list --show-current --contains --merged \
        --no-merged --sort --format --points-at --color --no-color";
        let Subcommand { verb, args, ref options } = *self;
        let action = options.verb();
        // In `git stash -u list`, unlike `git stash list`, the word is a path.
        let first = args.first().filter(|arg| arg.whole).map_or("", |arg| &arg.text);
        match verb {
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
        }
    }

    /// Whether it throws away work or history by design.
    fn destroys(&self) -> bool {
        let options = &self.options;
        match self.verb {
            "checkout" => !options.has("-b --orphan") || options.has("-f --force"),
            "restore" | "clean" | "rm" | "mv" | "rebase" | "filter-branch" | "filter-repo" | "prune" | "update-ref" => {
                true
            }
            "reset" => options.has("--hard --merge --keep"),
            "switch" => options.has("-f -C --force --discard-changes --force-create"),
            "branch" => options.has("-d -D -f -M -C --delete --force"),
            "tag" => options.has("-d -f --delete --force"),
            "stash" | "reflog" | "worktree" | "submodule" | "remote" => {
                listed("drop clear expire delete remove rm prune deinit", options.verb())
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
        }
    }
}

/// Records the files that a subcommand changes.
fn name_files(shell: &mut Shell, class: Class, command: &Subcommand) {
    let Subcommand { verb, args, ref options } = *command;
    for file in options.values(if verb == "archive" { "-o --output" } else { "--output" }) {
        shell.overwrites(&file);
    }
    match verb {
        "checkout" | "restore" | "rm" if class == Risky => discard_changes(shell, &options.operands),
        "mv" if class == Risky => files::copy(shell, &Invocation { name: "mv", args, input: Vec::new() }),
        "clean" => clean(shell, options),
        "stash" => stash(shell, options),
        "worktree" if options.verb() == "remove" => remove_worktrees(shell, options.after(1)),
        "config" => config(shell, options),
        "push" => {}
        _ if class == Risky => changes_tree(shell),
        _ => {}
    }
}

/// An operand that is no file may be a branch or a directory, so it can change anything in the tree.
fn discard_changes(shell: &mut Shell, operands: &[Arg]) {
    let files: Vec<Arg> = operands.iter().filter(|path| shell.exists(path) && !shell.is_dir(path)).cloned().collect();
    if let [here] = operands
        && *here == Arg::known(".")
    {
        changes_under(shell, here);
    } else if files.is_empty() || files.len() < operands.len() {
        changes_tree(shell);
    }
    shell.changes_all(Risky, Modify, &files);
}

fn clean(shell: &mut Shell, options: &Options) {
    let here = Arg::known(".");
    shell.verdict.sweep |= options.may_have("-x -X");
    shell.verdict.cleans = true;
    changes_under(shell, &here);
    // With `-ff`, nested repositories go too.
    if options.count("-f --force") > 1
        && let Some(dir) = shell.locate(&here)
    {
        shell.changes_worktrees(|worktree| worktree.starts_with(&dir));
    }
}

fn stash(shell: &mut Shell, options: &Options) {
    shell.verdict.sweep |= options.may_have("-a --all");
    shell.verdict.cleans |= options.has("-u --include-untracked");
    changes_tree(shell);
}

fn remove_worktrees(shell: &mut Shell, operands: &[Arg]) {
    shell.changes_all(Risky, Remove, operands);
    // git also finds a worktree by the end of its path.
    for end in operands {
        shell.changes_worktrees(|worktree| worktree.ends_with(end.path()));
    }
}

fn config(shell: &mut Shell, options: &Options) {
    let key = options.operands.iter().find(|operand| operand.text.contains('.'));
    if key.is_some_and(|key| key.text.to_lowercase().starts_with("oops.")) {
        shell.verdict.ask = Some("change the settings of oops");
    }
    if let Some(file) = options.value("-f --file") {
        shell.changes_all(Write, Modify, &[file]);
    } else if options.has("--global")
        && let Some(home) = shell.place.home()
    {
        shell.changes_all(Write, Modify, &[Arg::known(format!("{home}/.gitconfig"))]);
    }
}
