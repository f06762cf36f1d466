//! The man pages, read as mdoc source.

use std::{fs, path::Path};

use oops_toolkit::verbs::VERBS;
use serde_json::Value;

use crate::{CHECKOUT, TOOLS, Words, spellings, support::World, words};

fn page(name: &str) -> String {
    fs::read_to_string(format!("{CHECKOUT}/man/{name}")).unwrap_or_else(|error| panic!("man/{name}: {error}"))
}

/// The arguments of a macro, such as `Fl`, on the lines that begin with `start`.
fn marked(page: &str, start: &str, name: &str) -> Words {
    let is_macro = |word: &str| matches!(word.as_bytes(), [b'A'..=b'Z', b'a'..=b'z']);
    let mut found = Words::new();
    for line in page.lines().filter(|line| line.starts_with(start)) {
        let mut current = "";
        for word in line[1..].split(' ') {
            if is_macro(word) {
                current = word;
            } else if current == name && word.contains(char::is_alphanumeric) {
                found.insert(word.into());
            }
        }
    }
    found
}

/// The flags that every tool takes are described once, in `oops(1)`.
#[test]
fn each_page_describes_exactly_its_flags() {
    let common = marked(&page("oops.1"), ".It Fl", "Fl");
    for tool in TOOLS {
        let mut described = marked(&page(&format!("{}.1", tool.name)), ".It Fl", "Fl");
        described.extend(common.clone());
        assert_eq!(described, words(spellings(tool).map(|name| &name[1..])), "{}", tool.name);
    }
}

#[test]
fn the_first_page_describes_exactly_the_verbs() {
    assert_eq!(marked(&page("oops.1"), ".It Cm", "Cm"), words(VERBS.iter().map(|verb| verb.name)));
}

#[test]
fn our_pages_that_are_referred_to_exist() {
    let man = Path::new(CHECKOUT).join("man");
    for name in fs::read_dir(&man).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        for reference in page(&name).split("Xr oops").skip(1) {
            let target = format!("oops{}", reference.split([' ', '\n']).take(2).collect::<Vec<_>>().join("."));
            assert!(man.join(&target).is_file(), "{name} refers to {target}");
        }
    }
}

#[test]
fn every_setting_is_described_with_its_default() {
    let source = fs::read_to_string(format!("{CHECKOUT}/oops-store/src/settings/mod.rs")).unwrap();
    let item = |call: &str| {
        let strings: Vec<&str> = call.split('"').collect();
        format!(".It Cm oops.{} Pq default Li {}", strings[0], strings[2])
    };
    let calls = source.split(".get(\"oops.").skip(1);
    let mut read: Words = calls.filter(|call| !call.starts_with("also")).map(item).collect();
    // Its default is a list, which the text gives.
    read.insert(".It Cm oops.also".into());
    assert_eq!(words(page("oops-config.5").lines().filter(|line| line.starts_with(".It Cm oops."))), read);
}

fn fields(value: &Value) -> Words {
    match value {
        Value::Object(map) => map.keys().cloned().chain(map.values().flat_map(fields)).collect(),
        Value::Array(items) => items.iter().flat_map(fields).collect(),
        _ => Words::new(),
    }
}

/// The fields that `oops-records(5)` lists, in lines such as `.Dl root*, last_error {time, message}`.
fn listed_fields(page: &str) -> Words {
    let mut found = Words::new();
    for line in page.lines() {
        let Some(list) = [".It Cm ", ".Cm ", ".Dl "].iter().find_map(|start| line.strip_prefix(start)) else {
            continue;
        };
        found.extend(words(list.split(|c: char| c != '_' && !c.is_alphanumeric())));
    }
    found
}

#[test]
fn what_the_tools_print_is_described() {
    let world = World::project("git branch topic");
    world.agent("s").turn("tidy up", &["rm a; git branch -D topic"]);
    let records = world.records(
        "set -e; oops-list --files -- a; oops undo --git -f --json; oops-list; oops-list --status
         oops-list | oops-show; oops-find a; oops-find --deleted; echo more >> b; oops-find --blame b
         oops-show --json --diff $(oops-list --trigger prompt | head -1 | cut -d'\"' -f8) $(oops-snap | cut -d'\"' -f8)
         oops-snap --peek; echo '{\"if_changed\": true}' | oops-snap --stdin
         oops-prune --pin $(oops-list --text | awk 'NR == 2 {print $1}'); oops-prune --forget b
         oops-prune --keep-last 0 --keep-within 0; oops-prune --check
         oops-watch --status; oops-hook install; oops-hook doctor; oops-hook uninstall",
    );
    let page = page("oops-records.5");
    let described = listed_fields(&page);
    for record in records {
        assert!(page.contains(&format!("\n.Ss {}\n", record["type"].as_str().unwrap())), "{record}");
        assert_eq!(fields(&record).difference(&described).next(), None, "{record}");
    }
}
