//! What the user asked for, from the arguments and from records on standard input.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use oops_common::{
    Error, Result,
    cli::Args,
    home,
    name::{self, Name},
    record::{Row, Snapshot},
    term,
};
use oops_store::{
    Store, identity, key, linked,
    log::{self, Log, Scope},
    root,
};

use crate::plan::{OnConflict, Options};

/// How git spells a path that is to be left out.
const EXCLUSIONS: [&str; 3] = [":!", ":^", ":(exclude)"];

/// Which rows a restore is about.
#[derive(Clone, Debug)]
pub enum Rows {
    /// Those whose IDs start so. Only a revert has more than one.
    Named(Vec<String>),
    /// The turns and steps among these. A filter has picked them, so the rest may be the user's own work.
    Filtered(Vec<String>),
    /// This project's share of rows that are in several.
    Shared {
        ids: Vec<String>,
        /// The revert is recorded even if it has nothing to do here.
        is_noted_anyway: bool,
    },
    /// The last turn, and of this session if that has one.
    Undo { session: Option<String> },
    /// The last undo.
    Redo,
}

/// The files of another project, which takes back itself what some calls did to them.
#[derive(Clone, Debug)]
pub struct Ceded {
    /// The key of its root.
    pub dir: Name,
    pub calls: BTreeSet<String>,
}

/// A restore, resolved against the environment.
#[derive(Clone, Debug)]
pub struct Order {
    pub store: Store,
    pub rows: Rows,
    pub revert: bool,
    pub options: Options,
    /// Git and local data are taken back as far as the questions about them would suggest.
    pub defaults: bool,
    /// Only a patch is wanted.
    pub is_diff: bool,
    /// The directory that the user works in.
    pub dir: PathBuf,
    /// ` -C DIR`, if a command that we suggest needs that.
    pub place: String,
    /// A word that was taken for a path, though no such file is there.
    pub doubtful_word: Option<String>,
    /// The root of the project that the user is in, which may lie inside the store's.
    pub here: PathBuf,
    pub ceded: Vec<Ceded>,
    /// The roots of the projects whose share of its rows cannot be taken back, and why.
    pub out_of_reach: Vec<(Name, &'static str)>,
    /// What was found to say when its rows were chosen.
    pub remarks: Vec<String>,
}

impl Order {
    /// Reads the order, or says why there is none to carry out.
    pub fn read(args: &Args) -> Result<std::result::Result<Order, String>> {
        let walk = args.one_of(&["--undo", "--redo"])?;
        for other in ["--revert", "--undo", "--redo", "--diff"] {
            args.one_of(&["--into", other])?;
        }
        let choices = [("abort", OnConflict::Abort), ("markers", OnConflict::Markers), ("skip", OnConflict::Skip)];
        let on_conflict = args.choice("--on-conflict", &choices)?.unwrap_or_default();
        let revert = walk.is_some() || args.has("--revert");
        let state_dir = home::state_dir()?;
        let dir = args.dir()?;
        let mut records = Vec::new();
        let mut are_chosen = true;
        if walk.is_none() && args.operands.is_empty() {
            (records, are_chosen) = read_records(revert)?;
            if records.is_empty() {
                return Ok(Err("No snapshot was given, so there is nothing to restore.".into()));
            }
        }
        let mut hunks: Vec<String> =
            args.values("--hunk").map(|id| id.to_string_lossy().to_ascii_lowercase()).collect();
        hunks.extend(records.iter().flat_map(|row| row.hunks.clone()));
        // What a person has picked is a change to take back.
        let revert = revert || records.iter().any(|row| row.picked);
        let records: Vec<Snapshot> = records.into_iter().map(|row| row.snapshot).collect();
        let here = match records.first() {
            Some(first) if !first.root.is_empty() => identity::current(&state_dir, &first.root().to_path())?,
            _ => root::for_user(&state_dir, &dir)?,
        };
        let Some(store) = linked::holder_of(&state_dir, &here, args.operands.first().and_then(|word| word.to_str()))?
        else {
            let why = root::explain_empty(&state_dir, &here);
            return if walk.is_some() { Ok(Err(why)) } else { Err(Error::new(why)) };
        };
        let root = store.root.clone();

        let (ids, bare_paths) = args.operands.split_at(count_ids(args, &store, walk.is_some(), revert)?);
        let mut ids: Vec<String> =
            ids.iter().map(|word| settled(&store, &word.to_string_lossy())).collect::<Result<_>>()?;
        ids.extend(records.iter().map(|record| record.id.clone()));
        let rows = match walk {
            Some("--undo") if ids.is_empty() => Rows::Undo { session: args.string("--prefer-session") },
            Some(_) if ids.is_empty() => Rows::Redo,
            _ if revert && !are_chosen => Rows::Filtered(ids),
            _ => Rows::Named(ids),
        };
        let mut scope = scope(args, bare_paths, &dir, &root)?;
        if scope.only.is_empty() {
            scope.only = records.iter().flat_map(Snapshot::paths).map(checked).collect::<Result<_>>()?;
        }
        scope.only.sort();
        scope.only.dedup();
        if !scope.only.is_empty() && !args.has("--into") {
            if args.has("--git") {
                return Err(Error::usage("--git moves refs and the index as a whole, so it takes no PATH"));
            }
            scope.git = false;
        }

        if !hunks.is_empty() && (!revert || scope.only.is_empty()) {
            return Err(Error::usage("--hunk goes with --revert or --undo, and with the PATH that the hunk is of"));
        }

        let prefers_last_git = !scope.git && !args.has("--into");
        let is_elsewhere =
            home::working_dir().map_or(true, |cwd| root::find(&state_dir, &home::resolve(&cwd), None) != here);
        let is_missing = |word: &&OsString| dir.join(word).symlink_metadata().is_err() && excluded(word).is_none();
        Ok(Ok(Order {
            place: if is_elsewhere {
                format!(" -C {}", term::quote(&Name::from(here.as_path())))
            } else {
                String::new()
            },
            doubtful_word: bare_paths.iter().find(is_missing).map(|word| word.to_string_lossy().into_owned()),
            store,
            rows,
            revert,
            options: Options { scope, only_damaged_data: false, prefers_last_git, on_conflict, hunks },
            defaults: args.has("--defaults"),
            is_diff: args.has("--diff"),
            dir,
            here,
            ceded: Vec::new(),
            out_of_reach: Vec::new(),
            remarks: Vec::new(),
        }))
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.rows, Rows::Shared { .. })
    }

