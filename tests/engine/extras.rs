//! Local data, secrets and named paths.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use crate::*;

const IGNORED: &str = "printf '.env\\n*.db*\\nnotes/\\n' > .gitignore; git add -A; git commit -qm ignore
    echo KEY=hunter2 > .env; chmod 600 .env; echo rows > dev.db; mkdir notes; echo n > notes/plan.md; echo m > notes/more.md\n";

fn project(then: &str) -> World {
    World::project(&format!("{IGNORED}{then}"))
}

fn uncovered(world: &World) -> Vec<String> {
    let status = world.records("oops-list --status").remove(0);
    status["uncovered"]
        .as_array()
        .unwrap()
        .iter()
        .map(|gap| format!("{} {}", gap["path"], gap["reason"]).replace('"', ""))
        .collect()
}

#[test]
fn ignored_files_come_back_when_a_call_or_a_script_takes_them() {
    for command in [
        "git clean -fdx",
        "sh tidy",
        "echo x > dev.db",
        "D=$(pwd); rm -rf \"$D\"",
        "mv .env .env.old",
        "rm -rf ./* .env",
    ] {
        comes_back_both_ways(&format!("{IGNORED}echo 'rm -r dev.db notes' > tidy"), &["echo 1 > a", command]);
    }
    comes_back_both_ways(
        &format!("{IGNORED}echo key > id_rsa; mkdir .claude; echo 1 > .claude/mine"),
        &["git clean -fd"],
    );
}

#[test]
fn local_data_keeps_its_mtime_and_source_gets_a_new_one() {
    let world = project("touch -t 202001010000 dev.db a; touch -t 202101010000 b");
    comes_back(&world, &[hidden(&world, "rm dev.db a")], UNDO);
    world.sh("test dev.db -ot b; test a -nt b");
}

#[test]
fn modified_and_new_local_data_stays_unless_asked_for() {
    let world = project("");
    world.agent("s").turn("do the task", &[hidden(&world, "echo more >> dev.db; echo 2 > a; echo n > new.db")]);
    let id = field(&world.records("oops-list --trigger prompt"), "id").remove(0);
    assert_eq!(plan(&world.records("oops undo -f --json")), ["overwrite a", "keep dev.db"]);
    assert_eq!(plan(&world.records(&format!("oops-restore -n {id}"))), ["keep dev.db"]);
    for how in ["--ignored", "-- dev.db"] {
        assert_eq!(plan(&world.records(&format!("oops-restore -n {id} {how}"))), ["overwrite dev.db"]);
    }
}

#[test]
fn undo_ignored_finds_the_turn_that_modified_local_data_even_once_it_is_undone() {
    for (script, first) in [("echo junk > dev.db", "true"), ("echo junk > dev.db; rm b", "oops undo -f")] {
        let world = project("");
        let agent = world.agent("s");
        agent.turn("earlier", &["rm a"]);
        agent.turn("migrate", &[hidden(&world, script)]);
        world.sh(&format!("{first}; oops undo --ignored -f; test ! -e a"));
        assert_eq!(world.sh("cat b dev.db"), "b\nrows\n");
    }
}

#[test]
fn files_missing_from_a_live_directory_stay_missing() {
    let world = project("");
    world.agent("s").turn("work", &[hidden(&world, "rm notes/plan.md; echo 2 > notes/more.md")]);
    assert_eq!(plan(&world.records("oops undo -n --json")), ["keep notes/more.md", "keep notes/plan.md"]);
    world.sh("oops undo -f -- notes/plan.md; test -e notes/plan.md");
}

#[test]
fn secrets_stay_out_until_threatened_and_are_never_shown() {
    let world = project("mkdir node_modules; echo left-pad > node_modules/m; echo junk > junk");
    let agent = world.agent("s");
    agent.turn("edit", &["make", "rm b", "git clean -f junk", "git reset --hard", "rm -rf node_modules"]);
    assert!(!world.store_holds("hunter2") && !world.store_holds("left-pad"));
    assert_eq!(uncovered(&world), [".env a secret, saved only as oops.secrets allows"]);
    agent.turn("overwrite", &["echo KEY=swordfish > .env"]);
    let shown = world.sh("(oops diff; oops undo -n; oops list --all --files; oops undo -f) 2>&1");
    assert!(shown.contains(".env") && !shown.contains("hunter2") && !shown.contains("swordfish"), "{shown}");
    assert_eq!(world.read(".env").unwrap(), "KEY=hunter2\n");
    agent.turn("move", &["mv .env backup"]);
    assert!(!world.sh("oops diff 2>&1").contains("hunter2"));
}

