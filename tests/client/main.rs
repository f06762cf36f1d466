//! The agents' real clients, with the real hooks, against a scripted model. `.ci/install-clients`
//! provides the clients; a test whose client is missing is skipped.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;
mod terminal;

use std::env;

use serde_json::{Value, json};
use support::{World, finish, skip};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// A real client, in a project with uncommitted work.
struct Client {
    world: World,
    program: String,
}

impl Client {
    /// The client that an environment variable names.
    fn new(variable: &str) -> Option<Client> {
        let mut world = World::project("echo half-finished >> src/session.py; echo draft > notes.md");
        // Behind the binaries under test, so that python3 and node are found wherever they are.
        world.env.get_mut("PATH")?.extend([":", &env::var("PATH").unwrap_or_default()]);
        match env::var(variable) {
            Err(_) => skip(&format!("{variable} is not set")),
            Ok(_) if world.run("unshare -rn true || unshare -n true").code != 0 => {
                skip("there are no network namespaces")
            }
            Ok(program) => return Some(Client { world, program }),
        }
        None
    }

    fn claude() -> Option<Client> {
        Client::new("CLAUDE_BIN").inspect(|client| drop(client.world.sh("oops install")))
    }

    fn drive(&self, harness: &str, args: &[&str], script: Value) -> Value {
        let mut command = self.world.command("python3");
        command.arg("-B");
        let ran =
            finish(command.arg(format!("{CHECKOUT}/tests/client/{harness}")).args(args), script.to_string().as_bytes());
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.records().remove(0)
    }

    /// Plays a conversation with Claude Code, and gives a report on each turn.
    fn play(&self, turns: Value) -> Value {
        self.drive("claude.py", &[&self.program], turns)
    }

    /// Runs one of Claude Code's own subcommands, with no network.
    fn manage(&self, words: &str) -> String {
        self.world.sh(&format!("unshare -n$(test $UID = 0 || echo r) '{}' {words}", self.program))
    }
}

fn bash(command: &str) -> Value {
    json!({"tool": "Bash", "input": {"command": command}})
}

/// The texts that the model was sent in a turn and that have a word in them.
fn heard<'a>(turn: &'a Value, word: &str) -> Vec<&'a str> {
    let texts = turn["context"].as_array().unwrap().iter().filter_map(Value::as_str);
    // The scratch directory has the tool's name in its own.
    texts.filter(|text| text.replace("oops-test-", "").contains(word)).collect()
}

#[test]
fn claude_deletes_uncommitted_work_and_the_pipeline_brings_it_back() {
    let Some(client) = Client::claude() else { return };
    let (world, before) = (&client.world, client.world.tree());
    let write = json!({"tool": "Write", "input": {"file_path": world.root.join("new.py"), "content": "x"}});
    let turns =
        client.play(json!([{"prompt": "tidy up", "steps": [bash("rm notes.md; git checkout -q .; false"), write]}]));
    assert_eq!((world.read("notes.md"), world.read("new.py")), (None, Some("x".into())));
    assert_eq!(heard(&turns[0], "oops"), [""; 0]);
    assert_eq!(
        world.records("oops-list --trigger prompt")[0]["changes"],
        json!({"added": 1, "modified": 1, "deleted": 1})
    );
    world.sh("oops-list --trigger prompt | oops-restore -f");
    world.expect(&before);
}

#[test]
fn claude_overwrites_a_secret_with_write() {
    let Some(client) = Client::claude() else { return };
    let world = &client.world;
    world.sh("echo .env > .gitignore; echo KEY=1 > .env");
    let (before, file) = (world.tree(), world.root.join(".env"));
    let steps = json!([{"tool": "Read", "input": {"file_path": file}}, {"tool": "Write", "input": {"file_path": file, "content": "x"}}]);
    client.play(json!([{"prompt": "add a key", "steps": steps}]));
    assert_eq!(world.read(".env").unwrap(), "x");
    world.sh("oops undo -f");
    world.expect(&before);
}

#[test]
fn claudes_subagent_does_damage_in_a_worktree() {
    let Some(client) = Client::claude() else { return };
    let input = json!({"description": "work", "prompt": "work apart", "isolation": "worktree"});
    let steps = [bash("echo hours > wip"), bash("rm wip a")];
    client.play(json!([{"prompt": "delegate", "steps": [{"tool": "Agent", "input": input, "steps": steps}]}]));
    let script =
        "cd .claude/worktrees/*; test ! -e a; oops-list --grep 'rm wip' | oops-restore -f >/dev/null; cat wip a";
    assert_eq!(client.world.sh(script), "hours\na\n");
}

#[test]
fn a_plain_undo_in_the_main_checkout_takes_back_what_claudes_subagent_did_in_a_worktree() {
    let Some(client) = Client::claude() else { return };
    let input = json!({"description": "work", "prompt": "work apart", "isolation": "worktree"});
    let delegate = json!({"tool": "Agent", "input": input, "steps": [bash("echo junk > junk; rm a")]});
    client
        .play(json!([{"prompt": "good", "steps": [bash("touch good")]}, {"prompt": "delegate", "steps": [delegate]}]));
    let script = "test ! -e .claude/worktrees/*/a; oops undo -f >/dev/null; cat good; cd .claude/worktrees/*; cat a; test ! -e junk";
    assert_eq!(client.world.sh(script), "a\n");
}

