//! A copy of a conversation that ends before a prompt. The original stays, and resuming it is the redo.

use std::{
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use oops_common::{Context, Error, Exit, Result, cli::Args, jsonl, mask, name::Name, record::trigger, term};
use oops_store::{
    linked,
    log::{self, Entry, Log},
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::transcript::{self, Line, Lines};

/// The timeline's name for the only agent whose transcripts are known.
const AGENT: &str = "claude";

/// The `chat` record.
#[derive(Default, Serialize)]
#[serde(tag = "type", rename = "chat")]
struct Chat {
    /// The prompt that is taken back.
    prompt: String,
    /// The session that has it.
    original: String,
    /// What to type in the client.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    /// The copy's session.
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Name>,
}

/// A prompt's line.
struct Prompt {
    text: String,
    /// The last line that the copy keeps. The line just above may be of a turn that was rewound.
    parent: Option<String>,
}

pub fn run(args: &Args, word: &str) -> Result<Exit> {
    let store = linked::store_at(&args.dir()?, Some(word))?;
    let log = Log::read(&store)?;
    let at = prompt_row(&log.entries, log::find(&log.entries, word)?)?;
    let entry = &log.entries[at];
    let (Some(AGENT), Some(session), Some(turn)) = (entry.agent.as_deref(), &entry.session, &entry.turn) else {
        return Err(Error::new("that prompt is not Claude Code's, and oops can rewind no other conversation"));
    };
    let original = locate(log.details(at).transcript, session)?;
    let prompt = find_prompt(&original, turn, &entry.message)?;
    let mut chat = Chat { prompt: prompt.text, original: session.clone(), ..Chat::default() };
    if !args.has("--dry-run") {
        // Before the first prompt there is nothing to copy, and a new conversation does the same.
        chat.command = Some("/clear".into());
        let new_session = uuid::Uuid::new_v4().to_string();
        let title = format!("oops-{}", &new_session[..6]);
        if let Some(last) = &prompt.parent
            && let Some(path) = copy(&original, last, &new_session, &title)?
        {
            chat.command = Some(format!("/resume {title}"));
            chat.session = Some(new_session);
            chat.path = Some(path.as_path().into());
        }
    }
    if args.text() {
        term::print(describe(&chat))?;
    } else {
        jsonl::print(&chat)?;
    }
    Ok(Exit::Done)
}

/// The prompt that a row belongs to, or for a row between turns the next one.
fn prompt_row(entries: &[Entry], at: usize) -> Result<usize> {
    let row = &entries[at];
    let is_prompt = |entry: &Entry| entry.trigger == trigger::PROMPT;
    let found = if row.meaning().role.is_step() {
        entries[..at]
            .iter()
            .rposition(|entry| is_prompt(entry) && entry.session == row.session && entry.turn == row.turn)
    } else if is_prompt(row) {
        Some(at)
    } else {
        (at..entries.len()).find(|at| is_prompt(&entries[*at]) && entries[*at].agent.as_deref() == Some(AGENT))
    };
    found.ok_or_else(|| Error::new(format!("no prompt goes with {}, so there is no conversation to rewind", row.id)))
}

/// The transcript is where the hook was told, unless the client has moved it.
fn locate(told: Option<Name>, session: &str) -> Result<PathBuf> {
    if let Some(path) = told.map(|path| path.to_path()).filter(|path| path.is_file()) {
        return Ok(path);
    }
    let dir = transcript::client_dir()?;
    match transcript::all(&dir).into_iter().find(|one| one.session == session && !one.is_of_subagent) {
        Some(found) => Ok(found.path),
        None => Err(Error::new(format!(
            "that conversation's transcript is not in {}; Claude Code deletes one after 30 days",
            dir.display()
        ))),
    }
}

/// The first line of a turn. When a conversation is forked, all its older lines get the ID of the fork's turn, so a
/// later line whose text is the row's `message` wins.
fn find_prompt(path: &Path, turn: &str, message: &str) -> Result<Prompt> {
    let mut lines = Lines::open(path)?;
    let mut found = None;
    while let Some(bytes) = lines.read()? {
        let Some(line) = Line::parse(bytes) else { continue };
        if line.kind != "user" || line.is_sidechain || line.prompt_id.as_deref() != Some(turn) {
            continue;
        }
        let text = typed_text(bytes);
        if found.is_none() || text.as_deref().is_some_and(|text| mask::mask(text) == message) {
            found = Some(Prompt { text: text.unwrap_or_else(|| message.into()), parent: line.parent_uuid });
        }
    }
    found.ok_or_else(|| {
        Error::new(format!("cannot find that prompt in {}; use the client's own /rewind", Name::from(path)))
    })
}

/// What the user typed, if a line has that. The client records a slash command as markup.
fn typed_text(line: &[u8]) -> Option<String> {
    let line: Value = serde_json::from_slice(line).ok()?;
    let text = match &line["message"]["content"] {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"),
        _ => return None,
    };
    if text.is_empty() || text.starts_with("<command-") { None } else { Some(text) }
}

/// Writes the lines of the tree through `last` beside the original. The client cannot resume a copy in which nobody
/// has spoken, so then there is none.
fn copy(original: &Path, last: &str, session: &str, title: &str) -> Result<Option<PathBuf>> {
    let path = original.with_file_name(format!("{session}.jsonl"));
    let cannot_write = || format!("cannot write {}", Name::from(path.as_path()));
    let mut temp = tempfile::NamedTempFile::new_in(original.with_file_name(".")).context(cannot_write)?;
    let mut out = BufWriter::new(temp.as_file_mut());
    let mut lines = Lines::open(original)?;
    let mut has_message = false;
    loop {
        let Some(bytes) = lines.read()? else {
            let original = Name::from(original);
            return Err(Error::new(format!(
                "{original} lacks the line before that prompt; use the client's own /rewind"
            )));
        };
        let Some(line) = Line::parse(bytes).filter(|line| line.uuid.is_some()) else { continue };
        out.write_all(bytes).context(cannot_write)?;
        has_message |= line.kind == "user" || line.kind == "assistant";
        if line.uuid.as_deref() == Some(last) {
            break;
        }
    }
    if !has_message {
        return Ok(None);
    }
    let name = json!({"type": "custom-title", "customTitle": title, "sessionId": session});
    out.write_all(jsonl::line(&name).as_bytes()).and_then(|()| out.flush()).context(cannot_write)?;
    drop(out);
    temp.persist(&path).context(cannot_write)?;
    Ok(Some(path))
}

fn describe(chat: &Chat) -> String {
    let quoted: String =
        chat.prompt.lines().map(|line| format!("  {}\n", term::escape_line(line.as_bytes()))).collect();
    let Some(command) = &chat.command else {
        return format!("\nThe conversation goes back to before this prompt:\n{quoted}");
    };
    let original = term::one_line(&chat.original);
    format!(
        "\nThis prompt is taken back, for you to edit and send again:\n{quoted}\n\
         To rewind the conversation, type this in Claude Code:\n  {command}\n\
         To have all of it again:\n  /resume {original}\n"
    )
}
