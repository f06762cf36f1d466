//! The completions, in the real shells.

use std::fs;

use oops_toolkit::verbs::VERBS;

use crate::{
    CHECKOUT, TOOLS, Words, spellings,
    support::{World, skip},
    words,
};

/// Runs its arguments on a terminal, and types its input there. A shell that is stuck is hung up on.
const TERMINAL: &str = "python3 -c 'import pty, signal, sys; signal.alarm(300); pty.spawn(sys.argv[1:])'";

/// In both shells, `Escape *` then puts all that is on offer on the line.
const BASHRC: &str = "source $COMPLETIONS/oops.bash";
const ZSHRC: &str = r"
    fpath=($COMPLETIONS $fpath); autoload compinit; compinit -u
    zstyle '*' list-grouped false
    everything() { _main_complete; compstate[insert]=all }
    zle -C everything complete-word everything; bindkey -e; bindkey '\e*' everything";
/// Notes a line's words, but for so many that were typed.
const NOTE: &str = r#"note() { shift $(($1 + 1)); echo " $*" >> ~/offers; }"#;

/// What a shell offers at the end of each line.
fn offers(world: &World, shell: &str, lines: &[&str]) -> Vec<Words> {
    for (file, text) in [(".bashrc", BASHRC), (".zshrc", ZSHRC), ("offers", "")] {
        fs::write(world.home.join(file), text).unwrap();
    }
    let start = match shell {
        "bash" => format!("{TERMINAL} bash"),
        "zsh" => format!("{TERMINAL} zsh --no-globalrcs"),
        _ => "fish --no-config -C 'source $COMPLETIONS/oops.fish'".into(),
    };
    let keys = |line: &&str| match shell {
        "fish" => format!("echo (complete -C '{line}' | cut -f1) >> ~/offers\n"),
        _ => format!("{line}\x1b*\x01note {} \n", line.matches(' ').count()),
    };
    // A terminal may hold as little as 1 KiB that has been typed ahead.
    for lines in lines.chunks(16) {
        let note = if shell == "fish" { "" } else { NOTE };
        let typed = format!("{note}\n{}exit\n", lines.iter().map(keys).collect::<String>());
        let ran = world.feed(&format!("COMPLETIONS='{CHECKOUT}/completions' TERM=xterm {start}"), typed.as_bytes());
        assert_eq!(ran.code, 0, "{ran:?}");
    }
    let offers = fs::read_to_string(world.home.join("offers")).unwrap();
    assert_eq!(offers.lines().count(), lines.len(), "{offers}");
    offers.lines().map(|line| words(line.split_whitespace().map(|word| word.trim_end_matches('=')))).collect()
}

/// Lines, and what should be on offer after each.
fn cases(world: &World) -> Vec<(String, Words)> {
    let mut cases = Vec::new();
    for tool in TOOLS {
        let verbs = VERBS
            .iter()
            .filter(|verb| verb.runs[0] == tool.name && verb.name != "log")
            .map(|verb| format!("oops {}", verb.name));
        cases.extend(verbs.chain([tool.name.into()]).map(|command| (format!("{command} -"), words(spellings(tool)))));
        // A flag that takes one of a few words names them when it is given another.
        for flag in ["--color", "--agent", "--backend", "--on-conflict"] {
            if spellings(tool).any(|name| name == flag) {
                let refusal = world.run(&format!("{} {flag} nonsense", tool.name)).stderr;
                let choices = refusal.split_once("one of ").and_then(|(_, rest)| rest.split_once(", not"));
                cases.push((format!("{} {flag} ", tool.name), words(choices.expect(&refusal).0.split(", "))));
            }
        }
    }
    cases.push(("oops log -".into(), words(spellings(&oops_toolkit::log::TOOL))));
    let verbs = words(VERBS.iter().map(|verb| verb.name).chain(["help"]));
    cases.extend(["oops ", "oops help ", "oops -C src --color never "].map(|line| (line.into(), verbs.clone())));
    cases.push(("oops-hook ".into(), words(["install", "uninstall", "doctor", "wired"])));

    let snap = |flags: &str| world.records(&format!("oops-snap {flags}"))[0]["id"].as_str().unwrap().to_owned();
    let (listed, unlisted) = (Words::from([snap("-m 'a: $(b) c'"), snap("")]), snap("--trigger post-turn"));
    for start in ["oops to", "oops revert -n", "oops show", "oops diff", "oops drop", "oops-restore --on-conflict skip"]
        .into_iter()
        .chain(["oops-prune --pin", "oops-prune --unpin", "oops-prune --drop", "oops cat", "oops-show"])
    {
        cases.push((format!("{start} "), listed.clone()));
    }
    cases.push((format!("oops to {}", &unlisted[..8]), [unlisted].into()));
    world.sh("mkdir ~/other");
    cases.push(("oops -C ~/other to ".into(), [snap("-C ~/other")].into()));
    cases.push(("oops to 3f9c -- src/se".into(), words(["src/session.py"])));
    cases
}

fn check(shell: &str) {
    let world = World::project("");
    if world.run(&format!("command -v {shell} && command -v python3")).code != 0 {
        return skip(&format!("{shell} or python3 is not installed"));
    }
    let cases = cases(&world);
    let lines: Vec<&str> = cases.iter().map(|(line, _)| line.as_str()).collect();
    for ((line, wanted), offered) in cases.iter().zip(offers(&world, shell, &lines)) {
        assert_eq!(&offered, wanted, "after `{line}`");
    }
}

#[test]
fn bash_offers_flags_verbs_and_ids() {
    check("bash");
}

#[test]
fn zsh_offers_flags_verbs_and_ids() {
    check("zsh");
}

#[test]
fn fish_offers_flags_verbs_and_ids() {
    check("fish");
}
