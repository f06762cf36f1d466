//! Reading a request from the command line and from records on standard input.

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    path::Path,
};

use oops_common::{
    Error, Result,
    cli::Args,
    home,
    name::{self, Name},
    record::Row,
    term,
};
use oops_store::{
    Store, identity, key, linked,
    log::{self, Log, Scope},
    root,
};

use crate::{
    plan::{OnConflict, Options},
    request::{RestoreRequest, Rows, dir_flag},
};

/// How git spells a path that is to be left out.
const EXCLUSIONS: [&str; 3] = [":!", ":^", ":(exclude)"];

/// What the arguments come to.
pub enum Parsed {
    Request(Box<RestoreRequest>),
    /// There is nothing to do, and this says why.
    Nothing(String),
}

/// Which kind of restore the flags ask for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    GoBack,
    Revert,
    Undo,
    Redo,
}

impl Verb {
    fn of(args: &Args) -> Result<Verb> {
        args.one_of(&["--undo", "--redo"])?;
        for other in ["--revert", "--undo", "--redo", "--diff"] {
            args.one_of(&["--into", other])?;
        }
        Ok(if args.has("--undo") {
            Verb::Undo
        } else if args.has("--redo") {
            Verb::Redo
        } else if args.has("--revert") {
            Verb::Revert
        } else {
            Verb::GoBack
        })
    }

    fn needs_an_id(self) -> bool {
        matches!(self, Verb::GoBack | Verb::Revert)
    }

    fn reverts(self) -> bool {
        self != Verb::GoBack
    }
}

/// The records on standard input.
#[derive(Default)]
struct Piped {
    records: Vec<Row>,
    /// They are whatever passed a filter. No person has picked them, and they are not the one row that undo would take.
    are_filtered: bool,
}

pub fn parse(args: &Args) -> Result<Parsed> {
    let mut verb = Verb::of(args)?;
    let choices = [("abort", OnConflict::Abort), ("markers", OnConflict::Markers), ("skip", OnConflict::Skip)];
    let on_conflict = args.choice("--on-conflict", &choices)?.unwrap_or_default();
    let state_dir = home::state_dir()?;
    let dir = args.dir()?;
    let mut piped = Piped::default();
    if verb.needs_an_id() && args.operands.is_empty() {
        piped = read_records(verb)?;
        if piped.records.is_empty() {
            return Ok(Parsed::Nothing("No snapshot was given, so there is nothing to restore.".into()));
        }
        // What a person has picked is a change to take back.
        if piped.records.iter().any(|row| row.picked) {
            verb = Verb::Revert;
        }
    }
    let user_root = match piped.records.first().map(|row| &row.snapshot) {
        Some(first) if !first.root.is_empty() => identity::current(&state_dir, &first.root().to_path())?,
        _ => root::for_user(&state_dir, &dir)?,
    };
    let first_operand = args.operands.first().and_then(|word| word.to_str());
    let Some(store) = linked::holder_of(&state_dir, &user_root, first_operand)? else {
        let why = root::explain_empty(&state_dir, &user_root);
        return if verb.needs_an_id() { Err(Error::new(why)) } else { Ok(Parsed::Nothing(why)) };
    };

    let (ids, bare_paths) = args.operands.split_at(count_ids(args, &store, verb)?);
    let rows = rows(args, &store, verb, ids, &piped)?;
    let scope = narrow_scope(scope(args, bare_paths, &dir, &store.root)?, args, &piped)?;
    let hunks = hunks(args, &piped);
    if !hunks.is_empty() && (!verb.reverts() || scope.only.is_empty()) {
        return Err(Error::usage("--hunk goes with --revert or --undo, and with the PATH that the hunk is of"));
    }
    let prefers_last_git = !scope.git && !args.has("--into");
    let is_in_project =
        home::working_dir().is_ok_and(|cwd| root::find(&state_dir, &home::resolve(&cwd), None) == user_root);
    let is_missing = |word: &&OsString| dir.join(word).symlink_metadata().is_err() && excluded(word).is_none();
    Ok(Parsed::Request(Box::new(RestoreRequest {
        dir_flag: if is_in_project { String::new() } else { dir_flag(&user_root) },
        missing_path: bare_paths.iter().find(is_missing).map(|word| word.to_string_lossy().into_owned()),
        store,
        rows,
        revert: verb.reverts(),
        options: Options { scope, only_damaged_data: false, prefers_last_git, on_conflict, hunks },
        defaults: args.has("--defaults"),
        is_diff: args.has("--diff"),
        dir,
        user_root,
        other_projects: Vec::new(),
        out_of_reach: Vec::new(),
        remarks: Vec::new(),
    })))
}

