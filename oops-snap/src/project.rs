//! Finding the project that a request is about, and its settings.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use oops_common::{Result, home, name::Name, record::Request};
use oops_store::{
    Store,
    git::Repository,
    identity::Seeker,
    objects::Batch,
    root,
    settings::{Config, Settings},
    trigger::Trigger,
    usage::Usage,
};

/// The project that a request is about.
#[derive(Debug)]
pub struct Project {
    pub state_dir: PathBuf,
    pub root: PathBuf,
    pub repository: Option<Repository>,
    pub config: Config,
    pub settings: Settings,
    /// The agent is in another project. That one holds the copies of files outside both, such as `~/.zshrc`.
    pub is_bystander: bool,
}

impl Project {
    /// Finds the project. `dir` is a resolved path, and stands in for a request's missing `cwd`.
    pub fn of(request: &Request, dir: &Path, state_dir: PathBuf) -> Result<Project> {
        // Most of these paths are `dir`, which is resolved already.
        let resolve = |path: &Option<Name>| {
            let path = dir.join(path.as_ref()?.to_path());
            Some(if path.as_os_str() == dir { path } else { home::resolve(&path) })
        };
        let root = if let Some(root) = resolve(&request.root) {
            root
        } else if let Some(cwd) = resolve(&request.cwd) {
            let is_step = Trigger::named(&request.trigger).role.is_step();
            let seeker = if is_step { Seeker::Step } else { Seeker::Other };
            root::settle(&state_dir, &cwd, resolve(&request.project_dir).as_deref(), seeker)?
        } else {
            root::for_user(&state_dir, dir)?
        };
        let repository = Repository::at(&root);
        let config = Config::of(&Store::locate(&state_dir, &root), repository.as_ref());
        Ok(Project { state_dir, root, repository, settings: config.settings(), config, is_bystander: false })
    }

    /// Its store, which is made if there is none.
    pub fn store(&self) -> Result<Store> {
        Store::create(&self.state_dir, &self.root)
    }

    /// The commit that is checked out.
    pub fn head(&self) -> Option<String> {
        self.repository.as_ref()?.refs().head_commit()
    }

    /// Adds a batch and its line in the log to the estimate of disk use, and tells whether a prune is due.
    pub fn count_usage(&self, batch: &Batch) -> bool {
        let usage = Usage::update(&self.state_dir, |usage| usage.added += batch.written() + 512);
        usage.is_ok_and(|usage| usage.is_due(self.settings.max_store, Timestamp::now()))
    }
}
