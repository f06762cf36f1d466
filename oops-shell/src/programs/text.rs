//! Programs that print or edit text.

use std::{iter::Peekable, str::Chars};

use super::invocation::Invocation;
use crate::{
    arg::Arg,
    class::Class::{Risky, Write},
    naming::FileAction::Modify,
    options::{Options, listed},
    shell::Shell,
};

/// A filter prints some of its input, unless it is given files.
pub fn filter(_: &mut Shell, call: &Invocation) -> Vec<Arg> {
    let reads_input = Options::parse(call.args, "-n -c -k -t").operands.is_empty();
    if reads_input { call.input.clone() } else { vec![Arg::unknown()] }
}

pub fn grep(_: &mut Shell, call: &Invocation) -> Vec<Arg> {
    let options = Options::parse(call.args, "-e -f -m -A -B -C -g --include --exclude --exclude-dir --glob");
    match options.after_operand_unless("-e -f --files") {
        [] if !options.has("-o -r -R -l") => call.input.clone(),
        files @ [_, ..] if options.has("-l -L --files-with-matches") => files.iter().map(Arg::inside).collect(),
        _ => vec![Arg::unknown()],
    }
}

pub fn ripgrep(shell: &mut Shell, call: &Invocation) {
    shell.writes_if(Options::parse(call.args, "-e -g").may_have("--pre --hostname-bin"));
    shell.stream = grep(shell, call);
}

pub fn echo(shell: &mut Shell, call: &Invocation) -> Vec<Arg> {
    let options = Options::leading(call.args, if call.name == "printf" { "-v" } else { "" });
    options.values("-v").iter().for_each(|name| shell.set(&name.text, vec![Arg::unknown()]));
    match options.operands.as_slice() {
        [format, values @ ..] if call.name == "printf" && listed(r"%s %s\n %s\0", &format.text) => values.to_vec(),
        [format] if call.name == "printf" => vec![format.with(format.text.replace(r"\n", "\n").replace(r"\0", "\n"))],
        _ if call.name == "printf" => vec![Arg::unknown()],
        words => words.to_vec(),
    }
}

/// `ls *.jpg` prints what the glob matches. Of a directory it prints bare names.
pub fn ls(_: &mut Shell, call: &Invocation) -> Vec<Arg> {
    let operands = Options::parse(call.args, "").operands;
    let globs = !operands.is_empty() && operands.iter().all(|operand| operand.pattern.is_some());
    if globs { operands } else { vec![Arg::unknown()] }
}

pub fn path(shell: &mut Shell, call: &Invocation) -> Vec<Arg> {
    vec![match (call.name, call.args) {
        ("dirname", [path]) => path.parent(),
        ("basename", [path]) => path.base(),
        ("realpath", [path]) if !path.is("") => shell.absolute(path),
        _ => Arg::unknown(),
    }]
}

/// `sort -o FILE` and the like.
pub fn output_option(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "-o --output");
    shell.writes_if(options.may_have("-o --output --compress-program") || call.name == "tree" && options.has("-R"));
    options.values("-o --output").iter().for_each(|file| shell.overwrites(file));
    if call.name == "sort" {
        shell.stream = filter(shell, call);
    }
}

/// `uniq IN OUT` and the like.
pub fn output_operand(shell: &mut Shell, call: &Invocation) {
    // To xxd, `-ps` is one option.
    let options = Options::parse(
        call.args,
        if call.name == "uniq" { "-f -s -w" } else { "-c -g -l -s -o -n -p? -b? -i? -r? -a? -u?" },
    );
    shell.writes_if(options.uncertain);
    options.after(1).iter().for_each(|file| shell.overwrites(file));
    if call.name == "uniq" && options.operands.is_empty() {
        shell.stream.clone_from(&call.input);
    }
}

