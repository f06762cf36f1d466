//! What `oops --help` and `oops help VERB` say, and the hint for a word that is no verb.

use std::ffi::OsStr;

use oops_common::{Error, cli};

use super::table::{TOOL, VERBS, Verb};

/// What `oops help VERB` says of a verb that is only one of its tool's uses.
struct Topic {
    verb: &'static str,
    usage: &'static str,
    /// Those of the flags of `oops-restore` that go with it.
    flags: &'static [&'static str],
    notes: &'static str,
}

const TOPICS: &[Topic] = &[
    Topic {
        verb: "undo",
        usage: "[OPTION]... [PATH]...",
        flags: &["-n", "-f", "--git", "--ignored", "--all", "--chat", "--except", "--on-conflict"],
        notes: "It shows all that the last turn did, and asks: about the files, then about git,
then about local data. With a PATH, it takes back the last turn that changed
that, and only there. Run it again for the turn before. `oops redo` takes an
undo back. With -p alone, you choose among its hunks. See oops(1).",
    },
    Topic {
        verb: "redo",
        usage: "[OPTION]... [PATH]...",
        flags: &["-n", "-f", "--except", "--on-conflict"],
        notes: "It previews and asks. It works until an agent changes something again.\nSee oops(1).",
    },
    Topic {
        verb: "revert",
        usage: "ID... [OPTION]... [PATH]...",
        flags: &["-n", "-f", "--git", "--ignored", "--all", "--except", "--on-conflict"],
        notes: "It is `oops undo` for any row of `oops list`, or several. With one ID and -p,\nyou choose among its hunks. See oops(1).",
    },
];

/// The help of `oops` itself.
pub fn overview() -> String {
    let verbs: String = VERBS
        .iter()
        .map(|verb| format!("  {:12} {}\n", format!("{} {}", verb.name, verb.operand), verb.help))
        .collect();
    format!(
        "oops: {}\n\nUsage: oops {}\n\n{verbs}\n\
         Lost something? Run `oops undo`. It previews and asks before it changes anything.\n\
         Every verb takes -C DIR, --json, --text, --color WHEN and -h, --help.\n\
         -V, --version prints the version. See oops(1) and oops(7).\n",
        TOOL.about, TOOL.usage[0]
    )
}

/// The help of a verb that has a topic of its own.
pub fn topic(verb: &Verb) -> Option<String> {
    let topic = TOPICS.iter().find(|topic| topic.verb == verb.name)?;
    let own = oops_restore::TOOL.flags.iter().filter(|flag| topic.flags.iter().any(|name| flag.names.contains(name)));
    let flags = cli::list_flags(own.chain(cli::COMMON));
    Some(format!(
        "oops {0}: {1}\n\nUsage: oops {0} {2}\n\n{flags}\n{3}\n",
        verb.name, verb.help, topic.usage, topic.notes
    ))
}

pub fn no_such_verb(word: &OsStr) -> Error {
    let looks_like_id = word.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
    let hint = match word.to_str() {
        Some("restore" | "checkout" | "reset" | "rewind" | "back") => {
            "; try `oops undo`, or `oops to ID -- PATH`".into()
        }
        Some("ls" | "history") => "; try `oops list`".into(),
        _ if looks_like_id => format!("; for that snapshot, try `oops show {0}` or `oops to {0}`", word.display()),
        _ => String::new(),
    };
    Error::usage(format!("there is no verb `{}`{hint}", word.display()))
}
