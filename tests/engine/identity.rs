//! Projects that are moved, copied or replaced.

use crate::*;

/// A project whose last turn has deleted `notes`.
fn damaged(set_up: &str) -> World {
    let world = World::project(&format!("echo mine > notes; {set_up}"));
    world.agent("s").turn("tidy", &["rm notes"]);
    world
}

fn undo_brings_notes_back(world: &World, dir: &str) -> bool {
    world.run(&format!("cd '{}/work/{dir}'; oops undo -f", world.top.display()));
    let root = dir.strip_suffix("/src").unwrap_or(dir);
    world.top.join("work").join(root).join("notes").exists()
}

#[test]
fn a_moved_project_finds_its_history() {
    for set_up in ["", "rm -rf .git"] {
        for (how, dir) in [
            ("mv app shop", "shop"),
            ("mkdir -p a/b; mv app a/b/shop", "a/b/shop/src"),
            ("mv app shop; ln -s shop app", "app"),
            ("mv app shop; oops -C shop; mv shop app", "app"),
            ("mkdir shop; echo x > shop/x; oops snap -C shop; mv shop other; mv app shop", "shop"),
        ] {
            let world = damaged(set_up);
            world.sh(&format!("cd ..; {how}"));
            assert!(undo_brings_notes_back(&world, dir), "{how}");
        }
    }
    let world = damaged("");
    world.sh("cd ..; mv app shop; oops undo -f -C app; test -e shop/notes -a ! -e app");
}

#[test]
fn so_does_one_that_the_agent_moves_in_mid_turn() {
    for (rest, moves_in) in [(&[][..], false), (&["echo 2 > a"], true), (&["cd SHOP && echo 2 > a"], false)] {
        let world = World::project("echo mine > notes");
        let before = world.tree();
        let shop = world.root.with_file_name("shop");
        let agent = world.agent("s");
        agent.prompt("rename it");
        agent.bash("rm notes; echo 1 > a");
        agent.bash("mv ../app ../shop");
        if moves_in {
            agent.cwd.replace(shop.clone());
        }
        rest.iter().for_each(|command| agent.bash(&command.replace("SHOP", shop.to_str().unwrap())));
        agent.stop();
        let said = world.sh(&format!("cd '{}'; oops undo -f", shop.display()));
        assert!(said.contains("has moved here"), "{said}");
        assert_eq!(world.records("oops-list --projects").len(), 1);
        std::fs::rename(&shop, &world.root).unwrap();
        world.expect(&before);
    }
    comes_back(&World::project(""), &["mv ../app ../trash"], UNDO);
}

#[test]
fn a_copy_or_a_clone_never_takes_it() {
    for how in [
        "cp -a app copy",
        "git clone -q app copy",
        "mv app orig; cp -a orig app; oops snap -C app; mv app copy; mv orig app",
    ] {
        let world = damaged("");
        world.sh(&format!("cd ..; {how}; oops snap -C copy"));
        assert!(!undo_brings_notes_back(&world, "copy") && undo_brings_notes_back(&world, "app"), "{how}");
    }
}

#[test]
fn a_move_that_cannot_be_proved_is_suggested_and_adopted() {
    for works_first in [false, true] {
        let mut world = damaged("");
        world.exits(3, "cp -a ../app ../shop; oops adopt ../app -C ../shop");
        world.sh("rm -rf ../app");
        world.root = world.root.with_file_name("shop");
        if works_first {
            let agent = world.agent("new");
            agent.turn("later", &["rm a"]);
            assert!(agent.told("oops adopt"));
        }
        assert!(world.run("oops status").stderr.contains("oops adopt"));
        world.sh("oops adopt ../app; oops adopt ../app; oops-prune --check; oops undo -f; oops undo -f; cat a notes");
        world.sh(&format!("git --git-dir='{}' fsck --strict", world.store().display()));
        assert_eq!(world.records("oops-list --projects").len(), 1);
    }
}

#[test]
fn another_project_at_the_path_starts_afresh_and_the_old_one_stays_reachable() {
    for git in ["git init -q; git add -A; git commit -qm other", "true"] {
        let world = damaged("");
        world.sh(&format!("cd ..; rm -rf app; mkdir app; cd app; echo other > README; {git}"));
        assert!(!undo_brings_notes_back(&world, "app"));
        assert!(world.run("oops").stderr.contains("app.replaced-1"));
        let rescue = "oops-list -C ../app.replaced-1 --trigger prompt | oops-restore --into ../rescued >/dev/null; cat ../rescued/notes";
        assert_eq!(world.sh(rescue), "mine\n");
    }
}

#[test]
fn the_same_project_made_again_is_the_same() {
    for how in [
        "rm -rf app; git clone -q origin app",
        "cp -a app backup; rm -rf app; cp -a backup app; rm -rf app/.git",
        "rm -rf app; mkdir app",
    ] {
        let world = damaged("git clone -q . ../origin; git commit -qm unpushed --allow-empty");
        world.sh(&format!("cd ..; {how}"));
        assert!(undo_brings_notes_back(&world, "app"), "{how}");
    }
    comes_back(&World::project(""), &["cd ..; rm -rf app; mkdir app; echo other > app/README"], UNDO);
}