    /// The same order in another project, unless its paths all lie elsewhere.
    pub fn moved_to(&self, store: Store) -> Option<Order> {
        let mut order = self.clone();
        if store.root != self.store.root {
            order.options.scope = linked::scope_in(&self.options.scope, &self.store.root, &store.root)?;
            order.place = format!(" -C {}", term::quote(&Name::from(store.root.as_path())));
            order.store = store;
        }
        Some(order)
    }

    /// For undo and redo: the same order in each project around this one.
    pub fn around(&self) -> Result<Vec<Order>> {
        if !matches!(self.rows, Rows::Undo { .. } | Rows::Redo) {
            return Ok(Vec::new());
        }
        let stores = linked::around(&self.store.home, &self.store.root)?.into_iter();
        Ok(stores
            .filter_map(|store| self.moved_to(store))
            .map(|order| Order { place: self.place.clone(), ..order })
            .collect())
    }
}

/// A word for a snapshot that will mean the same one later, as `@10m` does not.
fn settled(store: &Store, word: &str) -> Result<String> {
    if !word.starts_with('@') {
        return Ok(word.into());
    }
    let log = Log::read(store)?;
    Ok(log.entries[log::find(&log.entries, word)?].id.clone())
}

/// The snapshots on standard input, and whether a person or the order of undo has chosen them.
fn read_records(revert: bool) -> Result<(Vec<Row>, bool)> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("which snapshot? Give its ID; `oops list` shows them"));
    }
    let mut records = Row::read_stdin()?;
    let are_picked = records.iter().all(|row| row.picked);
    if !revert && !are_picked {
        // To go back to before a text was added would not bring it back.
        let first = records.iter().position(|row| !row.only_added).unwrap_or(0);
        let losses = records.iter().filter(|row| !row.matches.is_empty() && !row.only_added).count();
        if losses > 1 {
            term::say(format!(
                "This is the newest of {losses} rows found. To choose another, pipe through `oops-pick`."
            ));
        }
        records = records.into_iter().skip(first).take(1).collect();
    }
    // A record with little but an ID has been written by hand.
    let is_chosen = are_picked || matches!(&records[..], [only] if only.undoable || only.snapshot.trigger.is_empty());
    if records.iter().any(|row| row.snapshot.root() != records[0].snapshot.root()) {
        return Err(Error::new("the records on standard input are of different projects; restore one at a time"));
    }
    Ok((records, is_chosen))
}

/// How many of the operands are IDs. The rest are paths.
fn count_ids(args: &Args, store: &Store, walks: bool, revert: bool) -> Result<usize> {
    let certain = usize::from(!walks).min(args.operands.len());
    if certain == args.operands.len() {
        return Ok(certain);
    }
    let log = Log::read(store)?;
    let is_id = |word: &&OsString| {
        let is_file = args.dir().is_ok_and(|dir| dir.join(word).symlink_metadata().is_ok());
        let word = word.to_string_lossy();
        log::is_start_of_id(&log.entries, &word) || log::is_address(&log.entries, &word) && !is_file
    };
    let more = args.operands[certain..].iter().take_while(is_id).count();
    if more > 0 && !revert {
        return Err(Error::usage("going back takes one ID; `oops revert` takes several, and a path goes after --"));
    }
    Ok(certain + more)
}

/// The path in a word such as `:!PATH`.
fn excluded(word: &OsString) -> Option<OsString> {
    let path = EXCLUSIONS.iter().find_map(|start| word.as_encoded_bytes().strip_prefix(start.as_bytes()))?;
    Some(name::to_path(path).into())
}

fn scope(args: &Args, bare_paths: &[OsString], dir: &Path, root: &Path) -> Result<Scope> {
    let mut scope = Scope::default();
    scope.git = args.has("--git") || args.has("--all");
    scope.data = args.has("--ignored") || args.has("--all");
    scope.except = args.values("--except").map(|path| root::key_of(path, dir, root)).collect();
    for word in bare_paths.iter().chain(&args.rest) {
        match excluded(word) {
            Some(path) if dir.join(word).symlink_metadata().is_err() => {
                scope.except.push(root::key_of(&path, dir, root))
            }
            _ => scope.only.push(root::key_of(word, dir, root)),
        }
    }
    if scope.except.iter().any(|path| path.is_empty()) {
        return Err(Error::usage("that leaves the whole project out; name a file or a directory in it"));
    }
    Ok(scope)
}

/// A record's path as a key.
fn checked(path: Name) -> Result<Name> {
    let mut parts = key::parts(&path).filter(|part| part != b".");
    let key =
        parts.try_fold(Name::from(key::top(&path)), |key, part| key::is_plain(part).then(|| key::join(&key, part)));
    key.ok_or_else(|| Error::new(format!("the record on standard input has a path that no snapshot can have: {path}")))
}
