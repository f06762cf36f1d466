//! Git's own history, refs, stash and index.

use crate::*;

const WORK: &str = "git config user.name Mine; echo one >> a; git stash -q; echo two >> a; git stash -q; echo three >> a; git stash -q
    git checkout -qb f; echo f > f; git add f; git commit -qm f; git tag -a v1 -m v1; git checkout -q main; echo 1 >> b; git add b; echo 2 >> b\n";
const SHOW: &str = "git fsck --strict --no-dangling; git for-each-ref; git stash list -p; git diff --cached; git status -sb; git config user.name";
const GC: &str = "git reflog expire --expire=now --expire-unreachable=now HEAD main; git gc -q --prune=now";
const GIT_BACK: &str = "oops-list --all --trigger prompt --grep 'do the task' | oops-restore --git";

/// A project in each format that this git has.
fn formats() -> Vec<World> {
    let made = |flags: &str| {
        let world = World::project("rm -rf .git");
        let made = world.run(&format!("git init -qb main {flags}")).code == 0;
        made.then(|| (world.sh(&format!("git add -A; git commit -qm first; {WORK}")), world).1)
    };
    let worlds: Vec<_> =
        ["", "--object-format=sha256", "--ref-format=reftable", "--object-format=sha256 --ref-format=reftable"]
            .into_iter()
            .filter_map(made)
            .collect();
    if worlds.len() < 4 {
        support::skip("this git has no reftable");
    }
    worlds
}

#[test]
fn a_deleted_repository_comes_back_whole() {
    for (world, command) in
        formats().iter().zip(["rm -rf .git src", "cd ..; rm -rf app", "find . -delete", "rm -rf .git a"])
    {
        let before = world.sh(&format!("git gc -q; {SHOW}"));
        world.sh("touch .git/index.lock .git/refs/stash.lock 2> /dev/null || true");
        comes_back(world, &[command], UNDO);
        assert_eq!(world.sh(SHOW), before);
        let head = world.sh("git commit -qm more; git rev-parse HEAD");
        assert_eq!(field(&world.records("oops-snap"), "head"), [head.trim()]);
    }
}

#[test]
fn branches_stash_and_staging_come_back_after_a_gc_and_that_can_be_undone() {
    for world in formats() {
        let before = world.sh(SHOW);
        let damage = format!(
            "git stash drop -q 'stash@{{1}}'; git branch -D f; git tag -d v1; git reset -q; git commit -q --amend -m other; git checkout -q --detach; {GC}"
        );
        world.agent("s").turn("do the task", &[&damage]);
        let after = world.sh(SHOW);
        assert!(
            world.sh(&format!("{} --text -n", GIT_BACK.replace("--git", ""))).contains("no longer has the branch f")
        );
        let moves = field(&world.records(&format!("{GIT_BACK} -n")), "name");
        assert_eq!(moves, ["refs/heads/f", "refs/heads/main", "refs/tags/v1", "stash", "HEAD", "index"]);
        world.sh(&format!("{GIT_BACK} -f"));
        assert_eq!(world.sh(SHOW), before);
        world.sh("oops undo -f");
        assert_eq!(world.sh(SHOW), after);
        world.sh("oops redo -f");
        assert_eq!(world.sh(SHOW), before);
    }
}

#[test]
fn going_back_past_a_lost_repository_keeps_its_last_commits() {
    for (flag, log) in [("", "second\nfirst\n"), ("--git", "first\n")] {
        let world = World::project("oops-snap; git commit -qm second --allow-empty");
        world.agent("s").turn("tidy", &["rm -rf .git"]);
        assert_eq!(
            world.sh(&format!("oops-list --trigger manual | oops-restore -f {flag} > /dev/null; git log --format=%s")),
            log
        );
    }
}

#[test]
fn newer_refs_and_stashes_stay() {
    let world = World::project(WORK);
    world.agent("s").turn("do the task", &["git stash clear"]);
    world.sh(&format!("git branch newer; git stash -qm newer; {GIT_BACK} -f; git rev-parse newer"));
    assert_eq!(world.sh("git stash list | wc -l | xargs; git stash list -1 --format=%s"), "4\nOn main: newer\n");
}

