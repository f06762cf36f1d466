//! What to say when the user has rewound the conversation in the client, and the files have stayed.

use std::path::Path;

use oops_common::{jsonl, record::Record, sibling, term};
use oops_hosts::Event;

use crate::state::Notes;

/// Each such turn is mentioned once. If `oops-chat` cannot read the transcript, nothing is said.
pub fn notice(event: &Event, session: &Notes, root: &Path) -> Option<String> {
    let transcript = event.transcript.as_ref().filter(|path| path.is_file())?;
    let mut command = sibling::command("oops-chat");
    command.args(["--json", "-C"]).arg(root).arg("--abandoned").arg(transcript);
    let answer = sibling::quiet_output(&mut command).ok()?;
    let mut turns = Vec::new();
    for record in jsonl::parse(&answer.stdout).ok()? {
        if let Record::Snapshot(turn) = record
            && session.is_new(&format!("rewound {}", turn.id))
        {
            turns.push(turn);
        }
    }
    let what = match &turns[..] {
        [] => return None,
        [turn] => format!("\"{}\"", term::cut(&term::one_line(&turn.message), 40)),
        _ => term::count(turns.len(), "turn"),
    };
    let ids = turns.iter().map(|turn| turn.id.as_str()).collect::<Vec<_>>().join(" ");
    Some(format!(
        "oops: you rewound the conversation past {what}, whose changes are still on the disk. \
         To take them back: `/oops revert {ids}`."
    ))
}