#[test]
fn the_secrets_setting_is_obeyed() {
    comes_back(&project("git config oops.secrets always; echo 'rm .env' > tidy"), &["sh tidy"], UNDO);
    let world = project("git config oops.secrets never");
    let agent = world.agent("s");
    agent.turn("tidy", &["rm .env a"]);
    assert!(agent.told("has not saved .env") && !world.store_holds("hunter2"));
    assert_eq!(plan(&world.exits(4, "oops undo -f --json").records()), ["create a", "keep .env"]);
}

#[test]
fn what_a_call_names_outside_the_project_comes_back_and_can_be_redone() {
    let set_up = "mkdir -p ~/mine/Photos/empty; cd ~/mine; echo 1 > Photos/1.jpg; echo alias > rc; ln -s rc link; git init -q repo";
    for way_back in [UNDO, REWIND] {
        let world = World::project(set_up);
        let outside = || support::tree(&world.home.join("mine"));
        let before = outside();
        world.agent("s").turn(
            "do the task",
            &[
                "cd ~/mine/Photos && rm *.jpg",
                "echo X >> ~/mine/link",
                "rm -rf ~/mine/Photos ~/mine/repo",
                "mkdir -p ~/mine/a/b; echo n > ~/mine/a/b/c",
            ],
        );
        let after = outside();
        world.sh(&format!("{}; test -e ~/mine/repo/.git/HEAD", way_back.replace("ROOT", ".")));
        support::assert_same(&outside(), &before);
        world.sh(&format!("rm -rf ~/mine/repo/.git; oops {} -f", if way_back == UNDO { "redo" } else { "undo" }));
        support::assert_same(&outside(), &after);
    }
}

#[test]
fn a_later_file_in_a_named_directory_is_not_the_calls_to_delete() {
    let world = World::project("mkdir ~/Downloads; echo 1 > ~/Downloads/old");
    world.agent("s").turn("do the task", &["cd ~/Downloads; rm $(ls)"]);
    world.sh(&format!("echo 2 > ~/Downloads/new; {}", REWIND.replace("ROOT", ".")));
    assert_eq!(world.sh("cat ~/Downloads/*"), "2\n1\n");
}

#[test]
fn the_directory_around_the_project_comes_back_with_it() {
    let world = World::project("mkdir ../other; echo 1 > ../other/x; chmod 750 ..");
    comes_back(&world, &[&format!("rm -rf {}/work", world.top.display())], UNDO);
    assert_eq!(world.sh("cat ../other/x; ls -ld .. | cut -c-10"), "1\ndrwxr-x---\n");
}

#[test]
fn what_looks_like_build_output_in_named_local_data_comes_back() {
    comes_back_both_ways(
        &format!("{IGNORED}mkdir notes/build; echo 1 | tee notes/build/x notes/run.log"),
        &["rm -rf notes"],
    );
}

#[test]
fn also_saves_any_path() {
    let world = project(
        "echo 1 > ~/rc; oops-snap --also ~/rc --also .env; echo 2 | tee ~/rc .env; oops-list | oops-restore -f",
    );
    assert_eq!(world.sh("cat ~/rc .env"), "1\nKEY=hunter2\n");
}

#[test]
fn oopsignore_leaves_out_and_takes_in() {
    let world = project(
        r"printf 'private/\n!.env\n!node_modules/patched/\n' > .oopsignore; mkdir -p private node_modules/{patched,other}
        echo diary > private/d; echo fix > node_modules/patched/f; echo 'echo 2 | tee .env node_modules/patched/f private/d' > script",
    );
    world.agent("s").turn("work", &["sh script"]);
    world.sh("oops undo -f");
    assert_eq!(world.sh("cat .env node_modules/patched/f private/d"), "KEY=hunter2\nfix\n2\n");
    assert_eq!(uncovered(&world), ["node_modules/other regenerable", "private matched by .oopsignore"]);
}

#[test]
fn local_data_has_a_budget_that_naming_lifts() {
    let world = project(
        "git config oops.maxIgnored 1k; git config oops.secrets always; head -c 5000 /dev/urandom > big.db; mkdir notes/venv; touch notes/venv/pyvenv.cfg",
    );
    comes_back(&world, &["rm big.db"], UNDO);
    assert_eq!(uncovered(&world), ["big.db local data over oops.maxIgnored", "notes/venv regenerable"]);
    world.sh("git config oops.maxIgnored 0");
    comes_back(&world, &["rm notes/plan.md"], UNDO);
}