#[test]
fn a_turn_that_only_lost_refs_is_listed_and_is_the_one_that_undo_git_takes() {
    let world = World::project(WORK);
    let agent = world.agent("s");
    agent.turn("first", &["rm a"]);
    let before = world.sh(SHOW);
    agent.turn("second", &["git stash drop", "git branch -D f"]);
    assert_eq!(field(&world.records("oops-list --limit 2"), "message"), ["git branch -D f", "git stash drop"]);
    world.sh("oops undo --git -f; test ! -e a");
    assert_eq!(world.sh(SHOW), before);
}

#[test]
fn undo_git_finishes_a_turn_that_a_plain_undo_began_and_then_walks_on() {
    let world = World::project(WORK);
    let (agent, start) = (world.agent("s"), world.sh("git rev-parse HEAD"));
    agent.turn("first", &["echo new > new; git add new; git commit -qm new"]);
    let between = world.sh(SHOW);
    agent.turn("second", &["git branch -D f; git stash drop; git reset -q --soft HEAD~; rm a"]);
    world.sh("oops undo -f; oops undo --git -f; test -e new");
    assert_eq!(world.sh(SHOW), between);
    assert_eq!(world.sh("oops undo --git -f >&2; test ! -e new; git rev-parse HEAD"), start);
    assert_eq!(world.sh("oops-list --undoable --git"), "");
}

#[test]
fn the_way_from_a_plain_undo_to_the_refs_spares_the_turn_before() {
    for (disaster, meanwhile) in [
        ("rm -rf .git", "git init -qb main; oops undo -f || test $? = 3"),
        ("git reset -q --hard HEAD~", "oops undo -f; oops undo --git -f; oops redo -f"),
    ] {
        let world = World::project("echo two > a; git commit -qam two");
        let (agent, head) = (world.agent("s"), world.sh("git rev-parse HEAD"));
        agent.turn("good", &["echo good > new"]);
        agent.turn("bad", &[disaster]);
        world.sh(&format!("{meanwhile}; oops undo --git -f"));
        assert_eq!(world.sh("test -e new && git rev-parse HEAD"), head, "{disaster}");
    }
}

#[test]
fn an_undo_stops_at_a_lost_branch_and_gives_the_command_for_it() {
    let world = World::project("git branch f");
    let agent = world.agent("s");
    agent.turn("good", &["echo good > new"]);
    agent.turn("bad", &["git branch -D f"]);
    let said = world.exits(3, "oops undo -f").stdout;
    let advice = said.split('`').nth(1).unwrap();
    world.sh(&format!("{advice} -f; git rev-parse f; test -e new"));
}

#[test]
fn the_user_is_told_how_to_get_a_replaced_repository_back() {
    let steps = ["rm -rf .git", "git init -qb main", "git add -A; git commit -qm anew"];
    for commands in [&steps[..], &[&steps.join("; ")]] {
        let world = World::project(WORK);
        let (agent, log) = (world.agent("s"), world.sh("git log --all --format=%H"));
        agent.turn("commit", &["git status; rm -f .git/description"]);
        assert!(!agent.told(".git"));
        agent.turn("start over", commands);
        let advice = agent.notices.borrow().last().unwrap().split('`').nth(1).unwrap().to_owned();
        assert_eq!(world.sh(&format!("{advice} -f >&2; git fsck >&2; git log --all --format=%H")), log);
    }
}

#[test]
fn refs_move_all_or_none() {
    for lock in ["refs/heads/main.lock", "HEAD.lock", "index.lock", "refs/stash.lock"] {
        let world = World::project(WORK);
        world.agent("s").turn(
            "do the task",
            &["git stash clear; git branch -D f; git commit -qam more; git checkout -qb other; rm a"],
        );
        let (before, tree) = (world.sh(SHOW), world.tree());
        world.exits(1, &format!("touch .git/{lock}; {GIT_BACK} -f"));
        assert_eq!(world.sh(&format!("rm .git/{lock}; {SHOW}")), before, "{lock}");
        world.expect(&tree);
    }
}

#[test]
fn nested_repositories_and_submodules_come_back() {
    let set_up = "git init -q lib; (cd lib; echo 1 > x; git add x; git commit -qm inner); git -c protocol.file.allow=always submodule -q add \"$PWD/lib\" sub
        echo wip | tee -a lib/x sub/x; git -C sub commit -qam unpushed";
    for command in ["rm -rf lib sub", "rm -rf sub .git/modules", "cd ..; rm -rf app"] {
        let world = World::project(set_up);
        comes_back(&world, &[command], UNDO);
        assert_eq!(
            world.sh("git -C lib log --format=%s; git -C sub fsck; git -C sub log --format=%s"),
            "inner\nunpushed\ninner\n"
        );
    }
}

