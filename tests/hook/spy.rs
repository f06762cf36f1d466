//! The real hook beside a stand-in for `oops-snap`, which keeps its requests and answers as told.

use serde_json::{Value, json};

use crate::support::{Ran, World, bin_dir};

pub struct Spy(pub World);

impl Spy {
    pub fn new() -> Spy {
        let mut world = World::project("");
        let hook = bin_dir().join("oops-hook");
        world.sh(&format!("mkdir ~/bin; ln '{0}' ~/bin 2>/dev/null || cp '{0}' ~/bin", hook.display()));
        world.env.insert("PATH".into(), format!("{}/bin:/usr/bin:/bin", world.home.display()));
        let spy = Spy(world);
        spy.answers(json!({"type": "snapshot"}));
        spy
    }

    pub fn stand_in(&self, tool: &str, script: &str) {
        let ran = self
            .0
            .feed(&format!("cat > ~/bin/{tool}; chmod +x ~/bin/{tool}"), format!("#!/bin/sh\n{script}\n").as_bytes());
        assert_eq!(ran.code, 0);
    }

    pub fn answers(&self, answer: Value) {
        self.stand_in("oops-snap", &format!("cat >> ~/requests; cat <<'END'\n{answer}\nEND"));
    }

    /// An event of session `s`, in the project unless it says otherwise.
    pub fn event(&self, name: &str, mut fields: Value) -> Value {
        for (key, value) in [("hook_event_name", json!(name)), ("session_id", json!("s")), ("cwd", json!(self.0.root))]
        {
            fields.as_object_mut().unwrap().entry(key).or_insert(value);
        }
        fields
    }

    pub fn feed(&self, payload: &[u8]) -> Ran {
        self.0.feed("oops-hook", payload)
    }

    /// Sends an event, and gives what the hook printed.
    #[track_caller]
    pub fn send(&self, name: &str, fields: Value) -> Value {
        let ran = self.feed(self.event(name, fields).to_string().as_bytes());
        assert_eq!((ran.code, &*ran.stderr), (0, ""));
        ran.records().pop().unwrap_or_default()
    }

    /// The requests since this was last called.
    pub fn requests(&self) -> Vec<Value> {
        self.0.records("touch ~/requests; cat ~/requests; rm ~/requests")
    }

    /// Sends an event that must lead to one request, and gives that.
    #[track_caller]
    pub fn request(&self, name: &str, fields: Value) -> Value {
        self.requests();
        self.send(name, fields);
        let [request] = <[Value; 1]>::try_from(self.requests()).unwrap();
        request
    }

    pub fn paths(&self, relative: &[&str]) -> Value {
        relative.iter().map(|path| json!(self.0.root.join(path))).collect()
    }
}

pub fn call(tool: &str, input: Value) -> Value {
    json!({"tool_name": tool, "tool_input": input, "tool_use_id": "c1", "prompt_id": "t1"})
}

pub fn bash(command: &str) -> Value {
    call("Bash", json!({"command": command}))
}

/// Asserts that a record has these fields, among others.
#[track_caller]
pub fn assert_has(record: &Value, fields: Value) {
    for (key, wanted) in fields.as_object().unwrap() {
        assert_eq!(&record[key], wanted, "{key} of {record}");
    }
}
