//! The programs that only macOS or only Windows has.

use super::{files, invocation::Invocation};
use crate::{
    arg::Arg,
    class::Class::{Risky, Write},
    naming::FileAction::{Modify, Remove},
    options::{Options, listed},
    shell::Shell,
};

/// `ditto SOURCE… TARGET` merges directories, and packs or unpacks an archive.
pub fn ditto(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "--arch --bom --zlibCompressionLevel");
    shell.verdict.at_least(Write);
    let Some((target, sources)) = options.operands.split_last() else { return };
    for source in sources {
        if options.has("-x") {
            shell.fills(target);
        } else if options.has("-c") || !shell.is_dir(target) {
            shell.overwrites(target);
        } else if shell.is_dir(source) {
            files::copy_entries(shell, source, target);
        } else {
            shell.overwrites(&target.join(&source.base()));
        }
    }
}

/// `plutil -replace KEY -string VALUE FILE` and its kin change the file, unless `-o` names another.
pub fn plutil(shell: &mut Shell, call: &Invocation) {
    let has = |words| call.args.iter().any(|arg| listed(words, &arg.text));
    if !has("-convert -insert -replace -remove -extract -create") {
        return shell.writes_if(call.args.iter().any(Arg::may_be_option));
    }
    shell.verdict.at_least(Write);
    match call.args.iter().skip_while(|arg| !arg.is("-o")).nth(1) {
        Some(output) if output.is("-") => {}
        Some(output) => shell.overwrites(output),
        // A raw value is printed.
        None if has("-extract") && has("raw") => {}
        None => edit_existing(shell, call),
    }
}

/// For a program with options too many to list, which edits in place whichever of its words are files.
pub fn edit_existing(shell: &mut Shell, call: &Invocation) {
    shell.verdict.at_least(Write);
    for word in call.args {
        if shell.spend(1) && shell.exists(word) && !shell.is_dir(word) {
            shell.changes(Risky, Modify, word);
        }
    }
}

/// `robocopy SOURCE TARGET /MIR` and `xcopy SOURCE TARGET /E`. Git Bash needs two slashes before a switch.
pub fn copy_tree(shell: &mut Shell, call: &Invocation) {
    let has = |switches| call.args.iter().any(|arg| listed(switches, &arg.text.to_lowercase().replace("//", "/")));
    shell.verdict.at_least(Write);
    let [source, target, ..] = call.args else { return };
    if has("/mov /move") {
        shell.changes(Risky, Remove, source);
    }
    if has("/mir /purge") {
        shell.changes(Risky, Remove, target);
    } else if shell.is_dir(source) {
        files::copy_entries(shell, source, target);
    } else if shell.is_dir(target) {
        shell.overwrites(&target.join(&source.base()));
    } else {
        shell.overwrites(target);
    }
}
