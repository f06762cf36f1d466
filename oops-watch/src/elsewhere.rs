//! Listening for changes on macOS and Windows. Their notices may come late, so one can start a save, but no scan may skip
//! a directory for the lack of one.

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use oops_common::{Context, Result};
use oops_store::{Store, classes};

use crate::inbox::Inbox;

/// It listens until it is dropped.
pub type Listener = RecommendedWatcher;

pub fn listen(store: &Store, inbox: Inbox) -> Result<Listener> {
    let Store { root, home, .. } = store.clone();
    let is_noise = move |path: &std::path::PathBuf| {
        let is_made_by_a_tool = |part: &[u8]| part == b".git" || classes::is_certainly_regenerable(part);
        let inside = path.strip_prefix(&root).unwrap_or(path);
        path.starts_with(&home) || inside.iter().any(|part| is_made_by_a_tool(part.as_encoded_bytes()))
    };
    let handle = move |event: notify::Result<Event>| match event {
        Ok(event) if event.kind.is_access() || (!event.paths.is_empty() && event.paths.iter().all(&is_noise)) => {}
        _ => inbox.note_change(),
    };
    let cannot = || format!("cannot watch {}", store.root.display());
    let mut listener = notify::recommended_watcher(handle).context(cannot)?;
    listener.watch(&store.root, RecursiveMode::Recursive).context(cannot)?;
    Ok(listener)
}
