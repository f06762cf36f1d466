//! `oops log`: what each row did.

use crate::{TWO_HUNKS, World, assert_has, assert_lacks, turn};

#[test]
fn a_row_shows_its_prompt_commands_commits_and_its_own_patch() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("spell the numbers", &[TWO_HUNKS, "git commit -qam 'Spell two numbers'"]);
    agent.turn("start again", &["echo later > src/api.py"]);
    let id = turn(&world, "spell");
    let patch = world.sh(&format!("oops log -p {id}"));
    assert_has(&patch, &["spell the numbers", "$ git commit", "Spell two numbers", "-3\n+three\n", "+twenty-five"]);
    assert_lacks(&patch, &["later"]);

    let all = world.sh("oops log");
    assert!(all.find("start again") < all.find("spell the numbers"), "{all}");
    assert_lacks(&all, &["@@", "+2 -2"]);
    assert_has(&world.sh("oops log --stat --grep spell"), &["M src/api.py  +2 -2"]);
    assert_lacks(&world.sh("oops log -pn1"), &["spell"]);
    assert_eq!(world.records("oops log --json -p -n 1")[0]["patches"][0]["path"], "src/api.py");
}

#[test]
fn a_turn_does_not_show_what_the_user_wrote_meanwhile_or_since() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.prompt("edit a");
    agent.write("a", "by the agent\n");
    world.sh("echo by hand > b");
    agent.write("c", "new\n");
    agent.stop();
    world.sh("echo afterwards >> a");
    assert_lacks(&world.sh(&format!("oops log -p {}", turn(&world, "edit a"))), &["by hand", "afterwards"]);
    assert_has(&world.sh("oops log -p"), &["+by hand", "+afterwards", "+by the agent"]);
}

#[test]
fn paths_narrow_the_rows_and_their_patches() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("both", &["echo one >> a; echo two >> src/session.py"]);
    agent.turn("other", &["echo three >> b"]);
    for command in ["oops log -p -- src", "oops log -p src/session.py", "cd src; oops log -p -- session.py"] {
        let shown = world.sh(command);
        assert_has(&shown, &["both", "+two"]);
        assert_lacks(&shown, &["+one", "other"]);
    }
}

#[test]
fn git_applies_the_log_of_a_row_whatever_its_prompt_says() {
    let world = World::project("cp -R . ../copy");
    let prompt = "fix this:\ndiff --git a/b b/b\n--- a/b\n+++ b/b\n@@ -1 +1 @@\n-b\n+wrong\n";
    world.agent("s").turn(prompt, &[TWO_HUNKS, "rm a; printf 'no end' > 'new file'"]);
    world.sh("oops log -p -n 1 | git -C ../copy apply");
    crate::support::assert_same(&crate::support::tree(&world.top.join("work/copy")), &world.tree());
}

#[test]
fn until_leaves_later_rows_out() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("early", &["echo 1 >> a"]);
    let time = world.records("oops-snap")[0]["time"].as_str().unwrap().to_owned();
    agent.turn("late", &["echo 2 >> a"]);
    let shown = world.sh(&format!("oops log --until {time}"));
    assert_has(&shown, &["early"]);
    assert_lacks(&shown, &["late"]);
}

#[test]
fn a_bad_filter_or_id_fails_and_an_empty_timeline_does_not() {
    let world = World::project("");
    assert_eq!(world.sh("oops log -p"), "");
    world.sh("oops snap");
    assert_has(&world.exits(2, "oops log --since soon").stderr, &["--since"]);
    assert_has(&world.exits(1, "oops log nonsense").stderr, &["nonsense"]);
}

#[test]
fn commits_that_a_turn_pulled_are_not_listed_as_its_own() {
    let world = World::project(
        "git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q; git clone -q ../remote ../theirs
        git -C ../theirs commit -q --allow-empty -m Theirs; git -C ../theirs push -q",
    );
    let commands = ["git pull -q origin main", "git commit -q --allow-empty -m Ours; git push -q origin main"];
    world.agent("s").turn("sync", &commands);
    let commits = world.records("oops log --json -n 1").remove(0)["commits"].take();
    assert_eq!(commits.as_array().unwrap().iter().map(|commit| &commit["subject"]).collect::<Vec<_>>(), ["Ours"]);
}
