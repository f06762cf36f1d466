//! What is taken for a tool's own, and what is moved without being saved.

use crate::*;

const IGNORED: &str = "printf 'build/\\n*.log\\nnotes/\\n*.iso\\n' > .gitignore; git add -A; git commit -qm ignore
    mkdir build; echo mine > build/deploy.sh; seq 99 > trades.log\n";

fn project(then: &str) -> World {
    World::project(&format!("{IGNORED}{then}"))
}

#[test]
fn a_guess_is_saved_when_a_call_names_it() {
    let set_up =
        format!("{IGNORED}mkdir -p .jj/repo .gradle; echo op > .jj/repo/op; echo k > .gradle/gradle.properties");
    for command in ["rm -rf build", "rm *.log", "echo x > build/deploy.sh", "rm -rf .jj .gradle", "mv build out"] {
        comes_back_both_ways(&set_up, &[command]);
    }
    let world = project("");
    let before = world.tree();
    let id = field(&world.records("oops-snap --also build"), "id").remove(0);
    world.sh(&format!("rm -r build; oops to {id} -f"));
    world.expect(&before);
}

#[test]
fn what_is_certainly_regenerable_or_over_the_budget_stays_out_and_the_preview_says_so() {
    let world = project(
        "mkdir node_modules build/many; echo dependency > node_modules/x; head -c 40000000 /dev/zero > build/large
         cd build/many; seq 2500 | xargs touch",
    );
    world.agent("s").turn("clean", &["rm -rf build node_modules"]);
    let records = world.records("oops undo -f --json");
    assert_eq!(plan(&records), ["create build/deploy.sh", "keep build/large", "keep build/many", "keep node_modules"]);
    assert!(field(&records, "reason").iter().all(|why| why.contains("will not come back")));
    assert!(!world.store_holds("dependency"));
}

#[test]
fn a_log_or_a_build_that_has_been_written_since_does_not_hold_undo_up() {
    let world = project("");
    let agent = world.agent("s");
    agent.turn("earlier", &["rm b"]);
    agent.turn("build", &["echo 1 > a; echo started > dev.log; rm -r build; mkdir build; echo new > build/deploy.sh"]);
    agent.turn("test", &["echo passed > test.log"]);
    world.sh("echo request >> dev.log; echo newer > build/deploy.sh; echo again > test.log; oops undo -f");
    assert_eq!(world.sh("cat a dev.log build/deploy.sh; test ! -e b"), "a\nstarted\nrequest\nnewer\n");
    assert_eq!(world.sh("oops undo --ignored -f -- build >/dev/null; cat build/deploy.sh"), "mine\n");
}

#[test]
fn a_marker_hides_only_what_git_ignores() {
    for marker in ["pyvenv.cfg", "CACHEDIR.TAG"] {
        let world = project(&format!(
            "mkdir -p api/lib notes/env; touch api/{marker} notes/env/{marker}; echo wip > api/new.py; echo lib > api/.gitignore
             echo dependency | tee api/lib/x > notes/env/y"
        ));
        comes_back(&world, &[hidden(&world, "rm api/new.py")], UNDO);
        assert!(!world.store_holds("dependency"), "{marker}");
    }
}

#[test]
fn a_name_that_only_ends_like_a_databases_log_is_an_ordinary_file() {
    let set_up = "mkdir notes; echo diary > notes/work-journal; echo w > notes/work; echo x > notes/side-wal";
    for script in ["rm notes/work-journal", "rm notes/side-wal", "rm notes/*"] {
        let world = project(set_up);
        comes_back(&world, &[hidden(&world, script)], UNDO);
    }
    let world = project("echo w > work");
    world.agent("s").turn("edit", &["echo x > work"]);
    assert_eq!(world.sh("echo later > work-journal; oops undo -f >/dev/null; cat work work-journal"), "w\nlater\n");
}

#[test]
fn undoing_a_move_moves_back_what_was_never_saved() {
    let set_up = "git config oops.maxFile 1k; git config oops.secrets never; mkdir -p src/node_modules/x ~/away
        echo m > src/node_modules/x/index.js; seq 999 > src/disk.iso; echo K=1 > src/.env";
    for commands in [
        &["mv src lib"][..],
        &["sh ~/script"],
        &["git mv src lib", "mkdir deep; mv lib deep/er"],
        &["mv src/disk.iso other.iso"],
        &["mv src/node_modules ."],
        &["mv src ~/away/"],
    ] {
        let world = project(set_up);
        hidden(&world, "mv src lib");
        let before = world.tree();
        world.agent("s").turn("move", commands);
        let after = world.tree();
        world.sh("oops undo -f");
        assert_eq!(world.tree(), before, "{commands:?}");
        world.sh("oops redo -f");
        assert_eq!(world.tree(), after, "{commands:?}");
    }
}

#[test]
fn a_new_file_is_not_taken_for_a_moved_one() {
    let world = project("git config oops.maxFile 1k; seq 999 > old.iso; touch -t 202001010000 old.iso");
    world.agent("s").turn("replace", &["rm old.iso; seq 999 -1 1 > new.iso"]);
    world.exits(4, "oops undo -f");
    world.sh("test -e new.iso; test ! -e old.iso");
}

#[test]
fn a_small_file_in_a_crowd_and_a_large_one_that_is_named_itself_are_saved() {
    let world =
        project("head -c 40000000 /dev/zero > trades.log; for n in $(seq 2100); do printf %99s > build/$n.o; done");
    world.agent("s").turn("clean", &["rm -rf build; echo > trades.log"]);
    assert_eq!(
        world.sh("oops undo -f >/dev/null; cat build/deploy.sh; wc -c < trades.log | xargs"),
        "mine\n40000000\n"
    );
}

#[test]
fn new_output_that_undo_leaves_is_named() {
    let world = project("rm -r build");
    world.agent("s").turn("configure", &["mkdir -p build && mkdir build/many && touch build/cache && sh -c 'cd $0; seq 2100 | xargs touch' build/many"]);
    assert!(world.sh("oops undo -f").contains("build/many"));
}
