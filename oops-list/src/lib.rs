//! `oops-list`: reads the timeline.
//!
//! The flags make a `query`. `read` answers it from one store: `select` chooses the snapshots, and `row` describes
//! each. `nested` joins the answers of several stores, and `print` prints them as records or as a `table`. `status` is
//! `--status` and `--projects`.

mod interface;
mod nested;
mod print;
mod query;
mod read;
mod row;
mod select;
mod status;
mod table;

use std::{ffi::OsString, path::Path, process::ExitCode};

pub use interface::TOOL;
use oops_common::{Error, Exit, Result, cli::Args, home, name::Name, term};
use oops_store::{Store, linked, root};
use query::Query;

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    args.at_most(0, "paths go after --")?;
    let mode = args.one_of(&["--status", "--projects"])?;
    let mut query = Query::of(args)?;
    let state_dir = home::state_dir()?;
    if mode == Some("--projects") {
        return status::print_all(args, &state_dir);
    }
    let dir = args.dir()?;
    let root = root::for_user(&state_dir, &dir)?;
    let stores = linked::holders(&state_dir, &root)?;
    if mode == Some("--status") {
        return status::print_one(args, &stores, &Store::locate(&state_dir, &root));
    }
    let Some(store) = stores.first() else {
        term::say(root::explain_empty(&state_dir, &root));
        return Ok(Exit::Done);
    };
    query.scope.only = keys_of(&args.rest, &dir, &root)?;
    print::listing(args, &nested::list(&stores, &root, &query)?)?;
    if args.text() {
        root::warn_if_unwired(store);
    }
    Ok(Exit::Done)
}

/// The keys of the paths that were typed in `dir`. Git's way to leave a path out, `:!PATH`, is refused.
fn keys_of(words: &[OsString], dir: &Path, root: &Path) -> Result<Vec<Name>> {
    for word in words {
        let is_exclusion = matches!(word.as_encoded_bytes(), [b':', b'!' | b'^', ..]);
        if is_exclusion && !dir.join(word).exists() {
            let word = word.display();
            return Err(Error::usage(format!(
                "the list cannot leave a path out, as `{word}` asks; name those you want"
            )));
        }
    }
    Ok(words.iter().flat_map(|word| root::keys_of(word, dir, root)).collect())
}
