//! `oops rescue`: files that were lost before any snapshot, from what the client has kept.
//!
//! `index` finds where the transcripts speak of each file, `sighting` reads one such line, and `replay` makes a file
//! of them. `candidate` compares that with the disk, `list` shows the result, and `bring` writes it back.

mod bring;
mod candidate;
mod index;
mod list;
mod replay;
mod sighting;

use candidate::{Candidate, Finder, Status};
use index::Index;
use jiff::{Timestamp, ZonedDateTime};
use list::Next;
use oops_common::{Error, Exit, Result, cli::Args, home, name::Name, term};
use oops_store::{
    identity::Seeker,
    key, root,
    settings::{Secrets, Settings},
    when,
};

use crate::{interface::TOOL, transcript};

const ONLY_SEEN: &str = "\nOnly a file that Claude Code has read, written or edited can be rescued.";

pub fn run(args: &Args) -> Result<Exit> {
    let until = args.parsed("--until", "a time such as 10m, 15:00 or 2026-12-25T15:00", |text| {
        when::parse(text, &ZonedDateTime::now())
    })?;
    let state_dir = home::state_dir()?;
    let dir = args.dir()?;
    // The project itself may be what was lost.
    let root = root::settle(&state_dir, &dir, None, Seeker::Other)?;
    let named: Vec<Name> =
        args.operands.iter().chain(&args.rest).flat_map(|path| root::keys_of(path, &dir, &root)).collect();

    let client_dir = transcript::client_dir()?;
    let index = Index::build(&client_dir, &root);
    for trouble in &index.troubles {
        TOOL.warn(&Error::new(trouble));
    }
    if let Some(unknown) = named.iter().find(|path| !index.files.keys().any(|known| key::within(known, path))) {
        let what = if unknown.is_empty() { "this project".into() } else { unknown.to_string() };
        return Err(Error::new(format!("no transcript in {} has {what}. {ONLY_SEEN}", client_dir.display())));
    }
    let finder = Finder {
        index: &index,
        root: &root,
        until: until.unwrap_or(Timestamp::MAX),
        withholds_secrets: Settings::load(Some(&root)).secrets == Secrets::Never,
    };
    let mut candidates = find_all(&finder, &named);
    if candidates.is_empty() {
        term::say(if index.files.is_empty() {
            format!("No transcript in {} has a file of {}. {ONLY_SEEN}", client_dir.display(), root.display())
        } else {
            format!("There is nothing to rescue: what the transcripts have is on the disk too. {ONLY_SEEN}")
        });
        return Ok(Exit::Done);
    }

    let into = args.values("--into").last().map(|into| home::resolve(&dir.join(into)));
    let is_for_all = named.is_empty() && into.is_none();
    if is_for_all && args.has("--force") {
        // A file that differs may well hold newer work.
        candidates.retain(|candidate| candidate.status == Status::Missing);
    }
    if args.has("--dry-run") || (is_for_all && !args.has("--force")) {
        list::print(args, &candidates, Next::Nothing)?;
        return Ok(Exit::Done);
    }
    list::print(args, &candidates, Next::Rescue)?;
    match into {
        Some(into) => bring::into_dir(&finder, &candidates, &into),
        None => bring::back(args, &finder, &candidates),
    }
}

/// What can be rescued at or below the `named` keys, or anywhere if there are none.
fn find_all(finder: &Finder, named: &[Name]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for path in finder.index.files.keys().filter(|path| named.is_empty() || key::within_any(path, named)) {
        match finder.find(path) {
            Ok(found) => candidates.extend(found),
            Err(error) => TOOL.warn(&Error::new(format!("cannot rescue {path}: {error}"))),
        }
    }
    candidate::drop_outlived(&mut candidates);
    candidates
}
