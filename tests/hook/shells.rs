//! The shell reader and the hook's own command line, held against the real shells of macOS and Windows.

use serde_json::json;

use crate::support::{self, World, finish};

/// Runs each command in a real shell, in a directory outside the project. The hook must have named all that changes.
fn names_all_that_changes(shell: &[&str], tool: &str, commands: &str) {
    for command in commands.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let world = World::empty();
        world.sh("cd; mkdir -p pics/old; cd pics; for f in 1.jpg 2.txt .hidden 'my list' \"it's\" old/3.jpg; do echo x > \"$f\"; done");
        let pics = world.home.join("pics");
        let before = support::tree(&pics);
        let command = format!("cd ~/pics; {command}");
        let event = json!({"cwd": world.root, "tool_name": tool, "tool_input": {"command": command}});
        let verdict = world.feed("oops-hook --explain", event.to_string().as_bytes()).records().remove(0);
        let named: Vec<&str> = verdict["paths"].as_array().unwrap().iter().flat_map(|path| path.as_str()).collect();
        assert!(!named.contains(&pics.to_str().unwrap()), "`{command}` names the whole directory");

        let ran = finish(world.command(shell[0]).args(&shell[1..]).arg(&command), b"");
        let after = support::tree(&pics);
        let changed: Vec<_> =
            before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
        assert!(!changed.is_empty(), "`{command}` did nothing: {ran:?}");
        for path in changed {
            assert!(
                named.iter().any(|name| pics.join(path).starts_with(name)),
                "`{command}` changes {path:?}: {named:?}"
            );
        }
    }
}

const IN_BOTH: &str = r#"
    rm *.jpg "my list"
    for f in *.jpg; do mv "$f" "${f%.jpg}.png"; done
    f='my list'; cp 2.txt "$f.bak"; : >| "$f"
    files=(1.jpg 2.txt); rm "${files[@]}"
    rm $(echo 1.jpg 2.txt)
    rm -r {old,1.jpg}
"#;

#[test]
fn bash_changes_nothing_that_was_not_named() {
    let own = "f='1.jpg 2.txt'; rm $f\nshopt -s dotglob; rm .h*\nshopt -s nocaseglob; rm *.TXT";
    names_all_that_changes(&["bash", "-c"], "Bash", &format!("{IN_BOTH}{own}"));
}

#[test]
fn zsh_changes_nothing_that_was_not_named() {
    if World::empty().run("zsh --version").code != 0 {
        return support::skip("there is no zsh");
    }
    let own = r#"
        f='my list'; rm $f
        files=(1.jpg 'my list'); rm $files
        setopt SH_WORD_SPLIT; f='1.jpg 2.txt'; rm $f
        setopt noclobber; echo y >! 2.txt; echo y >>! new; echo y &>| 1.jpg
        setopt globdots; rm *hidden
        setopt nocaseglob; rm *.TXT
        rm **/*.jpg
        rm *den(D) *xt(.)
        for f in *.jpg; do mv $f $f:r.png; done
        f=old/3.jpg; cp 2.txt $f:t; rm -r $f:h
        noglob rm 2.txt
    "#;
    names_all_that_changes(&["zsh", "-fc"], "Bash", &format!("{IN_BOTH}{own}"));
}

fn powershell() -> Option<String> {
    let program = std::env::var("PWSH_BIN").ok();
    if program.is_none() {
        support::skip("PWSH_BIN does not name a PowerShell");
    }
    program
}

#[test]
fn powershell_changes_nothing_that_was_not_named() {
    let Some(pwsh) = powershell() else { return };
    let commands = r#"
        Remove-Item *.TXT, 'it''s'
        $File = "my list"; Remove-Item $file; Set-Content $home\pics\1.jpg y
        Move-Item old\3.jpg -Destination .; Rename-Item 2.txt 2.md
    "#;
    names_all_that_changes(&[&pwsh, "-NoProfile", "-Command"], "PowerShell", commands);
}

/// Copilot's hooks have a line for PowerShell on every system, with the quoting that all agents get on Windows.
#[test]
fn powershell_starts_the_hook_from_any_directory() {
    let Some(pwsh) = powershell() else { return };
    let world = World::project("");
    let dir = world.home.join("O'Neil’s $R&D (x86)");
    std::fs::create_dir(&dir).unwrap();
    std::fs::copy(support::bin_dir().join("oops-hook"), dir.join("oops-hook")).unwrap();
    world.sh("~/O*/oops-hook install --agent copilot");
    let hooks = world.records("jq -c .hooks ~/.copilot/hooks/oops.json").remove(0);
    let line = hooks["UserPromptSubmit"][0]["powershell"].as_str().unwrap();
    assert!(line.contains("(x86)"), "{line}");
    let event = json!({"hook_event_name": "UserPromptSubmit", "cwd": world.root, "prompt": "hello"});
    finish(world.command(pwsh).args(["-NoProfile", "-Command", line]), event.to_string().as_bytes());
    assert_eq!(world.records("oops-list --all")[0]["message"], "hello");
}
