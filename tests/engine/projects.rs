//! Turns that reach several projects, and projects inside one another.

use serde_json::json;

use crate::*;

const SIBLING: &str = "git clone -q . ../web; cd ../web; echo mine > notes; echo KEY=1 > .env
    echo 'rm notes; echo KEY= > .env' > tidy; printf 'all:\\n\\trm notes\\n' > Makefile";

/// The files of every project, without their repositories. A redo leaves a repository's directory.
fn work(world: &World) -> support::Tree {
    let mut tree = support::tree(&world.top.join("work"));
    tree.retain(|path, _| path.iter().count() > 1 && path.iter().all(|part| part != ".git"));
    tree
}

fn prompts(world: &World, dir: &str) -> Vec<String> {
    field(&world.records(&format!("oops-list -C {dir} --trigger prompt")), "message")
}

#[test]
fn a_turn_is_undone_and_redone_whole_from_either_project() {
    for commands in [
        &["rm a", "cd ../web && sh tidy"][..],
        &["make -C ../web"],
        &["echo 1 > ../web/a; echo 1 > a", "cd ../web; sh -c 'echo 2 > $0' a; sh tidy", "echo 3 > ../web/a"],
        &["git -C ../web clean -fdq", "rm b"],
        &["rm -rf ../web b"],
    ] {
        for (undo_in, redo_in) in [(".", "../web"), ("../web", ".")] {
            let world = World::project(SIBLING);
            let agent = world.agent("s");
            agent.turn("good work", &["echo good > good", "echo good > ../web/good"]);
            let before = work(&world);
            agent.turn("everywhere", commands);
            let after = work(&world);
            assert_eq!([prompts(&world, "."), prompts(&world, "../web")], [["everywhere", "good work"]; 2]);
            world.sh(&format!("oops undo -f -C {undo_in}"));
            assert_eq!(work(&world), before, "{commands:?} from {undo_in}");
            world.sh(&format!("oops redo -f -C {redo_in}"));
            assert_eq!(work(&world), after, "{commands:?} from {redo_in}");
            world.sh("oops undo -f; oops undo -f; test ! -e good; test ! -e ../web/good");
        }
    }
}

/// A turn that edits `a` in both projects, from a working directory in each.
fn edit_both(world: &World) -> support::Tree {
    let before = work(world);
    let agent = world.agent("s");
    agent.prompt("rename it");
    agent.write("a", "agent\n");
    agent.cwd.replace(world.root.with_file_name("web"));
    agent.write("a", "agent\n");
    agent.bash("git commit -qam renamed");
    agent.stop();
    before
}

#[test]
fn there_is_one_preview_and_one_set_of_questions() {
    let world = World::project(SIBLING);
    let before = edit_both(&world);
    let web = world.root.with_file_name("web");
    let records = world.records("oops undo -n --json");
    assert_eq!(plan(&records), ["overwrite a".into(), format!("overwrite {}/a", web.display())]);
    let fingerprint = field(&records, "plan").remove(0);
    world.exits(3, &format!("rm ../web/a; oops undo -f --plan {fingerprint}"));
    world.sh("echo agent > ../web/a");

    let Some(screen) = world.on_terminal("oops undo", "y\ny\n") else { return };
    assert!(screen.matches("Go ahead?").count() == 1 && screen.contains(&format!("In {}", web.display())), "{screen}");
    assert_eq!(work(&world), before);
    assert_eq!(world.sh("git -C ../web log --format=%s"), "first\n");
}

#[test]
fn a_conflict_in_one_project_changes_none() {
    for (mine, from) in [("a", "../web"), ("../web/a", ".")] {
        let world = World::project(SIBLING);
        edit_both(&world);
        world.sh(&format!("echo mine > {mine}"));
        let before = work(&world);
        world.exits(3, &format!("oops undo -f -C {from}"));
        assert_eq!(work(&world), before);
    }
}

#[test]
fn paths_narrow_it() {
    for (words, left) in
        [("../web/a", "agent\na\n"), ("a", "a\nagent\n"), ("../web", "agent\na\n"), ("--except ../web/a", "a\nagent\n")]
    {
        let world = World::project(SIBLING);
        edit_both(&world);
        assert_eq!(world.sh(&format!("oops undo -f {words} >/dev/null; cat a ../web/a")), left, "{words}");
    }
}

#[test]
fn a_subagents_worktree_and_the_main_checkout_are_undone_together() {
    let world =
        World::project("git worktree add -q .claude/worktrees/w; echo mine | tee notes > .claude/worktrees/w/wip");
    let before = work(&world);
    let agent = world.agent("s");
    agent.prompt("delegate");
    agent.cwd.replace(world.root.join(".claude/worktrees/w"));
    agent.bash("rm wip");
    // A call that stays in the worktree has no claim to what the user does in the main checkout meanwhile.
    let call = agent.begin("Bash", json!({"command": "make"}));
    world.sh("echo mine > b");
    agent.end(call);
    agent.bash("cd ../../.. && sh -c 'rm $0' notes");
    agent.cwd.replace(world.root.clone());
    agent.stop();
    assert_eq!(world.sh("oops undo -f >/dev/null; cat b; git checkout -q b"), "mine\n");
    assert_eq!(work(&world), before);
}

