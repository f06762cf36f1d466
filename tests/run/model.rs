//! Random file operations, run for real and in a sandbox, must end in the same files.
//!
//! The seed is fixed. `PROPTEST_CASES` asks for more cases, and `PROPTEST_RNG_SEED` for others.

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::{rig::Rig, support};

suite!(both: a_commit_equals_the_real_thing_and_a_discard_equals_nothing);

/// Few names, so that operations meet. One sorts between a directory and what it holds.
fn path() -> impl Strategy<Value = String> {
    vec(select(&["p", "q", "p.x", "'s t'"][..]), 1..=3).prop_map(|names| names.join("/"))
}

/// Operations that would fail do nothing. Symlinks point nowhere, so that none leads outside.
fn operation() -> impl Strategy<Value = String> {
    let forms = [
        "mkdir -p A",
        "mkdir -p \"$(dirname A)\"; [ -L A ] || echo N > A",
        "mkdir -p \"$(dirname A)\"; [ -L A ] || echo N > A",
        "[ -L A ] || echo N >> A",
        "[ -f A ] && true > A",
        "[ -f A ] && touch A",
        "rm -rf A",
        "rm -rf A; mkdir A",
        "rm -rf A; echo N > A",
        "ln -s /nowhere/N A",
        "[ -f A ] && chmod 4N4 A",
        "[ -f A ] && chmod 7N0 A",
        "[ -d A ] && chmod 7N5 A",
        "case B/ in A/*) ;; *) [ -e B ] || [ -L B ] || mv A B;; esac",
        "[ -f A ] && [ ! -d B ] && mv -f A B",
        "[ -f A ] && [ ! -L B ] && cp -p A B",
    ];
    (select(forms.to_vec()), path(), path(), 0..8u8)
        .prop_map(|(form, a, b, n)| form.replace('A', &a).replace('B', &b).replace('N', &n.to_string()))
}

fn script(most: usize) -> impl Strategy<Value = String> {
    vec(operation(), 0..most).prop_map(|operations| format!("exec 2>/dev/null\n{}\ntrue", operations.join("\n")))
}

fn a_commit_equals_the_real_thing_and_a_discard_equals_nothing(rig: &Rig) {
    let mut config = Config { failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 16;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(7);
    }
    let cases = (script(40), vec(script(20), 1..=3), proptest::option::of(select(&["p", "q", "p/q", "q/p/p"][..])));
    let outcome = TestRunner::new(config).run(&cases, |(setup, runs, first)| {
        for (n, script) in [&setup].into_iter().chain(&runs).enumerate() {
            std::fs::write(rig.world.top.join(format!("tmp/script-{n}")), script).unwrap();
        }
        let each = |runner: &str| format!("for n in $(seq {}); do {runner} sh $TMPDIR/script-$n; done", runs.len());
        rig.sh("oops-run --discard; rm -rf ./*; sh $TMPDIR/script-0");
        let (before, wanted) = (rig.world.tree(), rig.for_real(&each("")));

        rig.sh(&each("run --"));
        prop_assert_eq!(rig.porcelain().is_empty(), before == wanted);
        rig.sh("oops-run --discard");
        support::assert_same(&rig.world.tree(), &before);

        rig.sh(&each("run --"));
        if let Some(path) =
            first.filter(|path| [&before, &wanted].iter().any(|tree| tree.contains_key(std::path::Path::new(path))))
        {
            rig.sh(&format!("oops-run --commit -- {path}"));
            prop_assert_eq!(rig.sh(&format!("oops-run --diff --porcelain -- {path}")), "");
        }
        rig.sh("oops-run --commit");
        support::assert_same(&rig.world.tree(), &wanted);
        Ok(())
    });
    outcome.unwrap();
}