#[test]
fn a_linked_worktree_is_a_project_with_its_repository() {
    let mut world = World::project("git branch side; git worktree add -q ../feature");
    world.root.set_file_name("feature");
    world.sh("echo wip > wip; git add wip");
    comes_back(&world, &["git branch -D side; cd ../app; git worktree remove --force ../feature"], UNDO);
    assert_eq!(world.sh("git status -sb"), "## feature\nA  wip\n");
    world.sh(&format!("{GIT_BACK} -f; git rev-parse side"));
}

#[test]
fn what_a_call_names_in_another_worktree_comes_back() {
    for place in [".claude/worktrees/w", "inner/w", "../w"] {
        for command in [
            "git worktree remove --force PLACE",
            "git worktree remove -f w",
            "rm -rf PLACE",
            "echo x > PLACE/wip",
            "git -C PLACE clean -fd",
            "find PLACE -name wip -delete",
        ] {
            let world = World::project(&format!("git worktree add -q {place}; echo wip > {place}/wip"));
            world.agent("s").turn("tidy", &[&command.replace("PLACE", place)]);
            assert_eq!(
                world.sh(&format!("oops undo -f > /dev/null; cd {place}; git status -s; cat wip")),
                "?? wip\nwip\n",
                "{place} {command}"
            );
        }
    }
}

#[test]
fn lost_settings_hooks_and_objects_come_back_and_newer_settings_stay() {
    let world = World::project("git remote add origin ../x; echo mine > .git/hooks/pre-push");
    let agent = world.agent("s");
    for command in ["git remote remove origin; rm .git/hooks/pre-push", "rm -rf .git/objects", ": > .git/config"] {
        agent.turn("do the task", &[command]);
        world.sh("oops undo --git -f; git fsck; git remote get-url origin; test -e .git/hooks/pre-push");
    }
    world.sh(&format!("git config user.name Newer; {GIT_BACK} -f"));
    assert_eq!(world.sh("git config user.name"), "Newer\n");
}

#[test]
fn over_the_budget_unpushed_work_comes_back_into_a_fresh_clone() {
    let world = World::project(&format!(
        "head -c 600000 /dev/urandom > pushed; git add pushed; git commit -qm big; git rm -q pushed; git commit -qm gone
        git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git config --global oops.maxGit 300k; {WORK}"
    ));
    let show = "git fsck --no-dangling; git for-each-ref refs/heads refs/tags; git stash list -p; git diff --cached";
    let (before, agent) = (world.sh(show), world.agent("s"));
    agent.turn("do the task", &["rm -rf .git"]);
    assert!(agent.told("oops.maxGit") && world.records("oops-list --status")[0]["bytes"].as_u64() < Some(600_000));
    assert!(world.exits(4, "oops undo -f").stdout.contains("clone or fetch"));
    world.sh(&format!("git clone -qn ../origin ../fresh; mv ../fresh/.git .; {GIT_BACK} -f"));
    assert_eq!(world.sh(show), before);
}

#[test]
fn an_emptied_or_replaced_repository_is_filled_again() {
    let world = World::project(WORK);
    let before = world.sh(SHOW);
    world.agent("s").turn("do the task", &["rm -rf .git/*"]);
    world.sh(&format!("{GIT_BACK} -f"));
    assert_eq!(world.sh(SHOW), before);
    world.sh(&format!("rm -rf .git; git init -qb main; git config user.name Mine; {GIT_BACK} -f"));
    assert_eq!(world.sh(SHOW), before);
}

#[test]
fn a_worktree_and_its_main_checkout_are_safe_from_each_other() {
    for (start, command, victim) in [
        (".", "git clean -ffdx", "inner/w"),
        (".", "find inner -name wip -delete", "inner/w"),
        ("inner/w", "git -C ../.. clean -fd wip", "."),
    ] {
        let world = World::project(&format!("git worktree add -q inner/w; echo wip > {victim}/wip"));
        let agent = world.agent("s");
        agent.cwd.replace(world.root.join(start));
        agent.turn("tidy", &[command]);
        let script = format!("test ! -e {victim}/wip && oops undo -f -C {start} >&2; cat {victim}/wip");
        assert_eq!(world.sh(&script), "wip\n", "{command}");
    }
}