#[test]
fn a_project_that_has_moved_since_is_undone_where_it_is() {
    for how in
        ["true", "ln -s site web", "mkdir web; cd web; git init -q; echo hi > new; git add -A; git commit -qm other"]
    {
        let world = World::project(SIBLING);
        world.agent("s").turn("both", &["rm a", "cd ../web && echo hi > new && echo 1 > a && rm notes"]);
        world.sh(&format!("cd ..; mv web site; {how}"));
        let other = || world.sh("cd ..; test -L web || ls web 2>/dev/null || true");
        let before = other();
        assert_eq!(
            world.sh("oops undo -f >/dev/null; cat a ../site/a ../site/notes; test ! -e ../site/new"),
            "a\na\nmine\n"
        );
        assert_eq!(other(), before, "{how}");
    }
}

#[test]
fn a_share_that_is_out_of_reach_is_named() {
    for how in ["oops-list --all -C ../web | oops-prune --drop", "mkdir ../old; mv ../web ../old/site"] {
        let world = World::project(SIBLING);
        world.agent("s").turn("both", &["rm a", "cd ../web && sh tidy"]);
        let said = world.exits(4, &format!("{how}; oops undo -f")).stdout;
        assert!(said.contains("this project too") && said.contains("Done in part"), "{said}");
        world
            .sh("test -e a; test ! -e ../web/notes; test ! -e ../old || (cd ../old/site; oops undo -f; test -e notes)");
    }
}

#[test]
fn the_undo_of_several_turns_is_redone_in_every_project() {
    let world = World::project(SIBLING);
    let agent = world.agent("s");
    agent.turn("one", &["rm a ../web/a"]);
    agent.turn("two", &["rm b ../web/b"]);
    let after = work(&world);
    world.sh("oops-list --trigger prompt | oops-restore --revert -f; cat a b ../web/a ../web/b; oops redo -f");
    assert_eq!(work(&world), after);
}

#[test]
fn a_worktree_that_the_turn_made_and_removed_does_not_come_back() {
    let world = World::project("");
    let before = work(&world);
    let commands = [
        "git worktree add -q ../x -b x",
        "cd ../x && rm a && git commit -qam x",
        "git merge -q x",
        "git worktree remove ../x",
    ];
    world.agent("s").turn("work apart", &commands);
    world.sh("oops undo -f --git");
    assert_eq!(work(&world), before);
}

#[test]
fn an_interrupted_turn_ends_everywhere_at_the_next_prompt() {
    let world = World::project(SIBLING);
    let agent = world.agent("s");
    agent.prompt("tidy");
    agent.begin("Bash", json!({"command": "cd ../web && sh tidy"}));
    world.sh("cd ../web; rm notes");
    agent.turn("what happened?", &[]);
    assert_eq!(world.sh("echo later > ../web/b; oops undo -f >/dev/null; cat ../web/notes ../web/b"), "mine\nlater\n");
    assert!(!world.store_holds("KEY=1"));
}

#[test]
fn a_repository_that_is_only_an_installed_program_is_not_saved() {
    let world = World::project("git clone -q . ~/.nvm");
    world.agent("s").turn("build", &["sh -c : ~/.nvm/a; touch c"]);
    assert_eq!(world.records("oops-list --projects").len(), 1);
}

#[test]
fn inside_a_workspace_each_repository_sees_the_turns_that_changed_it() {
    let mut world = World::project("git clone -q . ../web");
    let app = world.root.clone();
    world.agent("inner").turn("first in app", &["echo 1 > first"]);
    world.root = world.top.join("work");
    let outer = world.agent("outer");
    outer.turn("both", &["rm app/a web/a"]);
    outer.turn("only web", &["rm web/b"]);
    drop(outer);
    world.root = app;

    assert_eq!(field(&world.records("oops-list"), "message")[..2], ["rm app/a web/a", "both"]);
    assert_eq!(prompts(&world, "."), ["both", "first in app"]);
    assert_eq!(prompts(&world, "../web"), ["only web", "both"]);
    assert!(!world.sh("oops").contains(" you "));
    assert!(world.sh("oops status").contains("Also in") && !world.sh("oops status -C ../web").contains("none"));
    world.sh("oops undo -f; test -e a -a -e ../web/a -a -e first -a ! -e ../web/b");
    world.sh("oops undo -f; test ! -e first; oops redo -f; test -e first; oops redo -f; test ! -e a");
    world.agent("later").turn("last in app", &["rm b"]);
    assert!(world.sh("oops undo -n -C ..").contains("a project inside this one"));
    let id = field(&world.records("oops-list -C ../web --grep 'only web'"), "id").remove(0);
    world.sh(&format!("cd ../web; oops revert {id} -f; test -e b; oops-list -- a | oops-restore -f; test -e a"));
}
