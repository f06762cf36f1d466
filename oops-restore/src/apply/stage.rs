//! Writing new content under temporary names. Nothing of the user's is touched yet, so a damaged
//! object or a full disk stops a restore before it has begun.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    sync::{Mutex, PoisonError},
    time::{Duration, SystemTime},
};

use oops_common::{Context, Result, name::Name, term::Progress};
use oops_store::{
    Body, Class, Node, key,
    objects::Objects,
    state::{MAX_DEPTH, Reader},
    sys::{self, Dir},
};
use rayon::prelude::*;

/// A file, a symlink, or a new directory with all that goes into it.
#[derive(Debug)]
pub struct Piece {
    pub path: Name,
    pub node: Node,
    pub inside: Vec<Piece>,
}

impl Piece {
    /// A node with everything that was saved below it.
    pub fn whole(reader: &Reader, path: Name, node: Node) -> Result<Piece> {
        let listing = if key::parts(&path).count() < MAX_DEPTH { reader.list(&node)? } else { Default::default() };
        let saved = listing.iter().filter(|(_, node)| node.is_saved());
        let inside =
            saved.map(|(name, node)| Piece::whole(reader, key::join(&path, name), *node)).collect::<Result<_>>()?;
        Ok(Piece { path, node, inside })
    }

    /// The first piece, of this one and all in it, that passes a test.
    pub fn find(&self, test: &dyn Fn(&Piece) -> bool) -> Option<&Piece> {
        if test(self) {
            return Some(self);
        }
        self.inside.iter().find_map(|piece| piece.find(test))
    }
}

/// Whether a piece's files must be on the disk before it gets its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    Synced,
    Unsynced,
}

/// Writes pieces from the store's objects.
pub struct Stager<'a> {
    objects: &'a Objects,
    progress: Progress,
    refused_links: Mutex<RefusedLinks>,
}

/// The symlinks that the disk or the system does not let this user make, and what to say of each. All else goes ahead.
pub type RefusedLinks = BTreeMap<Name, String>;

impl<'a> Stager<'a> {
    pub fn new(objects: &'a Objects, progress: Progress) -> Stager<'a> {
        Stager { objects, progress, refused_links: Mutex::default() }
    }

    pub fn finish(self) -> RefusedLinks {
        self.refused_links.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_link(&self, dir: &Dir, name: &[u8], path: &Name, target: Name) -> io::Result<()> {
        match dir.create_link(name, &target) {
            Err(error) if matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied) => {
                let why = format!("a symlink to {target} cannot be made here: {error}");
                self.refused_links.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone(), why);
                Ok(())
            }
            result => result,
        }
    }

    /// Writes a piece into `dir` as `name`.
    pub fn write(&self, dir: &Dir, name: &[u8], piece: &Piece, durability: Durability) -> Result<()> {
        let cannot = || format!("cannot write {}", piece.path);
        match piece.node.body {
            Body::File(id) => {
                let mut file = dir.create_file(name).context(cannot)?;
                self.objects.copy(id, &mut file).context(cannot)?;
                // If a power cut empties a new file, restoring again mends it. Git state is never overwritten, so it
                // has to be right the first time.
                let durability = if piece.node.is(Class::Git) { Durability::Synced } else { durability };
                finish_file(&mut file, &piece.node, durability).context(cannot)?;
                self.progress.tick();
                Ok(())
            }
            Body::Link(id) => {
                let target = Name(self.objects.read(id).context(cannot)?);
                self.write_link(dir, name, &piece.path, target).context(cannot)
            }
            Body::Dir(_) => {
                let new = dir.create_dir(name).and_then(|()| dir.open_dir(name)).context(cannot)?;
                piece
                    .inside
                    .par_iter()
                    .try_for_each(|piece| self.write(&new, key::base(&piece.path), piece, durability))?;
                new.set_mode(piece.node.mode).context(cannot)
            }
            Body::Absent | Body::Skipped(_) => Ok(()),
        }
    }
}

/// Source gets a fresh time, or build tools would miss the change. Local data gets its own back.
fn finish_file(file: &mut std::fs::File, node: &Node, durability: Durability) -> io::Result<()> {
    file.flush()?;
    sys::set_mode(file, node.mode)?;
    if let Ok(nanos @ 1..) = u64::try_from(node.mtime) {
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_nanos(nanos))?;
    }
    if durability == Durability::Synced { sys::sync(&*file) } else { Ok(()) }
}
