//! `--cat`: a file as one snapshot has it.

use std::io::{self, IsTerminal, Write};

use oops_common::{Error, Exit, Result, cli::Args, name::Name, term};
use oops_store::{
    Id, Reason,
    gate::{Content, Gate, Hidden},
    held, linked,
    log::{self, Entry, Log},
    objects::Objects,
    root,
    state::Reader,
    timeline,
};

pub fn run(args: &Args) -> Result<Exit> {
    let [word, given] = args.operands.iter().chain(&args.rest).collect::<Vec<_>>()[..] else {
        return Err(Error::usage("give an ID and one path, as in `oops cat 3f9c src/main.rs`"));
    };
    let word = word.to_string_lossy();
    let dir = args.dir()?;
    let store = linked::store_at(&dir, Some(&word))?;
    let reading = store.lock_reading();
    // Without this, a file that a call has just changed could seem not to be saved.
    let _ = held::settle(&store);
    let log = Log::read(&store)?;
    let at = log::find(&log.entries, &word)?;
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let top = reader.top(log.entries[at].state())?;
    let mut spellings = root::keys_of(given, &dir, &store.root);
    let is_there = |key: &Name| reader.lookup(&top, key).is_ok_and(|node| !node.is_absent());
    let path = spellings.swap_remove(spellings.iter().position(is_there).unwrap_or(0));
    let node = reader.lookup(&top, &path)?;
    let gate = Gate::for_log(&reader, &log.entries);

    let id = &log.entries[at].id;
    let typed = term::quote(given.as_encoded_bytes());
    let write_out = format!("`oops to {id} --into DIR -- {typed}` writes it to a directory");
    if let Some(why) = gate.bars(&path, &node) {
        let way_out = match why {
            Hidden::Unsaved(Reason::Forgotten) => "that cannot be taken back".into(),
            Hidden::Unsaved(_) => where_it_was_saved(&reader, &log.entries, &path, at)?,
            Hidden::Git => format!("`oops to {id} --into DIR --git` writes it to a directory"),
            _ => write_out,
        };
        return Err(Error::new(format!("{path} at {id} is not shown: {why}; {way_out}")));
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
    term::page(lines.as_bytes())?;
    Ok(Exit::Done)
}

/// Where to look for a file that the snapshot at `at` has not saved.
fn where_it_was_saved(reader: &Reader, entries: &[Entry], path: &Name, at: usize) -> Result<String> {
    Ok(match timeline::last_saved(reader, entries, path, at)? {
        Some(earlier) => format!("the last snapshot before it that has the file is {}", entries[earlier].id),
        None => "`oops status` says what is not covered".into(),
    })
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

/// Copies a file of any size to standard output. A closed pipe is not an error.
fn stream(objects: &Objects, blob: Id) -> Result<Exit> {
    let mut output = Output { is_closed: false };
    match objects.copy(blob, &mut output) {
        Err(error) if !output.is_closed => Err(error),
        _ => Ok(Exit::Done),
    }
}
