//! The line between a scan and the watcher: one message of JSON for each connection to a socket in the store.
//!
//! A scan asks what has changed since the token in its stat cache, and afterwards tells which directories it has seen.
//! The watcher reports a directory as changed when it begins to watch it, and whenever it cannot. So a directory that
//! is not reported has been watched ever since the scan that last looked into it.

use std::time::Duration;

use oops_common::name::Name;
use serde::{Deserialize, Serialize};
#[cfg(target_os = "linux")]
pub use system::listen;
use system::{receive, send};

use crate::{Store, sys::Stat};

/// A scan waits no longer for an answer. Without one it looks at everything.
const PATIENCE: Duration = Duration::from_millis(10);

/// [`tell`] waits longer: its message can be megabytes long, and the scan is over by then.
const PATIENCE_TO_TELL: Duration = Duration::from_millis(250);

/// The watcher takes in fewer directories than this well within [`PATIENCE`].
const MANY_DIRS: usize = 1000;

/// A moment in the life of one watcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Token {
    /// Which watcher.
    pub instance: u64,
    /// How many changes it had noted.
    pub count: u64,
}

impl Token {
    /// The moment at which a watcher had noted so many changes.
    pub fn new(instance: u64, count: u64) -> Token {
        Token { instance, count }
    }
}

/// A directory's device and inode, which say which directory it is, whatever its path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inode(u64, u64);

impl Inode {
    /// That of a directory.
    pub fn of(stat: &Stat) -> Inode {
        Inode(stat.device, stat.stamp.inode)
    }
}

/// What a scan says to the watcher.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Message {
    /// It wants [`Changes`].
    Ask {
        /// The project root, as the scan sees it.
        root: Inode,
        /// When the last scan asked.
        since: Option<Token>,
    },
    /// It has seen these directories, by their keys. There is no answer.
    Watch(Vec<(Name, Inode)>),
}

/// The watcher's answer.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Changes {
    /// Now.
    pub token: Token,
    /// The keys of the directories in which an entry may have changed. `None` stands for all.
    pub dirs: Option<Vec<Name>>,
}

impl Changes {
    /// An answer.
    pub fn new(token: Token, dirs: Option<Vec<Name>>) -> Changes {
        Changes { token, dirs }
    }
}

/// Asks a project's watcher, if it has one that answers at once.
pub fn ask(store: &Store, root: Inode, since: Option<Token>) -> Option<Changes> {
    let answer = send(store, &Message::Ask { root, since }, PATIENCE).and_then(receive);
    serde_json::from_slice(&answer.ok()?).ok()
}

/// Has the watcher watch some directories, and tells whether it has got the message.
pub fn tell(store: &Store, dirs: Vec<(Name, Inode)>) -> bool {
    let is_long = dirs.len() > MANY_DIRS;
    let Ok(stream) = send(store, &Message::Watch(dirs), PATIENCE_TO_TELL) else { return false };
    // While the watcher works through a long list it answers nobody. The next scan would look at everything, and send
    // such a list again.
    if is_long {
        let _ = receive(stream);
    }
    true
}

/// Wakes the watcher.
pub(super) fn knock(store: &Store) {
    tell(store, Vec::new());
}

#[cfg(target_os = "linux")]
mod system {
    use std::{
        fs::{File, Permissions},
        io::{self, Read, Write},
        net::Shutdown,
        os::{
            fd::AsRawFd,
            unix::{
                fs::PermissionsExt,
                net::{UnixListener, UnixStream},
            },
        },
        time::Duration,
    };

    use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

    use crate::{Store, sys};

    /// The number in the name stands for the form of the messages.
    const SOCKET: &str = "watch-1.sock";

    /// A socket's path has room for 107 bytes, and the store's may be longer. So it is reached through a descriptor.
    fn at_socket<T>(store: &Store, act: impl FnOnce(&str) -> io::Result<T>) -> io::Result<T> {
        let dir = File::open(store.file(""))?;
        act(&format!("/proc/self/fd/{}/{SOCKET}", dir.as_raw_fd()))
    }

    /// Opens the watcher's end. The caller has the [`Post`](crate::watch::Post).
    pub fn listen(store: &Store) -> io::Result<UnixListener> {
        at_socket(store, |path| {
            sys::if_present(std::fs::remove_file(path))?;
            let listener = UnixListener::bind(path)?;
            std::fs::set_permissions(path, Permissions::from_mode(0o600))?;
            Ok(listener)
        })
    }

    pub(super) fn send(store: &Store, message: &impl serde::Serialize, patience: Duration) -> io::Result<UnixStream> {
        // Most projects have no watcher, and this look is far quicker than a failed connection.
        store.file(SOCKET).symlink_metadata()?;
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        let mut stream = UnixStream::from(socket);
        // This limits the wait in `connect` too, once a stopped watcher's queue is full.
        stream.set_write_timeout(Some(patience))?;
        stream.set_read_timeout(Some(patience))?;
        at_socket(store, |path| Ok(net::connect(&stream, &SocketAddrUnix::new(path)?)?))?;
        stream.write_all(&serde_json::to_vec(message)?)?;
        stream.shutdown(Shutdown::Write)?;
        Ok(stream)
    }

    pub(super) fn receive(mut stream: UnixStream) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// No other system can vouch that nothing else has changed, so there is nothing to ask.
#[cfg(not(target_os = "linux"))]
mod system {
    use std::{convert::Infallible, io, time::Duration};

    pub(super) fn send(_: &crate::Store, _: &impl serde::Serialize, _: Duration) -> io::Result<Infallible> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn receive(stream: Infallible) -> io::Result<Vec<u8>> {
        match stream {}
    }
}
