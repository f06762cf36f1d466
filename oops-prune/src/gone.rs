//! Projects whose directory has gone: telling when to give up on one, and removing its store.

use jiff::{SignedDuration, Timestamp};
use oops_common::{Result, jsonl};
use oops_store::{Store, log::Log, state::Reader, sys};

use crate::cli::Options;

/// The store of a project that has been gone for this long is removed.
const GONE: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Whether a project has been gone for long enough since a prune first missed it, and has no pin. Unless this is a dry
/// run, it also keeps `gone.json` up to date, which holds the time at which the project was first missed.
pub fn is_long_gone(store: &Store, options: &Options, now: Timestamp) -> Result<bool> {
    let note = store.file("gone.json");
    let is_missing = store.root.symlink_metadata().is_err_and(|error| sys::is_missing(&error));
    if !is_missing {
        if !options.dry_run {
            let _ = std::fs::remove_file(note);
        }
        return Ok(false);
    }
    let first_missed: Option<Timestamp> = sys::read_small(&note).and_then(|text| serde_json::from_slice(&text).ok());
    if first_missed.is_none() && !options.dry_run {
        fs_err::write(&note, jsonl::line(&now))?;
    }
    let objects = store.objects();
    let log = Log::recent(store, |_| true)?;
    let Some(first_missed) = first_missed else { return Ok(false) };
    // A later snapshot that has the root directory shows that the project was back in between. The wait begins anew.
    if let Some(last) = log.last()
        && last.time > first_missed
        && Reader::new(&objects).top(last.state()).is_ok_and(|top| top.meta.mode.is_some())
    {
        if !options.dry_run {
            fs_err::write(&note, jsonl::line(&now))?;
        }
        return Ok(false);
    }
    if now.duration_since(first_missed) < GONE {
        return Ok(false);
    }
    Ok(Log::read(store)?.entries.iter().all(|entry| !entry.pinned && now.duration_since(entry.time) >= GONE))
}

/// Removes a store, pins and all. It is renamed first, so that a killed run leaves no half of a store.
pub fn remove_store(store: &Store) -> Result<()> {
    let locks = store.lock_removing(Store::PATIENCE)?;
    let aside = store.home.join("removing");
    sys::if_present(fs_err::remove_dir_all(&aside))?;
    if cfg!(unix) {
        fs_err::rename(&store.dir, &aside)?;
        drop(locks);
    } else {
        // Windows renames no directory with an open file in it, and the locks are such files.
        drop(locks);
        fs_err::rename(&store.dir, &aside)?;
    }
    Ok(fs_err::remove_dir_all(aside)?)
}
