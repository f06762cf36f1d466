//! Which turn undo means: the last one that did anything, and none in silence.

use serde_json::json;

use crate::*;

const DATA: &str = "echo data/ > .gitignore; git add -A; git commit -qm ignore; mkdir data; seq 50 > data/rows\n";

/// A project in which the agent has done one turn that the user wants to keep.
fn after_a_good_turn(world: &World) -> support::Agent<'_> {
    let agent = world.agent("s");
    agent.turn("good", &["echo good > good"]);
    agent
}

#[test]
fn a_turn_that_changed_no_source_is_listed_and_is_the_target() {
    for (command, path, code, named, way_back) in [
        (": > data/rows", "data/rows", 3, "--ignored", "oops undo --ignored -f; grep -q 50 data/rows"),
        ("echo 51 >> data/rows", "data", 3, "--ignored", "oops undo -f data/rows; ! grep -q 51 data/rows"),
        ("git branch -D side", ".git", 3, "branch side", "oops undo --git -f; git rev-parse side"),
        ("git add -A", ".git", 3, "staged for good", "oops undo --all -f; git diff --cached --quiet"),
        ("git commit -qm x --allow-empty", ".git", 3, "the commit \"x\"", "oops undo --git -f; ! git log | grep -qw x"),
        ("git config user.name X", ".git", 3, "config", "oops undo --git -f; ! git config user.name"),
        ("rm film", "film", 4, "not saved", "! oops undo --all -f"),
        (": > film", "film", 4, "had not been saved", "! oops undo --all -f"),
        ("cat film > b", "b", 4, "move it away", "mv b ~; oops undo -f; grep -q b b"),
        ("git init -q src", "src/.git", 3, "a new repository", "test -d src/.git"),
    ] {
        let world = World::project(&format!(
            "{DATA} git branch side; git config oops.maxFile 100k; head -c 204800 /dev/zero > film; echo film > .git/info/exclude"
        ));
        after_a_good_turn(&world).turn("bad", &[hidden(&world, command)]);
        for flags in ["", "--undoable", &format!("-- {path}")] {
            assert_eq!(
                field(&world.records(&format!("oops-list --trigger prompt {flags}")), "message")[0],
                "bad",
                "{command}"
            );
        }
        let said = world.run("oops undo -f");
        assert!(said.stdout.replace('\n', " ").contains(named), "{command}: {said:?}");
        assert_eq!(said.code, code, "{command}: {said:?}");
        world.sh(way_back);
        world.sh("test -e good");
    }
}

#[test]
fn a_file_that_a_chmod_has_hidden_is_named_and_comes_back_once_it_can_be_read() {
    let mut world = World::project("");
    if rustix::process::geteuid().is_root() {
        if world.run("setpriv --version").code != 0 {
            return support::skip("there is no setpriv to make permissions count for root");
        }
        // Every scan is by an `oops-snap` that has no such powers.
        let tools = world.top.join("tools");
        world.sh(&format!(
            r#"mkdir {0}; cd {0}; cp "$(command -v oops)" "$(command -v oops-restore)" "$(command -v oops-list)" .
            printf '#!/bin/sh\nexec setpriv --bounding-set=-dac_override,-dac_read_search %s "$@"\n' "$(command -v oops-snap)" > oops-snap
            chmod +x oops-snap"#,
            tools.display()
        ));
        world.env.insert("PATH".into(), format!("{}:{}", tools.display(), world.env["PATH"]));
    }
    let before = world.tree();
    let turn = |id: &str, command: &str| {
        let request =
            |trigger: &str| json!({"trigger": trigger, "session": "s", "turn": id, "call": id, "message": id});
        world.sh(&format!("echo '{}{}' | oops-snap --stdin; {command}", request("prompt"), request("pre-bash")));
        world.sh(&format!("echo '{}{}' | oops-snap --stdin", request("post-tool"), request("post-turn")));
    };
    turn("good", "echo good > good");
    turn("bad", "echo x > src/api.py; chmod 000 a src");
    assert!(world.exits(4, "oops undo -f").stdout.contains("chmod u+rwX a"));
    world.sh("chmod u+rwX a src; oops undo -f; rm good");
    world.expect(&before);
}

