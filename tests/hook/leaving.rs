//! What `uninstall` leaves, and `--purge`.

use crate::support::World;

#[test]
fn uninstall_names_the_agents_that_are_still_wired() {
    let world = World::project("oops install; oops install --agent codex; oops install --agent gemini --project");
    assert_eq!(world.records("oops-hook uninstall")[0]["still_wired"], serde_json::json!(["codex", "gemini"]));
    let said = world.sh("oops uninstall").replace('\n', " ");
    assert!(said.contains("`oops uninstall --agent gemini --project`"), "{said}");
}

#[test]
fn purge_asks_and_then_leaves_nothing_of_ours() {
    let world =
        World::project("mkdir ../other; cd ../other; git init -q; oops snap; oops install --agent cursor --project");
    world.agent("s").turn("go", &["rm a"]);
    world.sh("oops install --agent codex; echo mine > ~/.local/state/oops/notes");
    let left = || world.sh("find ~/.local/state/oops ~/.claude ~/.codex ../other -type f | grep -v other/.git/ | sort");
    assert!(world.exits(1, "oops uninstall --purge").stderr.contains("add -f"));
    let Some(declined) = world.on_terminal("oops uninstall --purge", "n\n") else { return };
    assert!(declined.contains("of 2 projects"), "{declined}");
    assert_eq!(world.records("oops-list --projects").len(), 2);
    assert_eq!(world.records("oops-hook wired")[0]["agents"], serde_json::json!(["claude", "codex"]));
    world.on_terminal("oops uninstall --purge", "y\n");
    assert_eq!(left(), format!("{}/.local/state/oops/notes\n", world.home.display()));
}
