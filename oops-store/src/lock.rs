//! Locks between processes, each of which a file stands for.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    sync::mpsc,
    time::Duration,
};

/// A kernel lock. It ends when it is dropped, or with the process.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes a lock that keeps all others out, or gives `None` once `patience` has run out.
    pub(crate) fn exclusive(path: &Path, patience: Duration) -> io::Result<Option<Lock>> {
        Lock::take(path, false, patience)
    }

    /// Like [`Lock::exclusive`], for a lock that any number of processes can hold together.
    pub(crate) fn shared(path: &Path, patience: Duration) -> io::Result<Option<Lock>> {
        Lock::take(path, true, patience)
    }

    /// Takes the lock that a file stands for, or gives `None` once `patience` has run out.
    pub fn take(path: &Path, shared: bool, patience: Duration) -> io::Result<Option<Lock>> {
        let file = fs_err::File::options().write(true).create(true).truncate(false).open(path)?.into_file();
        let attempt = if shared { file.try_lock_shared() } else { file.try_lock() };
        match attempt {
            Ok(()) => return Ok(Some(Lock(file))),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if patience.is_zero() => return Ok(None),
            Err(TryLockError::WouldBlock) => {}
        }
        // The kernel's queue is fairer than polling. A lock that comes too late is dropped by the failed send.
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let locked = if shared { file.lock_shared() } else { file.lock() };
            let _ = sender.send(locked.map(|()| Lock(file)));
        })?;
        receiver.recv_timeout(patience).ok().transpose()
    }
}

impl Drop for Lock {
    /// A child between fork and exec shares the descriptor, so closing it is not enough.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