#[test]
fn a_lost_file_is_offered_as_it_was_last_saved() {
    let world = World::project("git config oops.maxFile 100k; echo small > notes");
    let agent = after_a_good_turn(&world);
    world.sh("head -c 204800 /dev/zero >> notes");
    agent.turn("free some space", &["rm notes"]);
    let said = world.exits(4, "oops undo -f").stdout;
    assert!(said.contains("the last saved copy, from") && said.contains("s ago"), "{said}");
    assert_eq!(world.sh("cat notes good"), "small\ngood\n");
}

#[test]
fn a_loss_that_nothing_mends_holds_undo_up_until_the_user_goes_past_it() {
    let world = World::project("git config oops.maxFile 100k; head -c 204800 /dev/zero > film");
    let agent = after_a_good_turn(&world);
    agent.turn("edit", &["rm a"]);
    agent.turn("bad", &["rm film"]);
    world.exits(4, "oops undo -f");
    let said = world.exits(4, "COLUMNS=200 oops undo -f").stdout;
    world.sh(&format!("{} -f; test -e a", said.split('`').nth_back(1).unwrap()));
    assert!(world.sh("oops undo -f; test ! -e good").contains("Passed over the turn \"bad\": film is lost"));
}

#[test]
fn what_changes_by_the_way_is_passed_over_in_one_line() {
    for (between, during, why) in [
        ("echo hit >> data/rows", "echo hit >> data/rows", "something else writes it too"),
        ("", "rm -r data; mkdir data; seq 60 > data/run-$$", "gave way to new results"),
        ("", "echo new > data/$$", "is new"),
        ("mkdir -p node_modules/x", "rm -r node_modules", "which oops does not save"),
        ("echo $RANDOM >> .claude/other", "echo allow >> .claude/settings.local.json", "something else writes it too"),
    ] {
        let world = World::project(&format!("{DATA} mkdir .claude; echo 1 > .claude/settings.local.json"));
        let agent = world.agent("s");
        agent.turn("bad edit", &["rm a"]);
        for _ in 0..2 {
            world.sh(between);
            agent.turn("run the tests", &[hidden(&world, during)]);
        }
        let data = support::tree(&world.root.join("data"));
        let said = world.sh("COLUMNS=200 oops undo -f; test -e a").replace('\n', " ");
        assert!(said.contains("Passed over the turn \"run the tests\" and 1 like it") && said.contains(why), "{said}");
        assert_eq!(support::tree(&world.root.join("data")), data);
    }
}

#[test]
fn live_data_makes_no_row_unless_it_was_named_or_emptied_and_can_still_be_asked_for() {
    for (command, is_hidden, is_row) in
        [("echo x >> data/rows", true, false), ("echo x >> data/rows", false, true), (": > data/rows", true, true)]
    {
        let world = World::project(DATA);
        let agent = after_a_good_turn(&world);
        world.sh("echo hit >> data/rows");
        let before = world.tree();
        agent.turn("bad", &[if is_hidden { hidden(&world, command) } else { command }]);
        assert_eq!(field(&world.records("oops-list --trigger prompt"), "message")[0] == "bad", is_row, "{command}");
        world.sh("oops undo --ignored -f");
        world.expect(&before);
    }
}

