//! Taking back part of a file.

use crate::{TWO_HUNKS, World, assert_has, assert_lacks, turn};

/// The IDs of a row's hunks that still stand.
fn standing(world: &World, row: &str) -> Vec<String> {
    let shown = world.records(&format!("oops-show {row} -- src/api.py")).remove(0);
    let patches = shown["patches"].as_array().unwrap().iter();
    let hunks = patches.flat_map(|patch| patch["hunks"].as_array().unwrap()).filter(|hunk| hunk["reverted"] != true);
    hunks.map(|hunk| hunk["id"].as_str().unwrap().into()).collect()
}

/// The lines of `src/api.py` that are words. It starts out as numbers, so these are the edits that stand.
fn words(world: &World) -> String {
    world.sh("grep '[a-z]' src/api.py | tr '\\n' ' ' || true")
}

#[test]
fn a_hunk_is_taken_back_around_later_edits_and_can_be_redone() {
    let world = World::project("");
    world.agent("s").turn("spell", &[TWO_HUNKS, "echo more >> a"]);
    world.sh("(echo top; sed 's/^15$/mine/' src/api.py) > t; cat t > src/api.py; rm t");
    let row = turn(&world, "spell");
    let hunks = standing(&world, &row);
    world.sh(&format!("oops revert {row} -f --hunk {} -- src/api.py", hunks[1]));
    assert_eq!(words(&world), "top three mine ");
    assert_eq!(world.read("a").unwrap(), "a\nmore\n");
    assert_eq!(standing(&world, &row), hunks[..1]);

    world.sh("oops redo -f");
    assert_eq!(words(&world), "top three mine twenty-five ");
    assert_eq!(standing(&world, &row), hunks);
}

#[test]
fn after_one_hunk_undo_takes_the_rest_of_that_turn() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("good", &["echo good >> b"]);
    let before = world.tree();
    agent.turn("spell", &[TWO_HUNKS]);
    let hunks = standing(&world, &turn(&world, "spell"));
    world.sh(&format!("oops undo -f --hunk {} src/api.py; oops undo -f", hunks[0]));
    world.expect(&before);
}

#[test]
fn a_hunk_in_conflict_or_unknown_changes_nothing_and_its_neighbour_still_goes() {
    let world = World::project("");
    world.agent("s").turn("spell", &[TWO_HUNKS]);
    let row = turn(&world, "spell");
    let hunks = standing(&world, &row);
    world.sh("sed s/three/drei/ src/api.py > t; cat t > src/api.py; rm t");
    let before = world.tree();
    world.exits(3, &format!("oops revert {row} -f --hunk {} -- src/api.py", hunks[0]));
    let refused = world.run(&format!("oops revert {row} -f --hunk 0badbad0 -- src/api.py"));
    assert_ne!(refused.code, 0);
    assert_has(&refused.stderr, &["0badbad0"]);
    world.expect(&before);
    world.sh(&format!("oops revert {row} -f --hunk {} -- src/api.py", hunks[1]));
    assert_eq!(words(&world), "drei ");
}

#[test]
fn an_edit_between_two_calls_is_in_no_hunk_even_beside_theirs() {
    let world = World::project("");
    let edit = |script: &str| format!("sed '{script}' src/api.py > t && cat t > src/api.py && rm t");
    let agent = world.agent("s");
    agent.prompt("spell");
    agent.bash(&edit("s/^1$/one/; s/^15$/fifteen/"));
    world.sh(&edit("s/^16$/mine/; s/^30$/far/"));
    agent.bash(&edit("s/^17$/seventeen/; s/^8$/eight/"));
    agent.stop();
    let row = turn(&world, "spell");
    assert_lacks(&world.sh(&format!("oops log -p {row}")), &["+mine", "+far"]);
    let hunks = standing(&world, &row);
    assert_eq!(hunks.len(), 4);
    world.exits(3, &format!("oops revert {row} -f --hunk {} -- src/api.py", hunks[1]));
    let others = format!("--hunk {} --hunk {} --hunk {}", hunks[0], hunks[2], hunks[3]);
    world.sh(&format!("oops revert {row} -f {others} -- src/api.py"));
    assert_eq!(words(&world), "fifteen mine far ");
}

#[test]
fn a_change_of_mode_is_a_hunk_of_its_own() {
    let world = World::project("");
    world.agent("s").turn("spell", &["echo more >> src/api.py; chmod +x src/api.py"]);
    let row = turn(&world, "spell");
    let hunks = standing(&world, &row);
    world.sh(&format!("oops revert {row} -f --hunk {} -- src/api.py; test -x src/api.py", hunks[1]));
    assert_eq!(standing(&world, &row), hunks[..1]);
    world.sh(&format!("oops redo -f; oops revert {row} -f --hunk {} -- src/api.py; test ! -x src/api.py", hunks[0]));
    assert_eq!(words(&world), "more ");
    assert_eq!(standing(&world, &row), hunks[1..]);
}
