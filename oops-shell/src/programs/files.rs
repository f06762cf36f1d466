//! Programs that copy, move, pack and patch files.

use glob::Pattern;
use oops_common::system::System;

use super::invocation::Invocation;
use crate::{
    arg::{Arg, joined},
    class::Class::{Risky, Write},
    naming::FileAction::{Create, Modify, Remove},
    options::Options,
    patch,
    shell::Shell,
};

pub fn tee(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "");
    let class = if options.has("-a --append") { Write } else { Risky };
    options.operands.iter().for_each(|file| shell.changes(class, Modify, file));
    shell.stream.clone_from(&call.input);
}

/// The operands of `cp` and its kin.
struct Copying<'a> {
    sources: &'a [Arg],
    target: Arg,
    /// The sources go into the target, and do not replace it.
    is_into_dir: bool,
}

impl<'a> Copying<'a> {
    fn read(shell: &Shell, program: &str, options: &'a Options) -> Option<Self> {
        let operands = options.after(0);
        if let Some(target) = options.value("-t --target-directory") {
            return Some(Copying { sources: operands, target, is_into_dir: true });
        }
        if program == "ln" && operands.len() == 1 {
            return Some(Copying { sources: operands, target: Arg::known("."), is_into_dir: true });
        }
        let (target, sources) = operands.split_last()?;
        let replaces_target = options.has("-T --no-target-directory") || program == "ln" && options.has("-n -h");
        let is_dir = sources.len() > 1 || shell.is_dir(target) || target.ends_with_slash() && !options.has("-r -R -a");
        Some(Copying { sources, target: target.clone(), is_into_dir: is_dir && !replaces_target })
    }
}

/// `cp`, `mv`, `ln` and `install`.
pub fn copy(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "-t -S -m -o -g --target-directory --suffix --mode --owner --group");
    let follows_a_write = shell.verdict.class >= Write;
    shell.verdict.at_least(if call.name == "mv" { Risky } else { Write });
    if call.name == "install" && options.has("-d") {
        return shell.changes_all(Write, Create, &options.operands);
    }
    let Some(Copying { sources, target, is_into_dir }) = Copying::read(shell, call.name, &options) else { return };
    if call.name == "mv" {
        shell.changes_all(Risky, Remove, sources);
    }
    for source in sources {
        // BSD's `cp -R dir/ target` copies what is in `dir`. GNU's may come first on `PATH`, so both count.
        if shell.place.system() == System::MacOs && call.name == "cp" && source.ends_with_slash() {
            copy_entries(shell, source, &target);
        }
        let base = source.base();
        if !is_into_dir {
            if call.name == "cp" && shell.is_dir(source) && shell.is_dir(&target) {
                copy_entries(shell, source, &target);
            } else {
                shell.overwrites(&target);
            }
        } else if options.has("--parents") {
            shell.overwrites(&target.join(&source.with(source.text.trim_start_matches('/'))));
        } else if base.is(".") {
            copy_entries(shell, source, &target);
        } else if source.pattern.is_none() {
            shell.overwrites(&target.join(&base));
        } else if follows_a_write {
            copy_future_matches(shell, source, &target);
        }
    }
    if sources.is_empty() && !target.whole {
        shell.overwrites(&target);
    }
}

/// A glob that matches nothing yet may do so by then, and replace whatever fits it in the target.
fn copy_future_matches(shell: &mut Shell, glob: &Arg, target: &Arg) {
    let mut in_target = target.join(&glob.base());
    if target.whole
        && let Some(pattern) = &glob.pattern
    {
        let names = pattern.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        in_target.pattern = Some(format!("{}/{names}", Pattern::escape(&target.text)));
    }
    let threatened = shell.matched(&[in_target]);
    shell.changes_all(Write, Modify, &threatened);
}

/// Records that what one directory holds is copied into another.
pub fn copy_entries(shell: &mut Shell, source: &Arg, target: &Arg) {
    if !shell.exists(target) {
        return shell.overwrites(target);
    } else if !shell.exists(source) {
        return shell.fills(target);
    }
    shell.entries(source).iter().for_each(|entry| shell.overwrites(&target.join(entry)));
}

/// `rsync` and `scp`.
pub fn sync(shell: &mut Shell, call: &Invocation) {
    const RSYNC: &str = "-e -f -B -T --backup? --rsh --exclude --include --filter --exclude-from --include-from --files-from \
        --backup-dir --link-dest --chmod --chown --log-file --port --bwlimit --timeout --rsync-path";
    let options = Options::parse(call.args, if call.name == "scp" { "-P -i -o -F -J -c -l -S" } else { RSYNC });
    let is_remote =
        |path: &Arg| path.text.split('/').next().is_some_and(|first| first.contains(':') && first.len() > 2);
    shell.verdict.at_least(Write);
    if options.has("-n --dry-run") {
        return;
    }
    let Some((target, sources)) = options.operands.split_last() else { return };
    let deletes = options.has_starting("--del");
    if deletes {
        shell.verdict.at_least(Risky);
    }
    for source in sources {
        if options.has("--remove-source-files") && !is_remote(source) {
            shell.changes(Risky, Remove, source);
        }
        if is_remote(target) {
            continue;
        }
        let copies_contents = call.name == "rsync" && (source.ends_with_slash() || source.base().is("."));
        if copies_contents && deletes {
            shell.changes(Risky, Remove, &target.join(&Arg::known(".")));
        } else if copies_contents && is_remote(source) {
            shell.overwrites(&target.inside());
        } else if copies_contents {
            copy_entries(shell, source, target);
        } else if sources.len() > 1 || target.ends_with_slash() || shell.is_dir(target) || shell.is_dir(source) {
            let without_host = source.with(source.text.rsplit(':').next().unwrap_or_default());
            shell.overwrites(&target.join(&without_host.base()));
        } else {
            shell.overwrites(target);
        }
    }
}

