use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::{super::parse::parse, *};
use crate::Class;

const PIECES: &[&str] = &[
    " ",
    " ",
    " ",
    "\n",
    ";",
    ";;",
    "&",
    "&&",
    "||",
    "|",
    "(",
    ")",
    "((",
    "))",
    "{",
    "}",
    "{ ",
    " }",
    "[[ ",
    " ]]",
    "'",
    "\"",
    "`",
    "\\",
    "$",
    "$(",
    "${",
    "$((",
    "$'",
    "\\x",
    "\\u",
    "<(",
    "<",
    ">",
    ">&",
    "<<E",
    "<<-'E'",
    "\nE\n",
    "<<<",
    "#",
    "!",
    "=",
    "+=",
    "~",
    "*",
    "?",
    "[",
    "]",
    "**/",
    ",",
    "..",
    "%",
    ":-",
    "-",
    "--",
    "/",
    ".",
    "1",
    "99",
    "é",
    "日",
    "\0",
    "x",
    "$x",
    "x=",
    "x=$x$x;",
    "{a,b}",
    "{1..9}",
    "{}",
    "if ",
    "then ",
    "fi",
    "for x in ",
    "do ",
    "done",
    "while ",
    "case x in ",
    "esac",
    "f()",
    "rm ",
    "cp ",
    "cd ",
    "sed -i",
    "sh -c ",
    "eval ",
    "xargs -I",
    "find -exec ",
    "sudo ",
    "git ",
    "echo ",
    "read x",
    "tar ",
    "pwsh -c ",
    "Move-Item ",
    "rsync ",
    "oops run ",
    "src",
    "*(",
    "(D)",
    ">!",
    ":r",
    "%TEMP%",
    "$x = ",
    "c:",
];

fn text(most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..most).prop_map(|pieces| pieces.concat())
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// The most steps that parsing takes for a byte, on the inputs here.
const PARSE_STEPS: usize = 64;

#[track_caller]
fn assert_linear(disk: &Disk, command: &str) {
    for dialect in [Dialect::Posix, Dialect::PowerShell] {
        let grammars = grammars(dialect, System::HERE);
        let parsing: usize = grammars.iter().map(|grammar| parse(command, *grammar).steps).sum();
        assert!(parsing <= grammars.len() * PARSE_STEPS * (command.len() + 1), "{parsing} steps for {command:.200?}");
        let verdict = classify(command, dialect, &disk.place);
        assert!(
            verdict.steps <= 2 * grammars.len() * budget(command) + parsing,
            "{} steps for {command:.200?}",
            verdict.steps
        );
        assert!(verdict.paths.iter().all(|path| path.is_absolute()), "{verdict:?}");
        assert!(verdict.class != Class::Read || verdict.paths.is_empty() && !verdict.sweep, "{command:?}: {verdict:?}");
    }
}

#[test]
fn any_text_is_read_without_panic_in_linear_steps() {
    let disk = Disk::new();
    proptest!(seeded(10_000), |(command in text(24))| assert_linear(&disk, &command));
}

/// Work that grows faster than the text shows when a piece is repeated, or nested in itself.
#[test]
fn repeating_and_nesting_stay_linear() {
    let disk = Disk::new();
    proptest!(seeded(300), |(start in text(3), open in text(4), close in text(3))| {
        assert_linear(&disk, &[start, open.repeat(1000), close.repeat(1000)].concat());
    });
}

#[test]
fn small_texts_that_ask_for_endless_work_are_given_up_on() {
    let disk = Disk::new();
    let bombs = [
        format!("echo {}", "{a,b}".repeat(40)),
        format!("x=a; {} echo $x", "x=$x$x;".repeat(60)),
        format!("{} ls {}", "for x in {1..99}; do ".repeat(9), "; done".repeat(9)),
        format!("{}ls{}", "( ".repeat(10_000), " )".repeat(10_000)),
        format!("{}ls", "sudo ".repeat(10_000)),
        "x='eval $x; eval $x'; eval $x".into(),
        "f() { f; f; }; f".into(),
        format!("echo {}", "x".repeat(MAX_COMMAND)),
    ];
    for bomb in bombs {
        assert_linear(&disk, &bomb);
        let verdict = disk.judge(&bomb);
        assert_eq!((verdict.class, verdict.sweep), (Class::Write, true), "{bomb:.80}");
    }
}

#[test]
fn long_ordinary_commands_are_read_to_the_end() {
    let disk = Disk::new();
    let document = format!("cat > a <<EOF\n{}EOF\nrm b", "a line of $HOME, with {braces}\n".repeat(30_000));
    let list = format!("{}rm a b", "cd src && grep -n 'x y' api.py | head -3; cd ..\n".repeat(5_000));
    for command in [document, list] {
        assert_eq!(disk.names(&disk.judge(&command)), "a b");
    }
}