#[test]
fn a_flag_finishes_the_same_turn_and_a_plain_undo_goes_on() {
    let world = World::project(DATA);
    let agent = after_a_good_turn(&world);
    let head = world.sh("git rev-parse HEAD");
    agent.turn("bad", &["echo x > a; git commit -qam x", hidden(&world, ": > data/rows")]);
    let said = world.sh("COLUMNS=300 oops undo -f").replace('\n', " ");
    assert!(
        said.contains("the commit \"x\"") && said.contains("data/rows") && said.contains("--git --ignored`"),
        "{said}"
    );
    assert!(world.sh("oops undo -n").contains("\n  good\n") && world.sh("oops").contains("[partly undone] bad"));
    assert!(world.sh("oops undo --git -f").contains("data/rows"));
    assert_eq!(
        world.sh("oops undo --ignored -f > /dev/null; test -s data/rows; test -e good; git rev-parse HEAD"),
        head
    );
    assert!(world.sh("oops").contains("[undone] bad"));
    world.sh("git commit -qm mine --allow-empty; echo mine > data/rows; oops undo --all -f; test ! -e good");
}

#[test]
fn a_restore_that_did_nothing_marks_nothing() {
    let world = World::project("git checkout -qb feat");
    after_a_good_turn(&world).turn("tweak", &["echo agent > a"]);
    world.sh("git commit -qam tweak; git checkout -q main");
    let said = world.sh("oops undo -f; test -e good").replace('\n', " ");
    assert!(
        said.contains("Nothing to do on this branch") && said.contains("from feat to main. You moved it"),
        "{said}"
    );
    assert_eq!(world.sh("git checkout -q feat; oops undo -f > /dev/null; cat a good"), "a\ngood\n");
}

#[test]
fn a_database_that_is_in_use_holds_its_turn_open() {
    let world = World::project("echo 'dev.db*' > .gitignore");
    if world.run("sqlite3 dev.db 'pragma journal_mode=wal; create table t(a); insert into t values(1)'").code != 0 {
        return support::skip("there is no sqlite3");
    }
    after_a_good_turn(&world).turn("clear", &["rm a", "sqlite3 dev.db 'delete from t'"]);
    let said =
        world.exits(4, "sqlite3 dev.db 'select * from t' '.system oops undo -f; echo $? > ~/code'; exit $(cat ~/code)");
    assert!(said.stdout.contains("stop it, and try again"), "{said:?}");
    assert_eq!(world.sh("oops undo -f > /dev/null; cat a good; sqlite3 dev.db 'select * from t'"), "a\ngood\n1\n");
}

#[test]
fn a_background_call_owns_what_it_named_until_the_next_prompt() {
    let world = World::project("echo precious > ~/out");
    let agent = after_a_good_turn(&world);
    agent.prompt("export");
    agent.end(agent.begin("Bash", json!({"command": "./export > a 2> ~/out", "run_in_background": true})));
    agent.stop();
    world.sh("echo late | tee a ~/out; echo mine > b");
    agent.turn("a question", &[]);
    world.sh("echo more > c; oops undo -f");
    assert_eq!(world.sh("cat a b c good ~/out"), "a\nmine\nmore\ngood\nprecious\n");
}

#[test]
fn one_row_on_standard_input_is_filtered_as_several_are() {
    let world = World::project("");
    world.agent("talk").turn("just a question", &[]);
    world.sh("echo mine > mine");
    assert!(
        world.exits(0, "oops-list --session talk | oops-restore --revert -f; test -e mine").stderr.contains("name it")
    );
    world.sh("oops-list -n 1 | jq -s 'map({type, id})' | oops-restore --revert -f; test ! -e mine");
}

#[test]
fn a_call_that_names_thousands_of_paths_stays_in_view() {
    let world = World::project("mkdir ~/photos; cd ~/photos; seq 2500 | split -l 1 -a 4 - a-rather-long-name-");
    let photos = support::tree(&world.home.join("photos"));
    let agent = after_a_good_turn(&world);
    agent.prompt("tidy");
    agent.begin("Bash", json!({"command": "rm ~/photos/a-*"}));
    world.agent("other").turn("a question", &[]);
    world.sh("rm ~/photos/*; oops undo -f; test -e good");
    support::assert_same(&support::tree(&world.home.join("photos")), &photos);
}

