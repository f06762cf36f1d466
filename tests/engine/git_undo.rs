//! Taking back what a turn did in git, and nothing that came since.

use crate::*;

const DIVERGED: &str =
    "git checkout -qb feat; echo f > a; git commit -qam f; echo g > b; git commit -qam g; git checkout -q main
echo m > a; git commit -qam m\n";
const REMOTE: &str =
    "git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git branch -qu origin/main
git clone -q ../origin ../mate; (cd ../mate; echo m > mate.py; git add -A; git commit -qm 'Add mate')\n";
const SHOW: &str =
    "git status; git for-each-ref refs/heads refs/tags; git stash list; git ls-files -s; git rev-parse HEAD";

#[test]
fn an_operation_in_progress_begins_and_ends_with_the_index() {
    for format in ["files", "reftable"] {
        for (begin, finish) in [
            ("git merge feat", "git commit -q --no-edit"),
            ("git rebase feat", "git rebase --continue"),
            ("git rebase --apply feat", "git rebase --continue"),
            ("git cherry-pick feat~ feat", "git cherry-pick --continue"),
            ("git revert --no-edit feat~", "git revert --continue"),
        ] {
            let mut world = World::project("rm -rf .git");
            world.env.insert("GIT_EDITOR".into(), "true".into());
            if world.run(&format!("git init -qb main --ref-format={format}")).code != 0 {
                return support::skip("this git has no reftable");
            }
            world.sh(&format!("git add -A; git commit -qm first; {DIVERGED}"));
            let agent = world.agent("s");
            let mut states = vec![world.sh(SHOW)];
            let resolve = format!("echo both > a; git add a; {finish}");
            for command in [begin, &resolve] {
                agent.turn("work", &[command]);
                states.push(world.sh(SHOW));
            }
            assert!(states[1].contains("Unmerged") && states[2].contains("clean"), "{states:?}");
            for (verb, state) in [("undo --git", 1), ("undo --git", 0), ("redo", 1)] {
                world.sh(&format!("oops {verb} -f"));
                assert_eq!(world.sh(SHOW), states[state], "{format}, {begin}: {verb}");
            }
            assert!(world.sh(&format!("({resolve}) > /dev/null; git status")).contains("clean"));
        }
    }
}

#[test]
fn what_has_moved_since_is_a_conflict_and_the_rest_can_be_had() {
    for (turn, since, why) in [
        ("git commit -qm x --allow-empty", "git commit -qm mine --allow-empty", "branch main has moved since"),
        ("git checkout -qb new", "git commit -qm mine --allow-empty", "branch new has moved since"),
        ("git branch -D feat", "git branch feat", "branch feat has moved since"),
        ("git branch new", "git worktree add -q ../tree new", "another worktree"),
        ("echo 1 > b; git add b", "echo 2 > b; git add b; echo 1 > b", "staged again"),
        ("git commit -qm x --allow-empty", "git merge feat || true", "a merge has been begun since"),
    ] {
        let world = World::project(DIVERGED);
        world.agent("s").turn("work", &[turn, "echo new > new"]);
        let refs = format!("{SHOW} | grep -v '^\\snew$'; git for-each-ref; git ls-files -s");
        world.sh(since);
        let before = world.sh(&refs);
        let said = world.exits(3, "COLUMNS=200 oops undo --git -f").stdout;
        assert!(said.contains(why), "{said}");
        assert_eq!(world.sh(&refs), before);
        let refs = world.sh("git for-each-ref; git ls-files -s");
        world.exits(4, "oops undo --git -f --on-conflict skip");
        assert_eq!(world.sh("test ! -e new; git for-each-ref; git ls-files -s"), refs);
    }
}

#[test]
fn what_the_user_did_in_git_during_and_after_the_turn_stays() {
    for set_up in ["", "git config core.splitIndex true; git update-index --split-index"] {
        let world = World::project(set_up);
        let agent = world.agent("s");
        agent.prompt("work");
        agent.bash("echo agent > a; git add a; git tag theirs");
        world.sh("git branch mine");
        agent.bash("git rm -q src/session.py");
        agent.stop();
        agent.turn("look", &[hidden(&world, "touch src/api.py; git status")]);
        world.sh("echo mine > b; git add b; oops undo --git -f");
        assert_eq!(world.sh("git status -s; git for-each-ref --format='%(refname:short)'"), "M  b\nmain\nmine\n");
    }
}

#[test]
fn a_commit_in_another_worktree_is_not_this_turns() {
    let world = World::project("git worktree add -q ../tree");
    let agent = world.agent("s");
    agent.turn("test", &[hidden(&world, "rm a; git -C ../tree commit -qm theirs --allow-empty")]);
    assert_eq!(world.sh("oops undo --all -f > /dev/null; git log -1 --format=%s tree"), "theirs\n");
}

#[test]
fn the_preview_tells_pushed_commits_from_pulled_ones() {
    let world = World::project(&format!("{REMOTE} git -C ../mate push -q"));
    let agent = world.agent("s");
    agent.turn("pull", &["git pull -q"]);
    let pulled = world.sh("oops undo --defaults -n");
    assert!(pulled.contains("Will put back in git") && pulled.contains("(from the remote) Add mate"), "{pulled}");
    agent.turn("ship", &["echo x > a; git commit -qam 'Add x'; git push -q; git commit -qm 'Add y' --allow-empty"]);
    let pushed = world.sh("oops undo --defaults -n");
    assert!(pushed.contains("if you add --git") && pushed.contains("(pushed) Add x"), "{pushed}");
    assert!(!pushed.contains(") Add y") && !pushed.contains("HEAD has moved"), "{pushed}");
}

#[test]
fn a_replaced_repository_gets_all_its_parts_back() {
    for flags in ["--depth 1", "--shared"] {
        let world = World::project(&format!(
            "git commit -qm second --allow-empty; mv ../app ../origin; cd ..; origin=$PWD/origin
            git clone -q {flags} $(test '{flags}' = --shared || echo file://)$origin app; cd app
            git -c protocol.file.allow=always submodule -q add $origin libs/dep; git commit -qm sub; git worktree add -q ../tree
            mkdir -p .git/lfs/objects/ab; echo large > .git/lfs/objects/ab/cd"
        ));
        let show = "git fsck --no-dangling; git status -sb; git log --all --oneline; git -C libs/dep log; git -C ../tree status; cat .git/lfs/objects/ab/cd";
        let before = world.sh(show);
        world.agent("s").turn("start afresh", &[hidden(&world, "rm -rf .git; git init -qb other")]);
        world.sh("oops undo --git -f");
        assert_eq!(world.sh(show), before, "{flags}");
    }
}

#[test]
fn commits_from_before_a_repository_was_deleted_are_named_or_taken_back() {
    for (undos, log) in [
        ("oops undo -f | grep -q 'Still standing'", "x\nfirst\n"),
        ("oops undo -f; oops undo --git -f", "first\n"),
        ("oops undo --git -f", "first\n"),
    ] {
        let world = World::project("");
        world.agent("s").turn("work", &["echo x > a; git commit -qam x", "rm -rf .git"]);
        assert_eq!(world.sh(&format!("({undos}) > /dev/null; git log --format=%s")), log, "{undos}");
    }
}
