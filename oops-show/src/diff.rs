//! `--diff`: the patch from one snapshot to another.

use std::ffi::OsString;

use oops_common::{Error, Exit, Result, cli::Args, jsonl, name::Name, term};
use oops_store::{
    effect::History,
    gate::Gate,
    held, linked,
    log::{self, Log},
    present::Present,
    root,
    state::Reader,
};

use crate::{
    file::{self, Aftermath},
    form::Form,
    text,
};

pub fn run(args: &Args) -> Result<Exit> {
    let words: Vec<&OsString> = args.operands.iter().chain(&args.rest).collect();
    let [from, to, paths @ ..] = &words[..] else {
        return Err(Error::usage(
            "give the two IDs to compare; `oops diff ID` compares one with the files as they are",
        ));
    };
    let mut form = Form::of(args);
    // A pipe may lead to `git apply`. So it gets a patch unless JSON is asked for, with the binary files spelled out.
    form.as_records &= args.has("--json");
    form.options.binary |= !form.on_terminal;
    let dir = args.dir()?;
    let store = linked::store_at(&dir, from.to_str())?;
    let reading = store.lock_reading();
    let _ = held::settle(&store);
    let log = Log::read(&store)?;
    let from = log::find(&log.entries, &from.to_string_lossy())?;
    let to = log::find(&log.entries, &to.to_string_lossy())?;
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let present = Present::of(&store);
    let history = History::new(&log, &reader, |keys: &[Name]| present.state(keys));
    let paths: Vec<Name> = paths.iter().flat_map(|path| root::keys_of(path, &dir, &store.root)).collect();
    let mut gate = Gate::for_log(&reader, &log.entries);
    let files = file::show_all(&mut gate, history.changes_between(from, to)?, &paths, &Aftermath::default(), form)?;
    drop(reading);

    if form.as_records {
        term::print(files.iter().map(|file| jsonl::line(&file.record)).collect::<String>())?;
        return Ok(Exit::Done);
    }
    let stat = if form.stat { text::stat(&files, form.options.paint) } else { String::new() };
    term::page(&[stat.into_bytes(), text::patches(&files, form)].concat())?;
    if form.patch {
        files.iter().filter_map(|file| text::remark(file, form)).for_each(term::say);
    }
    Ok(Exit::Done)
}
