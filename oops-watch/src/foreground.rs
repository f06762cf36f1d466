//! Plain `oops watch`: saving after each change, until the user ends it.

use jiff::Timestamp;
use oops_common::{
    Error, Exit, Result,
    cli::Args,
    jsonl,
    name::Name,
    record::{Record, Snapshot},
    term,
};
use oops_store::{Store, watch};

use crate::{
    cli::TOOL,
    save,
    watcher::{StartedBy, Wake, Watcher},
};

pub fn run(args: &Args, store: &Store) -> Result<Exit> {
    let root = Name::from(store.root.as_path());
    let Some(mut watcher) = Watcher::start(store, StartedBy::User)? else {
        let pid = watch::running(store).map(|card| format!(", by process {}", card.pid)).unwrap_or_default();
        return Err(Error::new(format!("{root} is being watched already{pid}; `oops watch --stop` ends that")));
    };
    save::everything(store)?;
    let first = save::between_events(store)?;
    if !args.has("-q") {
        term::say(format!("oops is watching {root}, and saves it two seconds after each change. Ctrl-C ends this."));
    }
    show(args, first)?;
    let why = loop {
        match watcher.wait() {
            Wake::Due => match save::between_events(store) {
                Ok(snapshot) => show(args, snapshot)?,
                Err(error) => TOOL.warn(&error),
            },
            Wake::Tick | Wake::CommandEnded => {}
            Wake::Dismissed => break "it was told to stop, or the snapshots have been removed or moved",
            Wake::Upgraded => break "oops has been upgraded or removed",
        }
    };
    Err(Error::new(format!("{root} is no longer watched: {why}")))
}

fn show(args: &Args, snapshot: Option<Snapshot>) -> Result<()> {
    let Some(snapshot) = snapshot else { return Ok(()) };
    if args.has("-q") {
        Ok(())
    } else if args.text() {
        term::print(format!("{}  saved as {}\n", term::clock(snapshot.time, Timestamp::now()), snapshot.id))
    } else {
        jsonl::print(&Record::Snapshot(Box::new(snapshot)))
    }
}