#[test]
fn a_crowded_directory_is_found_out_once() {
    let world = project(
        "rm .env; mkdir notes/many; (cd notes/many; seq 20001 | xargs touch); oops-snap; find notes/many -type f -delete",
    );
    // It is empty now, and only a walk would show that.
    assert_eq!(uncovered(&world), ["notes an ignored directory with too many files"]);
    comes_back(&world, &["rm notes/plan.md"], UNDO);
    world.sh("oops-snap --rehash");
    assert_eq!(uncovered(&world), [""; 0]);
}

#[test]
fn the_home_directory_is_never_scanned() {
    let mut world = World::empty();
    world.root = world.home.clone();
    world.sh("git init -q; echo private-words > diary; echo 1 > named");
    let agent = world.agent("s");
    agent.turn("tidy", &["rm named", "rm -f \"$(true)\""]);
    world.sh("oops undo -f; test -e named");
    assert!(agent.told("does not scan") && !world.store_holds("private-words"));
    world.exits(1, "oops-snap");
}

#[test]
fn a_live_database_is_never_left_corrupt() {
    if World::empty().run("command -v sqlite3").code != 0 {
        return support::skip("there is no sqlite3");
    }
    let fill = "insert into t select randomblob(900) from generate_series(1, 300);";
    for (rules, damage, stop_first) in [
        ("*.db*", "true", false),
        ("*.db*", "rm live.db", false),
        ("*.db*", "rm live.db*", false),
        ("*.db*", "true", true),
        ("*-wal\\n*-shm", "true", false),
        ("*-wal\\n*-shm", "true", true),
        ("", "true", false),
        ("", "true", true),
    ] {
        let world = World::project(&format!("printf '{rules}' > .gitignore; echo '{damage}; rm a' > script"));
        let mut app =
            world.command("sqlite3").arg("live.db").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, mut output) = (app.stdin.take().unwrap(), BufReader::new(app.stdout.take().unwrap()).lines());
        let mut sql = |text: &str| {
            writeln!(input, "{text} select 'done';").unwrap();
            assert!(output.any(|line| line.unwrap() == "done"));
        };
        sql(&format!("pragma journal_mode = wal; create table t(x); {fill}"));
        let agent = world.agent("s");
        agent.prompt("do the task");
        sql(&format!("{fill} pragma wal_checkpoint(truncate); delete from t where rowid % 2; {fill}"));
        agent.bash("sh script");
        agent.stop();
        if stop_first {
            drop(input);
            app.wait().unwrap();
            world.sh(&REWIND.replace("ROOT", "."));
        } else {
            world.run(&REWIND.replace("ROOT", "."));
            writeln!(input, "{fill}").unwrap();
            drop(input);
            app.wait().unwrap();
        }
        let verdict = world.sh("cat a; sqlite3 live.db 'pragma integrity_check; select count(*) >= 300 from t'");
        assert_eq!(verdict, "a\nok\n1\n", "{rules} {damage} {stop_first}");
    }
}

#[test]
fn undo_with_a_path_takes_the_last_turn_that_changed_it() {
    let world = World::project("echo '*.db' > .gitignore; echo start > dev.db; echo 'echo $1 > dev.db' > fill");
    let (agent, a) = (world.agent("s"), world.read("a"));
    agent.turn("one", &["rm a; sh fill good"]);
    agent.turn("two", &["echo edit > b; sh fill bad"]);
    world.sh("oops undo -f -- a; echo new > c");
    assert_eq!((world.read("a"), world.read("b").unwrap()), (a, "edit\n".into()));
    world.sh("oops-list --trigger prompt -n 1 | oops-restore --revert -f; oops undo -f -- dev.db");
    assert_eq!(world.read("dev.db").unwrap(), "good\n");
}

#[test]
fn local_data_that_has_been_put_back_is_not_rolled_back_again() {
    let world = World::project("echo '*.db' > .gitignore; echo start > dev.db; echo 'echo bad > dev.db' > fill");
    world.agent("s").turn("one", &["sh fill"]);
    assert_eq!(world.sh("oops undo --ignored -f >&2; cat dev.db"), "start\n");
    assert_eq!(world.sh("echo mine > dev.db; oops undo --ignored -f >&2; cat dev.db"), "mine\n");
}
