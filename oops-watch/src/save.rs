//! Having `oops-snap` save.

use oops_common::{
    Error, Result,
    record::{Record, Request, Skip, Snapshot, trigger},
    sibling,
};
use oops_store::{Store, run_snap};

/// Reads every file that the store lacks, however long that takes. The next snapshot is then quick and whole.
pub fn everything(store: &Store) -> Result<()> {
    run_snap::peek(store, Request::default())?;
    Ok(())
}

/// Takes one of the watcher's snapshots, unless nothing has changed.
pub fn between_events(store: &Store) -> Result<Option<Snapshot>> {
    snapshot(store, Request { trigger: trigger::WATCHER.into(), if_changed: true, ..Request::default() })
}

/// Sends `oops-snap` a request for this project, and gives the snapshot if it has taken one.
pub fn snapshot(store: &Store, request: Request) -> Result<Option<Snapshot>> {
    let mut command = sibling::command("oops-snap");
    // An agent may be using the terminal. So `oops-snap` writes nothing there, and gets no Ctrl-C that is meant for it.
    command.stderr(std::process::Stdio::null()).current_dir("/");
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let request = Request { root: Some(store.root.as_path().into()), ..request };
    match sibling::snap_with(&mut command, &request.into())? {
        Record::Snapshot(snapshot) => {
            if snapshot.news.prune_due {
                prune();
            }
            Ok(Some(*snapshot))
        }
        Record::Skipped { reason: Skip::Disabled } => Err(Error::new("oops.enabled is false here")),
        _ => Ok(None),
    }
}

/// Starts a prune. If that fails, the next snapshot finds one due again. A thread waits for the process, or it would stay
/// behind as a zombie.
fn prune() {
    let _ = std::thread::Builder::new().spawn(|| {
        let mut command = sibling::command("oops-prune");
        sibling::feed(command.arg("--auto").current_dir("/").stderr(std::process::Stdio::null()), b"")
    });
}