pub fn sed(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, "-e -f -l -i? -I? --expression --file --line-length");
    let in_place = options.has("-i -I --in-place");
    let mut scripts = options.values("-e --expression");
    let mut files = options.after(0);
    // BSD's sed takes the backup suffix as a word of its own.
    if in_place && files.first().is_some_and(|suffix| listed(".bak .orig .tmp", &suffix.text) || suffix.is("")) {
        files = &files[1..];
    }
    if !options.has("-e --expression -f --file")
        && let [script, rest @ ..] = files
    {
        scripts = vec![script.clone()];
        files = rest;
    }
    shell.writes_if(options.may_have("-f --file"));
    for script in &scripts {
        let written = sed_writes(&script.text);
        shell.writes_if(!script.whole || written.is_none());
        written.unwrap_or_default().iter().for_each(|file| shell.overwrites(&script.with(file)));
    }
    if in_place {
        edit_in_place(shell, files, options.value("-i -I --in-place"));
    }
}

fn edit_in_place(shell: &mut Shell, files: &[Arg], backup: Option<Arg>) {
    shell.changes_all(Risky, Modify, files);
    for file in files.iter().filter(|file| file.whole && file.pattern.is_none()) {
        if let Some(suffix) = &backup
            && shell.spend(suffix.text.len())
        {
            shell.changes(Risky, Modify, &suffix.with(format!("{}{}", file.text, suffix.text)));
        }
    }
}

/// The files that a sed script writes, unless it runs a command or is not understood.
fn sed_writes(script: &str) -> Option<Vec<String>> {
    fn skip_past(chars: &mut Peekable<Chars>, delimiter: char) -> Option<()> {
        let mut in_brackets = false;
        loop {
            match chars.next()? {
                // Seds disagree on whether a delimiter inside brackets ends the pattern.
                c if c == delimiter => return (!in_brackets).then_some(()),
                c @ ('[' | ']') => in_brackets = c == '[',
                '\\' => {
                    chars.next();
                }
                _ => {}
            }
        }
    }
    let mut chars = script.chars().peekable();
    let mut files = Vec::new();
    while let Some(command) = chars.next() {
        match command {
            '/' => skip_past(&mut chars, '/')?,
            's' | 'y' => {
                let delimiter = chars.next()?;
                // The pattern, the replacement, and then the flags.
                skip_past(&mut chars, delimiter)?;
                skip_past(&mut chars, delimiter)?;
                while chars.next_if(|flag| "gpiImM".contains(*flag) || flag.is_ascii_digit()).is_some() {}
            }
            'w' | 'W' => files.push(chars.by_ref().take_while(|c| *c != '\n').collect::<String>().trim().into()),
            _ if command.is_ascii_digit() || " \t\n;,$!+~{}=IpPdDnNqQgGhHxlz".contains(command) => {}
            _ => return None,
        }
    }
    Some(files)
}

pub fn awk(shell: &mut Shell, call: &Invocation) {
    let options = Options::leading(call.args, "-F -v -f -i -e --include --file");
    if options.values("-i --include").iter().any(|library| library.text.starts_with("inplace")) {
        return shell.changes_all(Risky, Modify, options.after_operand_unless("-f -e --file"));
    }
    let harmless = |program: &Arg| {
        let printing = program.text.split_once("print").map_or("", |(_, rest)| rest);
        let escapes = ["system", "getline", "@"].iter().any(|word| program.text.contains(word));
        program.whole && !escapes && !printing.contains(['>', '|'])
    };
    shell.writes_if(!options.only("-F -v") || !options.operands.first().is_some_and(harmless));
}

/// `perl -pi -e SCRIPT FILE…` and the like.
pub fn in_place(shell: &mut Shell, call: &Invocation) {
    let options = Options::parse(call.args, if call.name == "yq" { "" } else { "-e -E -I -M? -m? -r? -F? -i?" });
    shell.verdict.at_least(Write);
    if options.has("-i --inplace --in-place") {
        let mut files = options.after_operand_unless("-e -E");
        // `yq eval SCRIPT FILE` has one more word before its files.
        if listed("e eval", options.verb()) {
            files = files.get(1..).unwrap_or_default();
        }
        edit_in_place(shell, files, options.value("-i"));
    }
}