#[test]
fn what_a_step_changed_past_the_deadline_is_its_own() {
    let world = World::project("mkdir m; cd m; seq 300 | split -l 1 -a 3");
    let agent = after_a_good_turn(&world);
    let before = world.tree();
    agent.prompt("format");
    agent.begin("Bash", json!({"command": "make fmt"}));
    world.sh(r#"for f in m/*; do echo x >> $f; done; echo new > m/new; git config oops.deadline 0
        echo '{"trigger":"post-turn","agent":"claude","session":"s"}' | oops-snap --stdin > /dev/null || true
        git config --unset oops.deadline; oops-snap --catch-up -q; oops undo -f"#);
    world.expect(&before);
}

#[test]
fn paths_narrow_an_undo_and_exceptions_widen_nothing() {
    let world = World::project("");
    let agent = after_a_good_turn(&world);
    agent.turn("one", &["echo 1 > a"]);
    agent.turn("two", &["echo 2 > a; rm b", hidden(&world, "echo mine > notes")]);
    assert_eq!(world.sh("for n in 1 2; do oops undo a -f > /dev/null; cat a; done"), "1\na\n");
    assert!(world.exits(2, "oops undo -f --except nots").stderr.contains("no nots to leave out"));
    assert!(world.exits(2, "oops undo -f typo.py").stderr.contains("no file `typo.py`"));
    world.exits(2, "oops list -- ':!notes'");
    assert!(world.sh("oops undo -f ':!notes'; test -e b; test -e notes").contains("Left out, as you asked: notes"));
    assert!(world.sh("oops undo --all -n").contains("\n  good\n"));
    world.sh("oops undo -f notes; test ! -e notes; test -e good");
}

#[test]
fn a_store_keeps_what_a_later_release_has_written() {
    let world = World::project("echo 1 > .gitignore; oops-snap -m old; rm a; oops-snap");
    let store = oops_store::Store::open(&world.home.join(".local/state/oops"), &world.root).unwrap().unwrap();
    let log = oops_store::log::Log::read(&store).unwrap();
    let git = format!("git --git-dir='{}'", store.dir.display());
    let side = world.sh(&format!(
        r#"put() {{ {git} hash-object -w --stdin; }}; old={}
        notes=$( ({git} show $old:project/notes; echo '{{"name":"z","kind":"chunks","new":1}}') | put)
        project=$( ({git} ls-tree $old:project | grep -v 'notes$'; printf '100644 blob %s\tnotes\n100644 blob %s\t+z\n' $notes $(echo z | put)) | {git} mktree)
        ({git} ls-tree $old | grep -v project; printf '040000 tree %s\tproject\n100644 blob %s\tlater\n' $project $(echo l | put)) | {git} mktree"#,
        log.entries[0].side
    ));
    let text = std::fs::read_to_string(store.file("log.jsonl")).unwrap();
    let (first, rest) = text.split_once('\n').unwrap();
    let body = first.rsplit_once(",\"crc\"").unwrap().0.replace(&log.entries[0].side.to_string(), side.trim())
        + ",\"later\":[1]";
    let crc = crc32fast::hash(body.as_bytes());
    std::fs::write(store.file("log.jsonl"), format!("{body},\"crc\":\"{crc:08x}\"}}\n{rest}")).unwrap();

    let id = &log.entries[0].id;
    world.sh(&format!("oops-prune --pin {id}; oops-prune --forget b; oops-prune; oops-prune --check; echo mine > z"));
    world.sh(&format!("oops to {id} -f; test -e a; test -e z"));
    let line = &world.records(&format!("cat '{}'", store.file("log.jsonl").display()))[0];
    assert_eq!((&line["later"], &line["pinned"]), (&json!([1]), &json!(true)));
    let side = line["side"].as_str().unwrap();
    let kept = world.sh(&format!("{git} show {side}:later {side}:project/+z {side}:project/notes"));
    assert!(kept.starts_with("l\nz\n") && kept.contains(r#""kind":"chunks","new":1"#), "{kept}");
}
