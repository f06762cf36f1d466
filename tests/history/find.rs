//! `oops find`: where a text, or a file, went.

use serde_json::Value;

use crate::{World, assert_has, assert_lacks};

/// Each match, as `CHANGE PATH:LINE`.
fn matches(records: &[Value]) -> Vec<String> {
    let all = records.iter().flat_map(|record| record["matches"].as_array().unwrap());
    all.map(|it| format!("{} {}:{}", it["change"].as_str().unwrap(), it["path"].as_str().unwrap(), it["line"]))
        .collect()
}

#[test]
fn it_finds_the_rows_that_added_and_removed_a_text_and_restore_takes_them() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("add refresh", &[r"printf 'import x\ndef refresh_token():\n' > src/auth.py"]);
    agent.turn("comment", &["echo '# more' >> src/auth.py"]);
    agent.turn("simplify", &["echo 'import x' > src/auth.py; echo kept >> a"]);
    let found = world.records("oops-find refresh_token");
    assert_eq!(matches(&found), ["removed src/auth.py:2", "added src/auth.py:2"]);
    assert_has(&world.sh("oops find refresh_token"), &["\"simplify\"", "- src/auth.py:2  def refresh_token():"]);
    assert_eq!(world.records("oops-find REFRESH_TOKEN").len(), 0);
    assert_eq!(world.records("oops-find -i REFRESH_TOKEN"), found);
    assert_eq!(world.records("oops-find --regex '^def re.*n' -- src"), found);
    assert_eq!(world.records("oops-find 'def re.*n'; oops-find refresh -- a").len(), 0);
    assert_has(&world.exits(2, "oops find --regex '('").stderr, &["regular expression"]);

    world.sh("oops-find refresh_token | oops-restore -f");
    assert_eq!(world.read("src/auth.py").unwrap(), "import x\ndef refresh_token():\n# more\n");
    assert_eq!(world.read("a").unwrap(), "a\nkept\n");
}

#[test]
fn a_text_that_came_and_went_within_one_turn_is_found() {
    let world = World::project("");
    world.agent("s").turn("try", &["echo needle >> a", "echo a > a"]);
    world.sh("oops-find needle | oops-restore -f");
    assert_eq!(world.read("a").unwrap(), "a\nneedle\n");
}

#[test]
fn local_data_and_edits_that_no_snapshot_has_seen_are_searched() {
    let world = World::project("echo notes.txt > .gitignore; echo needle > notes.txt; echo needle > b");
    world.agent("s").turn("tidy", &["echo > notes.txt"]);
    world.sh("echo b > b");
    let found = world.records("oops-find needle");
    assert_eq!(matches(&found), ["removed b:1", "removed notes.txt:1"]);
    assert_eq!(found[0]["what"], "you");
}

#[test]
fn deleted_lists_what_is_gone_and_not_what_came_back() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("tidy", &["rm a b", "mv src/api.py src/rest.py"]);
    agent.turn("mend", &["echo again > b"]);
    let shown = world.sh("oops find --deleted");
    assert_has(&shown, &["D a\n", "R src/api.py  moved to src/rest.py"]);
    assert_lacks(&shown, &["D b"]);
    world.sh("oops-find --deleted -- a | oops-restore -f");
    assert_eq!(world.read("a").unwrap(), "a\n");
}

#[test]
fn a_restore_passes_over_a_row_that_only_moved_the_text() {
    let world = World::project("echo needle | tee -a a b");
    let agent = world.agent("s");
    agent.turn("lose", &["echo a > a"]);
    agent.turn("move", &["mv b c"]);
    world.sh("oops-find needle | oops-restore -f; grep needle a; test ! -e b");
}
