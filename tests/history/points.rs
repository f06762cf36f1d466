//! A file at a point, two points compared, and names and times for IDs.

use crate::{
    World, assert_has,
    support::{assert_same, tree},
    turn,
};

#[test]
fn cat_gives_the_exact_bytes_from_before_the_row() {
    let world = World::project(r"printf 'x\r\n\0\377\033[2J' > blob; cp blob ../blob");
    world.agent("s").turn("spoil", &["echo text > blob; echo new > fresh"]);
    let id = turn(&world, "spoil");
    world.sh(&format!("oops cat {id} blob | cmp - ../blob; cd src; oops cat {id} ../blob | cmp - ../../blob"));
    assert_has(&world.exits(1, &format!("oops cat {id} fresh")).stderr, &["there was no fresh", "oops list -- fresh"]);
    assert_has(&world.exits(1, &format!("oops cat {id} src")).stderr, &["is a directory"]);
}

#[test]
fn git_applies_the_patch_between_two_points_in_both_directions() {
    let world =
        World::project(r"printf '\0\1' > blob; ln -s a link; : > empty; printf 'a\r\nb' > crlf; cp -R . ../copy");
    let copy = world.top.join("work/copy");
    let before = world.tree();
    world.sh(r#"oops snap -m one
        printf '\0\2' > blob; rm link empty; echo file > link; chmod +x a; printf 'a\r\nc' > crlf; : > made
        echo x > 'sp ace'; echo x > "$(printf 'ta\tb')"; echo x > é; rm b; mkdir b; echo x > b/in
        oops snap -m two"#);
    let after = world.tree();
    world.sh("echo later >> a; oops diff one two | git -C ../copy apply");
    assert_same(&tree(&copy), &after);
    world.sh("oops diff two one | git -C ../copy apply");
    assert_same(&tree(&copy), &before);
    assert_eq!(world.sh("oops diff one two -- crlf | grep -c '^diff'"), "1\n");
}

#[test]
fn a_message_or_a_time_stands_for_an_id_in_every_tool() {
    let world = World::project("");
    let green = world.records("oops-snap -m green").remove(0);
    let at_green = format!("@{}", green["time"].as_str().unwrap());
    world.sh("sleep 0.01; echo red > a; oops snap -m red");
    for word in ["green", &at_green] {
        assert_eq!(world.sh(&format!("oops cat {word} a")), "a\n");
        assert_has(&world.sh(&format!("oops diff {word}")), &["+red"]);
        assert_has(&world.sh(&format!("oops diff {word} red")), &["+red"]);
        assert_has(&world.sh(&format!("oops log -p {word}")), &["+red"]);
        world.sh(&format!("oops-prune --pin {word}; oops-prune --unpin {word}"));
    }
    world.sh("oops to green -f");
    assert_eq!(world.read("a").unwrap(), "a\n");
    assert_has(&world.exits(1, "oops to @2001-01-01 -f").stderr, &["oldest"]);
}

#[test]
fn an_id_wins_over_a_name_and_a_doubtful_name_lists_the_candidates() {
    let world = World::project("");
    let snap = |message: &str| world.records(&format!("oops-snap -m {message}"))[0]["id"].as_str().unwrap().to_owned();
    let first = snap("twice");
    world.sh("echo changed > a");
    let second = snap("twice");
    snap(&first[..8]);
    assert_eq!(world.sh(&format!("oops cat {} a", &first[..8])), "a\n");
    assert_has(&world.exits(1, "oops to twice -f").stderr, &[&first, &second]);
    assert_has(&world.exits(1, "oops to thrice -f").stderr, &["twice"]);
    assert_eq!(world.read("a").unwrap(), "changed\n");
}

#[test]
fn a_snapshot_that_is_pinned_as_it_is_taken_outlives_a_prune() {
    let world = World::project("");
    world.sh("oops snap --pin -m keep; echo 1 > a; oops snap -m lose; echo 2 > a; oops snap");
    world.sh("oops-prune --keep-last 0 --keep-within 0");
    assert_eq!(world.sh("oops cat keep a"), "a\n");
    world.exits(1, "oops cat lose a");
}
