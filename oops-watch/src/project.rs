//! The project to watch: its store, and what its settings say of watching.

use std::path::Path;

use oops_common::{Error, Result, home, name::Name};
use oops_store::{Store, git::Repository, root, settings::Config, watch::Setting};

/// The store of the project that the user is in. It is made if there is none.
pub fn store_for(dir: &Path) -> Result<Store> {
    let state_dir = home::state_dir()?;
    let root = root::for_user(&state_dir, dir)?;
    if root::is_off_limits(&root) {
        return Err(Error::new(format!("{} is never scanned; go into a project", Name::from(root.as_path()))));
    }
    Store::create(&state_dir, &root)
}

/// Reads `oops.watch`. Where hooks are switched off, so is their watcher.
pub fn setting(store: &Store) -> Setting {
    let config = Config::of(store, Repository::at(&store.root).as_ref());
    if config.settings().enabled { config.watch() } else { Setting::Never }
}
