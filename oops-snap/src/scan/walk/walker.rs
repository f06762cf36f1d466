//! What the threads of one walk share.

use std::{
    path::Path,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize},
    },
};

use oops_common::name::Name;
use oops_store::{Reason, state::Meta};

use crate::scan::{cache::Cache, clock::Clock, options::Options, watched::Watched};

pub struct Walker<'a> {
    pub root: &'a Path,
    pub options: &'a Options<'a>,
    pub cache: &'a Cache,
    pub clock: Clock,
    /// Directories that are never entered: the store, and the project as seen from outside.
    pub fenced: [(Name, Reason); 2],
    /// The key of the home directory, which is only passed through.
    pub home: Option<Name>,
    /// The project's file system, if a directory's stamp there changes whenever a name in it comes or goes.
    pub stamping_device: Option<u64>,
    /// The seconds since 1970.
    pub now: u64,
    /// The repositories found so far.
    pub meta: Mutex<Meta>,
    /// The project's secrets found so far.
    pub secrets: Mutex<Vec<Name>>,
    /// Some directory was not reached in time.
    pub cut_short: AtomicBool,
    pub watched: Watched,
    /// How many entries it has had to stat, or is about to.
    pub entries_to_stat: AtomicUsize,
    /// How many entries have been looked at that a watcher could have answered for.
    pub watchable_entries: AtomicUsize,
}