fn rows(args: &Args, store: &Store, verb: Verb, operands: &[OsString], piped: &Piped) -> Result<Rows> {
    let mut ids = Vec::new();
    for word in operands {
        ids.push(resolve_time(store, &word.to_string_lossy())?);
    }
    ids.extend(piped.records.iter().map(|row| row.snapshot.id.clone()));
    Ok(match verb {
        Verb::Undo if ids.is_empty() => Rows::Undo { session: args.string("--prefer-session") },
        Verb::Redo if ids.is_empty() => Rows::Redo,
        Verb::Revert if piped.are_filtered => Rows::Filtered(ids),
        _ => Rows::Named(ids),
    })
}

fn hunks(args: &Args, piped: &Piped) -> Vec<String> {
    let given = args.values("--hunk").map(|id| id.to_string_lossy().to_ascii_lowercase());
    given.chain(piped.records.iter().flat_map(|row| row.hunks.clone())).collect()
}

/// Replaces a time such as `@10m` with an ID, so that it still means the same snapshot after the user has answered.
fn resolve_time(store: &Store, word: &str) -> Result<String> {
    if !word.starts_with('@') {
        return Ok(word.into());
    }
    let log = Log::read(store)?;
    Ok(log.entries[log::find(&log.entries, word)?].id.clone())
}

/// Reads the records on standard input. Going back takes only one of them.
fn read_records(verb: Verb) -> Result<Piped> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("which snapshot? Give its ID; `oops list` shows them"));
    }
    let mut records = Row::read_stdin()?;
    let are_picked = records.iter().all(|row| row.picked);
    if !verb.reverts() && !are_picked {
        // Skip the rows in which `oops-find` saw its text only added: going back to before them would not bring it
        // back.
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
    Ok(Piped { records, are_filtered: !is_chosen })
}

/// How many of the operands are IDs. The rest are paths.
fn count_ids(args: &Args, store: &Store, verb: Verb) -> Result<usize> {
    let certain = usize::from(verb.needs_an_id()).min(args.operands.len());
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
    if more > 0 && !verb.reverts() {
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
    scope.except = args.values("--except").flat_map(|path| root::keys_of(path, dir, root)).collect();
    for word in bare_paths.iter().chain(&args.rest) {
        match excluded(word) {
            Some(path) if dir.join(word).symlink_metadata().is_err() => {
                scope.except.extend(root::keys_of(&path, dir, root))
            }
            _ => scope.only.extend(root::keys_of(word, dir, root)),
        }
    }
    if scope.except.iter().any(|path| path.is_empty()) {
        return Err(Error::usage("that leaves the whole project out; name a file or a directory in it"));
    }
    Ok(scope)
}

/// A record's path as a key. One with a part such as `..` is refused.
fn checked_key(path: Name) -> Result<Name> {
    let mut checked = Name::from(key::top(&path));
    for part in key::parts(&path).filter(|part| part != b".") {
        if !key::is_plain(part) {
            return Err(Error::new(format!(
                "the record on standard input has a path that no snapshot can have: {path}"
            )));
        }
        checked = key::join(&checked, part);
    }
    Ok(checked)
}

/// Limits a scope that has no paths to those of the records. A scope with paths leaves git out.
fn narrow_scope(mut scope: Scope, args: &Args, piped: &Piped) -> Result<Scope> {
    if scope.only.is_empty() {
        scope.only =
            piped.records.iter().flat_map(|row| row.snapshot.paths()).map(checked_key).collect::<Result<_>>()?;
    }
    scope.only.sort();
    scope.only.dedup();
    if !scope.only.is_empty() && !args.has("--into") {
        if args.has("--git") {
            return Err(Error::usage("--git moves refs and the index as a whole, so it takes no PATH"));
        }
        scope.git = false;
    }
    Ok(scope)
}
