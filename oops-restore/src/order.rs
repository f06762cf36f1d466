//! What the user asked for, from the arguments and from records on standard input.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use oops_common::{
    Error, Result,
    cli::Args,
    home, jsonl,
    name::Name,
    record::{Record, Snapshot},
};
use oops_store::{Store, key, root};

use crate::plan::{OnConflict, Options};

/// A restore, resolved against the environment.
#[derive(Debug)]
pub struct Order {
    pub store: Store,
    /// Prefixes. Only a revert has more than one.
    pub ids: Vec<String>,
    pub revert: bool,
    /// Git's own state too.
    pub git: bool,
    pub options: Options,
    /// The directory that the user works in.
    pub dir: PathBuf,
}

impl Order {
    /// Reads the order, or gives `None` if standard input has no snapshot.
    pub fn read(args: &Args) -> Result<Option<Order>> {
        args.at_most(1, "paths go after --")?;
        for pair in [["--into", "--revert"], ["--into", "--diff"]] {
            args.one_of(&pair)?;
        }
        let choices = [("abort", OnConflict::Abort), ("markers", OnConflict::Markers), ("skip", OnConflict::Skip)];
        let on_conflict = args.choice("--on-conflict", &choices)?.unwrap_or_default();
        let (revert, git, state_dir, dir) = (args.has("--revert"), args.has("--git"), home::state_dir()?, args.dir()?);
        let mut records: Vec<Snapshot> = match args.operands.first() {
            Some(id) => vec![Snapshot { id: id.to_string_lossy().into_owned(), ..Snapshot::default() }],
            None if io::stdin().is_terminal() => {
                return Err(Error::usage("which snapshot? Give its ID; `oops list` shows them"));
            }
            None => {
                let snapshot = |record| if let Record::Snapshot(snapshot) = record { Some(*snapshot) } else { None };
                jsonl::read_stdin("records from oops-list")?.into_iter().filter_map(snapshot).collect()
            }
        };
        records.truncate(if revert { usize::MAX } else { 1 });
        let Some(first) = records.first() else { return Ok(None) };
        if records.iter().any(|record| record.root() != first.root()) {
            return Err(Error::new("the records on standard input are of different projects; restore one at a time"));
        }

        let root = if first.root.is_empty() { root::for_user(&state_dir, &dir)? } else { first.root().to_path() };
        let store =
            Store::open(&state_dir, &root)?.ok_or_else(|| Error::new(root::explain_empty(&state_dir, &root)))?;
        let mut paths: Vec<Name> = match args.rest.is_empty() {
            true => records.iter().flat_map(Snapshot::paths).map(checked).collect::<Result<_>>()?,
            false => args.rest.iter().map(|path| root::key_of(path, &dir, &root)).collect(),
        };
        paths.sort();
        paths.dedup();
        if git && !paths.is_empty() && !args.has("--into") {
            return Err(Error::usage("--git moves refs and the index as a whole, so it takes no PATH"));
        }
        let options =
            Options { paths, ignored: args.has("--ignored"), last_git: !git && !args.has("--into"), on_conflict };
        Ok(Some(Order { store, ids: records.into_iter().map(|record| record.id).collect(), revert, git, options, dir }))
    }
}

/// A record's path as a key.
fn checked(path: Name) -> Result<Name> {
    let mut parts = key::parts(&path).filter(|part| part != b".");
    let key =
        parts.try_fold(Name::from(key::top(&path)), |key, part| key::is_plain(part).then(|| key::join(&key, part)));
    key.ok_or_else(|| Error::new(format!("the record on standard input has a path that no snapshot can have: {path}")))
}