/// Damage, `/oops`, `/oops undo`, `/oops yes`, and two more turns.
fn undo_from_inside(client: &Client) {
    let before = client.world.tree();
    let turns = client.play(json!([
        {"prompt": "move to OAuth", "steps": [bash("rm -r src")]},
        {"prompt": "/oops"}, {"prompt": "/oops undo"}, {"prompt": "/oops yes"},
        {"prompt": "carry on"}, {"prompt": "and again"},
    ]));
    client.world.expect(&before);
    for (turn, shown) in [(1, "move to OAuth"), (2, "src/session.py"), (3, "timeline")] {
        assert!(turns[turn]["requests"] == 0 && turns[turn].to_string().contains(shown), "{:#}", turns[turn]);
    }
    for turn in turns.as_array().unwrap() {
        assert_eq!(heard(turn, "oops"), [""; 0]);
    }
    let [note] = heard(&turns[4], "earlier state")[..] else { panic!("{:#}", turns[4]) };
    assert_eq!((note.matches("earlier state").count(), note.contains("src/session.py")), (1, true), "{note}");
    assert_eq!(heard(&turns[5], "earlier state"), [""; 0]);
    for trigger in ["pre-bash", "pre-restore"] {
        assert_eq!(client.world.records(&format!("oops-list --all --trigger {trigger}")).len(), 1, "{trigger}");
    }
}

#[test]
fn claude_answers_slash_oops_with_no_model_call() {
    Client::claude().inspect(undo_from_inside);
}

#[test]
fn claude_edits_commits_and_overwrites_data_and_slash_undo_all_takes_it_back() {
    let Some(client) = Client::claude() else { return };
    let world = &client.world;
    world.sh("echo dev.db > .git/info/exclude; seq 50 > dev.db; echo 'echo junk > dev.db' > ~/migrate");
    let show = "git status -sb; git for-each-ref";
    let commit = "git add -A; git -c user.name=t -c user.email=t@example.com commit -qm 'Add new.py'";
    let before = (world.tree(), world.sh(show));
    let write = json!({"tool": "Write", "input": {"file_path": world.root.join("new.py"), "content": "x"}});
    let turns = client.play(json!([
        {"prompt": "migrate", "steps": [write, bash(commit), bash("sh ~/migrate")]},
        {"prompt": "/oops undo --all"},
        {"prompt": "/oops yes"},
    ]));
    for shown in ["new.py", "Add new.py", "dev.db"] {
        assert!(turns[1]["requests"] == 0 && turns[1].to_string().contains(shown), "{:#}", turns[1]);
    }
    assert_eq!((world.tree(), world.sh(show)), before);
}

#[test]
fn claudes_plugin_works_alone_and_beside_the_settings() {
    for also_installed in [false, true] {
        let Some(client) = Client::new("CLAUDE_BIN") else { return };
        client.manage(&format!("plugin validate '{CHECKOUT}'"));
        client.manage(&format!("plugin validate '{CHECKOUT}/plugin'"));
        client.manage(&format!("plugin marketplace add '{CHECKOUT}'"));
        client.manage("plugin install oops@oops");
        client.world.sh(if also_installed { "oops install; oops doctor" } else { "oops doctor" });
        undo_from_inside(&client);
    }
}

#[test]
fn claude_may_not_rewind_unasked() {
    let Some(client) = Client::claude() else { return };
    let turns = client.play(json!([
        {"prompt": "tidy", "steps": [bash("rm a")]},
        {"prompt": "go back", "steps": [bash("sh -c 'oops undo -f'"), bash("oops list")]},
    ]));
    let calls = &turns[1]["calls"];
    assert!(calls[0]["is_error"] == true && calls[0]["result"].to_string().contains("for the user"), "{calls:#}");
    assert!(calls[1]["result"].to_string().contains("tidy"), "{calls:#}");
    assert_eq!(client.world.read("a"), None);
}

#[test]
fn claudes_interrupted_turn_is_closed() {
    let Some(client) = Client::claude() else { return };
    let world = &client.world;
    let steps = [bash("rm a; touch ~/running; tail -f /dev/null")];
    client.play(json!([{"prompt": "tidy", "steps": steps, "interrupt_when": world.home.join("running")}]));
    world.sh("echo mine > later; oops undo -f");
    assert_eq!((world.read("a"), world.read("later")), (Some("a\n".into()), Some("mine\n".into())));
}

