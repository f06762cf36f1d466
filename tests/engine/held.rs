//! Held copies: secrets, the files that a call mentions, and those of `oops.also`.

use serde_json::json;

use crate::*;

const SECRETS: &str = "printf '.env*\\n' > .gitignore; git add -A; git commit -qm ignore
    echo KEY=hunter2 > .env; chmod 600 .env; mkdir keys; echo private-key > keys/id_rsa\n";

fn project(then: &str) -> World {
    World::project(&format!("{SECRETS}{then}"))
}

/// The home directory, without what oops and the tests keep there.
fn home(world: &World) -> support::Tree {
    let mut tree = support::tree(&world.home);
    tree.retain(|path, _| ![".local", ".claude", "script"].iter().any(|own| path.starts_with(own)));
    tree
}

#[test]
fn a_secret_comes_back_whatever_has_changed_it() {
    for script in [
        "echo KEY= > .env",
        "echo KEY=hunter3 > .env",
        "rm .env",
        "chmod 644 .env",
        "echo x > new; mv new .env",
        "rm .env; ln -s a .env",
        "rm -r keys",
        "rm -rf \"$PWD\"",
    ] {
        for (setting, way_back) in [("threatened", UNDO), ("threatened", REWIND), ("always", UNDO)] {
            let world = project(&format!("git config oops.secrets {setting}"));
            comes_back(&world, &["echo 1 > a", hidden(&world, script), "true > /dev/null; touch ~/x"], way_back);
        }
    }
}

#[test]
fn the_change_is_its_own_calls_and_can_be_redone_without_being_shown() {
    let world = project("");
    let agent = world.agent("s");
    agent.prompt("set up");
    agent.bash("touch first");
    world.sh("echo KEY=mine-now > .env");
    agent.bash(hidden(&world, "echo KEY=theirs > .env"));
    agent.bash("touch last");
    agent.stop();
    assert_eq!(field(&world.records("oops-list --steps --trigger pre-bash -- .env"), "message"), ["sh ~/script"]);
    let shown = world.sh("{ oops; oops diff; oops undo -n; oops list --files; } 2>&1");
    assert!(shown.contains(".env  during `sh ~/script`") && !shown.contains("KEY="), "{shown}");
    assert_eq!(world.sh("oops undo -f >/dev/null; cat .env"), "KEY=mine-now\n");
    assert_eq!(world.sh("oops redo -f >/dev/null; cat .env"), "KEY=theirs\n");
    assert!(!world.store_holds("hunter2"));
    world.sh(&format!("oops-prune --check; git --git-dir='{}' fsck --strict", world.store().display()));
}

#[test]
fn a_call_that_never_ends_has_its_change_all_the_same() {
    for next in ["true", "oops-prune", "oops snap", "oops"] {
        let world = project("seq 9 > ~/.zshrc");
        let before = (world.tree(), home(&world));
        let agent = world.agent("s");
        agent.prompt("set up");
        agent.begin("Bash", json!({"command": "./setup"}));
        world.sh(&format!("echo KEY= > .env; rm ~/.zshrc; {next}; oops undo -f"));
        assert_eq!((world.tree(), home(&world)), before, "{next}");
    }
}

#[test]
fn a_call_in_the_background_and_calls_side_by_side_have_theirs() {
    let world = project("");
    let before = world.tree();
    let agent = world.agent("s");
    agent.prompt("serve");
    agent.end(agent.begin("Bash", json!({"command": "./serve", "run_in_background": true})));
    world.sh("echo KEY= > .env");
    agent.stop();
    world.sh("oops undo -f");
    world.expect(&before);

    agent.prompt("both");
    let calls = ["./one", "./two"].map(|command| agent.begin("Bash", json!({"command": command})));
    world.sh("rm keys/id_rsa");
    calls.into_iter().for_each(|call| agent.end(call));
    agent.stop();
    world.sh("oops-list --steps --grep one | oops-restore --revert -f");
    world.expect(&before);
}

#[test]
fn no_unchanged_secret_is_on_the_disk_after_a_turn_a_kill_and_a_prune() {
    let world = project("echo token-in-rc > ~/.bashrc; echo only-read > ~/notes");
    let is_clean =
        || ["hunter2", "private-key", "token-in-rc", "only-read"].iter().all(|text| !world.store_holds(text));
    let agent = world.agent("s");
    let commands =
        ["find . -name '*.orig' -delete", "git clean -fdx src", "rm -f \"$UNSET\"x", "sh -c : ~/notes; touch c"];
    agent.turn("tidy", &commands);
    assert!(is_clean());

    agent.prompt("again");
    agent.begin("Bash", json!({"command": "./tool ~/notes"}));
    assert!(world.store_holds("hunter2") && world.store_holds("only-read"));
    // A writer that is killed leaves its draft.
    world.sh(&format!("cd '{}/oops'; cp held tmp/draft", world.store().display()));
    world.sh("oops-prune");
    assert!(is_clean());
}

