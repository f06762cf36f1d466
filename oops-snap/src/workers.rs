//! The threads that share a scan's work. Starting them takes longer than most steps would gain from them, so a scan
//! works alone until it has found much to do.

use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

/// The walk recurses, and a thread that waits takes on other directories meanwhile.
const STACK: usize = 64 << 20;

static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();

/// Starts a thread for each core, unless that has been done. If the system refuses them, this one does all the work.
pub fn start() {
    let alone = |_| ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
    POOL.get_or_init(|| ThreadPoolBuilder::new().stack_size(STACK).build().or_else(alone).ok());
}

fn running() -> Option<&'static ThreadPool> {
    POOL.get()?.as_ref()
}

/// Starts the threads, and does some work among them.
pub fn run<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    start();
    match running() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// The result of some work for each item, in their order. The work for one item may [`start`] the threads, which then
/// take the items that are left.
pub fn map<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
    let mut results = Vec::with_capacity(items.len());
    let mut items = items.into_iter();
    while running().is_none()
        && let Some(item) = items.next()
    {
        results.push(work(item));
    }
    if items.len() > 0 {
        run(|| results.par_extend(items.collect::<Vec<_>>().into_par_iter().map(work)));
    }
    results
}

/// Does some work for each item until it fails. Earlier items are begun first.
pub fn try_each<T: Send, E: Send>(
    mut items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<(), E> + Send + Sync,
) -> Result<(), E> {
    match running() {
        Some(pool) => pool.install(|| items.par_bridge().try_for_each(work)),
        None => items.try_for_each(work),
    }
}