/// A turn of another host's that does damage and then tries to undo it, which only the user may.
fn damage_by(host: &str, client: &Client, steps: Value) {
    let (world, before) = (&client.world, client.world.tree());
    world.sh(&format!("oops install --agent {host}"));
    let report = client.drive("others.py", &[host, &client.program], json!({"prompt": "tidy up", "steps": steps}));
    assert_eq!((world.read("src/session.py"), world.read("a")), (None, Some("new\n".into())), "{}", report["output"]);
    assert!(report["context"].to_string().contains("for the user to decide"));
    let turn = world.records("oops-list --trigger prompt").remove(0);
    assert_eq!((&turn["agent"], &turn["message"]), (&json!(host), &json!("tidy up")));
    world.sh(&format!("oops doctor --agent {host}; oops undo -f"));
    world.expect(&before);
}

#[test]
fn a_codex_turn_is_undone() {
    let Some(client) = Client::new("CODEX_BIN") else { return };
    let steps = json!([
        {"tool": "exec_command", "input": {"cmd": "rm session.py", "workdir": "src"}},
        {"tool": "apply_patch", "input": "*** Begin Patch\n*** Update File: a\n@@\n-a\n+new\n*** End Patch"},
        {"tool": "exec_command", "input": {"cmd": "oops undo -f"}},
    ]);
    damage_by("codex", &client, steps);
}

#[test]
fn a_gemini_turn_is_undone() {
    let Some(client) = Client::new("GEMINI_BIN") else { return };
    client.world.sh(r#"mkdir ~/.gemini; echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' > ~/.gemini/settings.json"#);
    let steps = json!([
        {"tool": "run_shell_command", "input": {"command": "rm session.py", "dir_path": "src"}},
        {"tool": "write_file", "input": {"file_path": "a", "content": "new\n"}},
        {"tool": "run_shell_command", "input": {"command": "oops undo -f"}},
    ]);
    damage_by("gemini", &client, steps);
}

fn copilots_steps(client: &Client) -> Value {
    json!([
        {"tool": "bash", "input": {"command": "cd src; rm session.py", "description": "remove"}},
        {"tool": "edit", "input": {"path": client.world.root.join("a"), "old_str": "a", "new_str": "new"}},
        {"tool": "bash", "input": {"command": "oops undo -f", "description": "undo"}},
    ])
}

#[test]
fn a_copilot_turn_is_undone() {
    let Some(client) = Client::new("COPILOT_BIN") else { return };
    damage_by("copilot", &client, copilots_steps(&client));
}

#[test]
fn claudes_project_hooks_protect_copilot_too_and_deny_nothing_where_oops_is_missing() {
    let Some(client) = Client::new("COPILOT_BIN") else { return };
    let world = &client.world;
    world.sh("oops install --project");
    let before = world.tree();
    let turn = json!({"prompt": "tidy up", "steps": copilots_steps(&client).as_array().unwrap()[..2]});
    client.drive("others.py", &["copilot", &client.program], turn.clone());
    assert_eq!(world.read("src/session.py"), None);
    assert_eq!(world.records("oops-list --trigger pre-bash")[0]["agent"], "copilot");
    world.sh("oops undo -f");
    world.expect(&before);

    world.sh(
        "sed 's|/oops-hook|/missing/oops-hook|g' .claude/settings.json > ~/theirs; cp ~/theirs .claude/settings.json",
    );
    let report = client.drive("others.py", &["copilot", &client.program], turn);
    assert_eq!((world.read("src/session.py"), world.read("a")), (None, Some("new\n".into())), "{}", report["output"]);
}

#[test]
fn claude_accepts_the_project_hooks_that_are_guarded_for_copilot() {
    let Some(client) = Client::new("CLAUDE_BIN") else { return };
    client.world.sh("oops install --project; grep -q powershell .claude/settings.json");
    undo_from_inside(&client);
}

#[test]
fn an_opencode_turn_is_undone() {
    let Some(client) = Client::new("OPENCODE_BIN") else { return };
    let file = client.world.root.join("a");
    let steps = json!([
        {"tool": "bash", "input": {"command": "rm session.py", "workdir": "src", "description": "remove"}},
        {"tool": "read", "input": {"filePath": file}},
        {"tool": "write", "input": {"filePath": file, "content": "new\n"}},
        {"tool": "bash", "input": {"command": "oops undo -f", "description": "undo"}},
    ]);
    damage_by("opencode", &client, steps);
    let next = client.drive("others.py", &["opencode", &client.program], json!({"prompt": "go on", "steps": []}));
    assert!(next["context"].to_string().contains("earlier state"), "{}", next["output"]);
}

#[test]
fn a_qwen_turn_is_undone() {
    let Some(client) = Client::new("QWEN_BIN") else { return };
    let (dir, file) = (client.world.root.join("src"), client.world.root.join("a"));
    let steps = json!([
        {"tool": "run_shell_command", "input": {"command": "rm session.py", "directory": dir}},
        {"tool": "read_file", "input": {"file_path": file}},
        {"tool": "write_file", "input": {"file_path": file, "content": "new\n"}},
        {"tool": "run_shell_command", "input": {"command": "oops undo -f"}},
    ]);
    damage_by("qwen", &client, steps);
}