#[test]
fn a_prune_spares_the_copies_of_a_call_that_is_known_to_run() {
    for (prune, pid) in [("oops-prune --auto", String::new()), ("oops-prune", std::process::id().to_string())] {
        let mut world = project("git config oops.maxStore 1");
        world.env.insert("CLAUDE_PID".into(), pid);
        let agent = world.agent("s");
        agent.prompt("set up");
        let call = agent.begin("Bash", json!({"command": "./setup"}));
        world.sh(&format!(
            "rm -f ~/.local/state/oops/usage.json; {prune}; git config --unset oops.maxStore; echo KEY= > .env"
        ));
        agent.end(call);
        assert!(world.store_holds("hunter2") && !agent.told("held no copy"), "{prune}");
    }
}

#[test]
fn a_change_to_what_had_no_copy_is_said_and_undo_does_not_claim_it() {
    let world = project("head -c 40000000 /dev/zero > ~/large.bin");
    let agent = world.agent("s");
    std::fs::write(world.home.join("script"), "echo x > \"$1\"").unwrap();
    agent.turn("convert", &["sh ~/script ~/large.bin"]);
    assert!(agent.told("large.bin: it held no copy"), "{:?}", agent.notices);
    assert!(world.exits(4, "oops undo -f").stdout.contains("no copy of it was held"));
}

#[test]
fn files_elsewhere_come_back_if_they_were_mentioned_or_are_listed() {
    let set_up = "cd; mkdir -p docs dotfiles .ssh lists/deep; chmod 700 .ssh; echo sums > 'docs/my scores.xlsm'; seq 9 > dotfiles/zshrc
        ln -s dotfiles/zshrc .zshrc; echo Host > .ssh/config; echo l > lists/deep/l; git config --global oops.also '~/lists'";
    for script in [
        "echo values > \"$1\"",
        "rm -r ~/docs",
        "echo PATH=x > ~/.zshrc",
        "rm ~/.zshrc; echo PATH=x > ~/.zshrc",
        "echo PATH=x >> ~/.bashrc",
        "mkdir -p ~/.config/fish; echo x > ~/.config/fish/config.fish",
        "rm -r ~/.ssh",
        "git config --global user.name agent",
        "echo x > ~/lists/deep/l",
        "cd ~/lists; mv deep/l deep/m; mkdir new; touch new/n",
    ] {
        let world = project(set_up);
        let before = home(&world);
        world.agent("s").turn("install", &[&format!("{} ~/'docs/my scores.xlsm'", hidden(&world, script))]);
        assert_ne!(home(&world), before, "{script}");
        world.sh("oops undo -f");
        assert_eq!(home(&world), before, "{script}");
    }
}

#[test]
fn a_script_that_the_turn_has_written_mentions_files_too() {
    let world = project("echo sums > ~/scores");
    let agent = world.agent("s");
    agent.prompt("fix");
    agent.write("fix.sh", &format!("echo values > '{}/scores'", world.home.display()));
    agent.bash("sh fix.sh");
    agent.stop();
    assert_eq!(world.sh("oops undo -f >/dev/null; cat ~/scores"), "sums\n");
}

#[test]
fn what_is_listed_is_held_though_its_name_looks_generated() {
    for script in ["echo x > run.log", "echo x > build/a.json; rm build/out.o", "rm -r build", "echo x > ~/app.log"] {
        let world = project(
            "printf 'build\\n*.log\\n' >> .gitignore; mkdir build; for f in run.log build/a.json build/out.o ~/app.log
            do echo old > $f; done; for path in run.log build '~/app.log'; do git config --add oops.also \"$path\"; done",
        );
        world.agent("s").turn("build", &[hidden(&world, script)]);
        world.sh("oops undo -f --ignored");
        assert_eq!(world.sh("cat run.log build/a.json build/out.o ~/app.log"), "old\n".repeat(4), "{script}");
    }
}

#[test]
fn nothing_is_held_that_the_user_has_ruled_out() {
    for (setting, text) in
        [("oops.secrets never", "hunter2"), ("oops.secrets never", "in-rc"), ("oops.also ''", "in-rc")]
    {
        let world = project(&format!("echo in-rc > ~/.zshrc; git config {setting}"));
        let agent = world.agent("s");
        agent.prompt("go");
        agent.bash(hidden(&world, "echo >> .env; echo >> ~/.zshrc"));
        assert!(!world.store_holds(text), "{setting}");
    }
}

#[test]
fn a_secret_that_is_overwritten_with_nothing_held_stops_undo() {
    let world = project("git config oops.secrets never");
    let agent = world.agent("s");
    agent.turn("good work", &["touch good"]);
    agent.turn("set up", &[hidden(&world, "echo KEY= > .env")]);
    assert!(world.exits(4, "oops undo -f").stdout.contains("overwritten"));
    world.sh("test -e good");
}

#[test]
fn going_back_names_what_later_calls_did_to_held_files() {
    let world = project("echo rc > ~/.bashrc");
    let agent = world.agent("s");
    agent.turn("do the task", &["echo 1 > a"]);
    agent.turn("later", &[hidden(&world, "echo KEY= > .env; rm ~/.bashrc")]);
    let records = world.records(&REWIND.replace("ROOT", "."));
    assert_eq!(plan(&records), ["overwrite a", "keep .env", &format!("keep {}/.bashrc", world.home.display())]);
    let way = field(&records, "reason")[0].split('`').nth(1).unwrap().replace("-- PATH", "-f -- .env");
    assert_eq!(world.sh(&format!("{way} >/dev/null; cat .env")), "KEY=hunter2\n");
}
