//! Git is the oracle for what is source.

use std::collections::BTreeSet;

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use crate::*;

const NAMES: [&str; 6] = ["a", "b.x", "C", "d e", "#f", "!g"];

/// The files in the snapshot's commit are those that `git check-ignore` does not name.
#[track_caller]
fn agrees_with_git(world: &World) {
    let names = |script: &str| world.sh(script).split('\0').map(String::from).collect::<BTreeSet<_>>();
    let all = "find . -name .git -prune -o ! -type d -print | cut -c3- | tr '\\n' '\\0'";
    let ignored = names(&format!("{all} | {{ git check-ignore -z --stdin || true; }}"));
    let commit = field(&world.records("oops-snap"), "commit").remove(0);
    let saved = names(&format!("git --git-dir='{}' ls-tree -rz --name-only {commit}", world.store().display()));
    assert_eq!(&saved - &BTreeSet::from([String::new()]), &names(all) - &ignored);
}

#[test]
fn every_source_of_rules_counts_and_a_change_to_any_is_noticed() {
    let world = World::project("mkdir -p d/e ~/.config/git; touch {.,d,d/e}/{x.one,x.two,X.THREE,keep.one}");
    for change in [
        "echo '*.one' > ~/.config/git/ignore",
        "echo '*.two' > ~/mine; git config --global core.excludesFile '~/mine'",
        "printf '!d/x.two\\n*.one' > .git/info/exclude",
        r"printf '\xef\xbb\xbf!keep.one\r\n*.three  \r\n' > d/.gitignore",
        "git config core.ignoreCase true",
        "echo /d/e/ > .gitignore; echo '!*' > d/e/.gitignore",
        "git add -f d/e/x.one",
        "git rm -q --cached d/e/x.one",
        "rm .gitignore; ln -s d/.gitignore .gitignore",
        "printf '[core]\\nexcludesFile = /dev/null\\n' > ~/more; git config --global \"includeIf.gitdir:$PWD/.path\" ~/more",
    ] {
        world.sh(change);
        agrees_with_git(&world);
    }
}

fn pattern() -> impl Strategy<Value = String> {
    let part = select(&["a", "b.x", "*.x", "*", "**", "?", "[A-C]", "d e", "d\\ *", "\\#f", "\\!g", "#f", "[!a]*"][..]);
    (select(&["", "", "!", "/", "!/"][..]), prop::collection::vec(part, 1..4), select(&["", "", "/", " "][..]))
        .prop_map(|(start, parts, end)| format!("{start}{}{end}\n", parts.join("/")))
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn random_patterns(files in prop::collection::vec(prop::collection::vec(pattern(), 0..5), 3)) {
        let world = World::empty();
        world.sh("git init -q");
        for (dir, patterns) in ["", "a", "a/C"].iter().zip(files) {
            std::fs::create_dir_all(world.root.join(dir)).unwrap();
            std::fs::write(world.root.join(dir).join(".gitignore"), patterns.concat()).unwrap();
        }
        for dir in ["", "a", "a/C", "a/C/d e", "C"] {
            std::fs::create_dir_all(world.root.join(dir)).unwrap();
        }
        for path in ["", "a", "a/C", "a/C/d e", "C"].iter().flat_map(|dir| NAMES.map(|name| world.root.join(dir).join(name))) {
            if !path.exists() {
                std::fs::write(path, "").unwrap();
            }
        }
        agrees_with_git(&world);
    }
}
