//! Writing rescued files. They become a snapshot, which `oops-restore` previews and applies like any other.

use std::{collections::BTreeMap, io::Write, path::Path, process::Stdio};

use oops_common::{
    Context, Error, Exit, Result,
    cli::Args,
    home, jsonl,
    name::Name,
    record::{Record, trigger},
    secret, sibling, term,
};
use oops_store::{
    Body, Class, Folder, Node, Store, key,
    log::{self, Entry},
    objects::{Batch, Kind},
    state::{Meta, Reader, Top},
    sys,
};

use super::{
    candidate::{Candidate, Finder},
    replay::Fidelity,
};

/// Writes files to a directory of their own, where they replace nothing.
pub fn into_dir(finder: &Finder, candidates: &[Candidate], dir: &Path) -> Result<Exit> {
    let shown = Name::from(dir);
    if dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::refused(format!("{shown} is not empty; name a new directory")));
    }
    let wanted: Vec<&Candidate> = candidates.iter().filter(|candidate| !candidate.is_withheld).collect();
    for candidate in &wanted {
        let mut path = key::to_path(&candidate.path, dir).into_os_string();
        if candidate.fidelity == Fidelity::Partial {
            path.push(".partial");
        }
        write_new(path.as_ref(), &finder.content(candidate)?, candidate.mode)?;
    }
    term::say(format!("Wrote {} to {shown}.", term::count(wanted.len(), "file")));
    Ok(if candidates.iter().all(Candidate::can_come_back_whole) { Exit::Done } else { Exit::Partial })
}

fn write_new(path: &Path, bytes: &[u8], mode: u16) -> Result<()> {
    fs_err::create_dir_all(path.with_file_name(""))?;
    let mut file = fs_err::File::create_new(path)?;
    sys::set_mode(file.file(), mode)?;
    Ok(file.write_all(bytes)?)
}

/// Brings files back to their places, but for those that are partial or withheld.
pub fn back(args: &Args, finder: &Finder, candidates: &[Candidate]) -> Result<Exit> {
    let whole: Vec<&Candidate> = candidates.iter().filter(|candidate| candidate.can_come_back_whole()).collect();
    if candidates.is_empty() {
        term::say("No file is missing. `oops rescue` lists those that differ, which come back only by name.");
        return Ok(Exit::Done);
    }
    if whole.is_empty() {
        return Err(Error::refused("nothing was changed: none of these can come back whole"));
    }
    let store = Store::create(&home::state_dir()?, finder.root)?;
    let entry = save(&store, finder, &whole)?;

    let mut record = entry.record(&store);
    record.set_paths(&whole.iter().map(|candidate| candidate.path.clone()).collect::<Vec<_>>());
    let exit = restore(args, &Record::Snapshot(record.into()))?;
    if exit == Exit::Done && whole.len() < candidates.len() {
        term::say(format!(
            "Not brought back: {}.",
            term::count(candidates.len() - whole.len(), "partial or secret file")
        ));
        return Ok(Exit::Partial);
    }
    Ok(exit)
}

/// Runs `oops-restore` on a record, with the user's own terminal.
fn restore(args: &Args, record: &Record) -> Result<Exit> {
    let mut command = sibling::command("oops-restore");
    command.arg(if args.text() { "--text" } else { "--json" });
    command.args(["--color", if args.paint().0 { "always" } else { "never" }]);
    if args.has("--force") {
        command.arg("--force");
    }
    let mut child = command.stdin(Stdio::piped()).spawn().context(|| sibling::cannot_run(&command))?;
    if let Some(mut stdin) = child.stdin.take() {
        // If `oops-restore` ends before it has read this, it says why itself.
        let _ = stdin.write_all(jsonl::line(record).as_bytes());
    }
    let code = child.wait()?.code();
    let exit = [Exit::Done, Exit::Refused, Exit::Partial].into_iter().find(|exit| code == Some(*exit as i32));
    Ok(exit.unwrap_or(Exit::Failed))
}

/// Records a snapshot of only these files. As an import, it says nothing of the others.
fn save(store: &Store, finder: &Finder, candidates: &[&Candidate]) -> Result<Entry> {
    let _reading = store.lock_reading();
    let objects = store.objects();
    let batch = Batch::new(&objects);
    let mut nodes = BTreeMap::new();
    for candidate in candidates {
        let bytes = finder.content(candidate)?;
        let id = batch.put(Kind::Blob, &bytes).map_err(|error| store.cannot_write(&error))?;
        let class = if secret::is_file(&candidate.path) { Class::Secret } else { Class::Source };
        let node = Node { size: bytes.len() as u64, ..Node::new(Body::File(id), class, candidate.mode) };
        nodes.insert(candidate.path.clone(), node);
        for dir in key::ancestors(&candidate.path).filter(|dir| !dir.is_empty()) {
            nodes.entry(dir.into()).or_insert(Node::new(Body::Dir(Folder::default()), Class::Source, 0o755));
        }
    }
    let empty = Top { meta: Meta { imported: true, ..Meta::default() }, ..Top::default() };
    let state = Reader::new(&objects).edit(&batch, &empty, &nodes)?;
    let mut entry = Entry { message: "rescued from Claude Code's transcripts".into(), ..Entry::new(trigger::IMPORT) };
    let _writing = store.lock_writing(Store::PATIENCE)?;
    entry
        .set_state(state, None, &batch)
        .and_then(|()| batch.finish())
        .and_then(|()| log::append(store, &entry, None))
        .map_err(|error| store.cannot_write(&error))?;
    Ok(entry)
}
