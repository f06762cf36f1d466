//! `--cat` and `--diff`: the files at one point, and at two.

use std::{
    ffi::OsString,
    io::{self, IsTerminal, Write},
};

use oops_common::{Error, Exit, Result, cli::Args, jsonl, name::Name, term};
use oops_store::{
    Id,
    effect::History,
    gate::{Content, Gate, Hidden},
    held, linked,
    log::{self, Log},
    objects::Objects,
    present::Present,
    root,
    state::Reader,
    timeline,
};

use crate::{
    Form,
    file::{self, Since},
    text,
};

/// The words before and after `--` alike.
fn words(args: &Args) -> Vec<&OsString> {
    args.operands.iter().chain(&args.rest).collect()
}

pub fn cat(args: &Args) -> Result<Exit> {
    let [word, given] = words(args)[..] else {
        return Err(Error::usage("give an ID and one path, as in `oops cat 3f9c src/main.rs`"));
    };
    let word = word.to_string_lossy();
    let dir = args.dir()?;
    let store = linked::store_at(&dir, Some(&word))?;
    let reading = store.lock_reading();
    // Without this, a file that a call has just changed could seem not to be saved.
    let _ = held::settle(&store, false);
    let log = Log::read(&store)?;
    let at = log::find(&log.entries, &word)?;
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let path = root::key_of(given, &dir, &store.root);
    let node = reader.lookup(&*reader.top(log.entries[at].state())?, &path)?;
    let gate = Gate::for_log(&reader, &log.entries);

    let id = &log.entries[at].id;
    let typed = term::quote(given.as_encoded_bytes());
    let refuse = |why: Hidden, way_out: &str| Error::new(format!("{path} at {id} is not shown: {why}; {way_out}"));
    let write_out = format!("`oops to {id} --into DIR -- {typed}` writes it to a directory");
    match gate.bars(&path, &node) {
        Some(why @ Hidden::Unsaved(_)) => {
            let way_out = match timeline::last_saved(&reader, &log.entries, &path, at)? {
                Some(earlier) => {
                    format!("the last snapshot before it that has the file is {}", log.entries[earlier].id)
                }
                None => "`oops status` says what is not covered".into(),
            };
            return Err(refuse(why, &way_out));
        }
        Some(why @ Hidden::Git) => {
            return Err(refuse(why, &format!("`oops to {id} --into DIR --git` writes it to a directory")));
        }
        Some(why) => return Err(refuse(why, &write_out)),
        None => {}
    }
    let Some(blob) = node.blob() else {
        return Err(Error::new(if node.is_dir() {
            format!("{typed} is a directory at {id}; {write_out}")
        } else {
            format!(
                "there was no {path} just before the row {id}; `oops list -- {typed}` shows the rows that changed it"
            )
        }));
    };
    if !io::stdout().is_terminal() {
        return stream(&objects, blob);
    }
    let Content::Text(text) = gate.read(&path, &node)? else {
        return Err(Error::new(format!(
            "{path} at {id} is binary or too large for a terminal; add `> FILE` to save it"
        )));
    };
    drop(reading);
    let lines = text.split_inclusive(|byte| *byte == b'\n');
    let lines: String = lines.map(|line| term::escape_line(line.strip_suffix(b"\n").unwrap_or(line)) + "\n").collect();
    term::page(lines.as_bytes()).map(|()| Exit::Done)
}

/// Standard output, which remembers that its reader has left.
struct Output {
    is_closed: bool,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
        self.is_closed = written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        written.map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn stream(objects: &Objects, blob: Id) -> Result<Exit> {
    let mut output = Output { is_closed: false };
    match objects.copy(blob, &mut output) {
        Err(error) if !output.is_closed => Err(error),
        _ => Ok(Exit::Done),
    }
}

pub fn diff(args: &Args) -> Result<Exit> {
    let words = words(args);
    let [from, to, paths @ ..] = &words[..] else {
        return Err(Error::usage(
            "give the two IDs to compare; `oops diff ID` compares one with the files as they are",
        ));
    };
    let mut form = Form::of(args);
    // A pipe is the way to `git apply`, which needs a patch, and binary files in it.
    form.as_records &= args.has("--json");
    form.options.binary |= !form.on_terminal;
    let dir = args.dir()?;
    let store = linked::store_at(&dir, from.to_str())?;
    let reading = store.lock_reading();
    let _ = held::settle(&store, false);
    let log = Log::read(&store)?;
    let from = log::find(&log.entries, &from.to_string_lossy())?;
    let to = log::find(&log.entries, &to.to_string_lossy())?;
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let present = Present::of(&store);
    let history = History::new(&log, &reader, |keys: &[Name]| present.state(keys));
    let paths: Vec<Name> = paths.iter().map(|path| root::key_of(path, &dir, &store.root)).collect();
    let mut gate = Gate::for_log(&reader, &log.entries);
    let files = file::show_all(&mut gate, history.changes_between(from, to)?, &paths, &Since::default(), form)?;
    drop(reading);

    if form.as_records {
        return term::print(files.iter().map(|file| jsonl::line(&file.record)).collect::<String>())
            .map(|()| Exit::Done);
    }
    let stat = if form.stat { text::stat(&files, form.options.paint) } else { String::new() };
    term::page(&[stat.into_bytes(), text::patches(&files, form)].concat())?;
    if form.patch {
        files.iter().filter_map(|file| text::remark(file, form)).for_each(term::say);
    }
    Ok(Exit::Done)
}