/// `chmod` and the like. A directory is named only if what is in it changes too.
pub fn attributes(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "");
    shell.verdict.at_least(Write);
    let recursive = options.has("-R --recursive");
    // A mode such as `-x` looks like an option.
    for file in options.after_operand_unless("--reference -r -w -x -X") {
        match shell.locate(file) {
            // Unlike most commands that are given the whole project, this does change every file in it.
            Some(path) if recursive && path == shell.place.project() && !shell.place.is_home(&path) => {
                shell.verdict.name(path, shell.place)
            }
            path if recursive || path.as_ref().is_some_and(|path| !path.is_dir()) => shell.changes(Write, Modify, file),
            _ => {}
        }
    }
}

/// `gzip` and the like replace a file with another.
pub fn compress(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "-S -T --suffix --threads");
    if options.has("-c -l -t --stdout --list --test") {
        return shell.writes_if(options.uncertain);
    }
    shell.verdict.at_least(Write);
    let suffix = match call.name {
        "bzip2" | "bunzip2" => ".bz2",
        "gzip" | "gunzip" => ".gz",
        _ => ".xz",
    };
    for file in &options.operands {
        if !options.has("-k --keep") {
            shell.changes(Risky, Remove, file);
        }
        let other = file.text.strip_suffix(suffix).map_or_else(|| format!("{}{suffix}", file.text), String::from);
        if file.whole && file.pattern.is_none() {
            shell.overwrites(&Arg::known(other));
        }
    }
}

pub fn tar(shell: &mut Shell, call: &Invocation) {
    let mut args = call.args.to_vec();
    if let Some(letters) = args.first_mut().filter(|first| !first.text.starts_with('-')) {
        // The old style: letters without a dash, whose value comes after all of them.
        letters.text =
            format!("-{}{}", letters.text.replace('f', ""), if letters.text.contains('f') { "f" } else { "" });
    }
    let options = Options::parse(&args, "-f -C -T -X -I --file --directory --exclude --strip-components");
    if options.has("-t --list") && options.only("-t -v -f -z -j -J --list --verbose --file") {
        return;
    }
    shell.verdict.at_least(Write);
    let dir = options.value("-C --directory").unwrap_or_else(|| Arg::known("."));
    if options.has("-x --extract --get") {
        if !options.has("--strip-components") {
            options.operands.iter().for_each(|member| shell.changes(Write, Modify, &dir.join(member)));
        }
        return shell.fills(&dir);
    }
    options.values("-f --file").iter().filter(|file| !file.is("-")).for_each(|file| shell.overwrites(file));
    if options.has("--remove-files") {
        options.operands.iter().for_each(|file| shell.changes(Risky, Remove, &dir.join(file)));
    }
}

pub fn unzip(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "-d -P");
    if options.uncertain || !options.has("-l -p -t") {
        let dir = options.value("-d").unwrap_or_else(|| Arg::known("."));
        options.after(1).iter().for_each(|member| shell.changes(Write, Modify, &dir.join(member)));
        shell.verdict.at_least(if options.has("-o") { Risky } else { Write });
        if options.has("-o") { shell.fills(&dir) } else { shell.changes_under(Modify, &dir) }
    }
}

pub fn zip(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "-x -i -P");
    shell.changes_all(Write, Modify, options.operands.get(..1).unwrap_or_default());
    if options.has("-m --move") {
        shell.changes_all(Risky, Remove, options.after(1));
    }
}

pub fn dd(shell: &mut Shell, call: &Invocation) {
    shell.verdict.at_least(Write);
    for (arg, file) in call.args.iter().filter_map(|arg| Some((arg, arg.text.strip_prefix("of=")?))) {
        let at_home = file.strip_prefix("~/").zip(shell.place.home()).map(|(rest, home)| format!("{home}/{rest}"));
        shell.changes(Risky, Modify, &arg.with(at_home.as_deref().unwrap_or(file)));
    }
}

pub fn patch(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "-p -i -d -o -r -F --input --directory --output --strip");
    let dir = options.value("-d --directory").unwrap_or_else(|| Arg::known("."));
    match options.value("-o --output").as_ref().or(options.operands.first()) {
        Some(file) => shell.changes(Write, Modify, &dir.join(file)),
        None => shell.changes_under(Modify, &dir),
    }
}

/// Codex's patch tool, called through the shell.
pub fn apply_patch(shell: &mut Shell, call: &Invocation) {
    shell.verdict.at_least(Write);
    for file in patch::files(&joined(if call.args.is_empty() { &call.input } else { call.args })) {
        let path = Arg::known(file.path);
        if file.is_removed {
            shell.changes(Risky, Remove, &path);
        } else {
            shell.changes(Write, Modify, &path);
        }
    }
}

/// Two programs go by this name, and they disagree on where the files begin.
pub fn rename(shell: &mut Shell, call: &Invocation) {
    let mut files = Options::parse(call.args, "").after(1).to_vec();
    files.retain(|file| !file.whole || shell.exists(file));
    shell.changes_all(Risky, Remove, &files);
}

/// What `mktemp` makes is nobody's yet, so its removal threatens nothing.
pub fn mktemp(shell: &mut Shell, call: &Invocation) {
    shell.verdict.at_least(Write);
    if Options::parse(call.args, "").operands.is_empty() {
        shell.stream = vec![Arg::starting("/tmp/tmp.")];
    }
}
