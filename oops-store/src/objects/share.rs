//! Taking objects over from another store, by hard links or as copies. The worktrees of one repository have the same
//! history, and a project that has moved can have two stores.

use std::{
    io::{self, Read},
    path::Path,
};

use gix::objs::Kind;

use super::{
    batch::Batch,
    limits::{LARGE, MAX_IN_MEMORY},
    odb::{Objects, Place},
    pack::Pack,
    pack_kind::PackKind,
    pack_writer::keep_from_git,
};
use crate::{Id, sys};

impl Batch<'_> {
    /// Links the file in which one of some other stores has an object of git's history, and tells whether there was a
    /// sound one. A pack that holds anything but history is never linked.
    pub fn borrow(&self, id: Id, others: &[Objects]) -> bool {
        for other in others {
            if self.link_from(other, id) && self.reuse(id) {
                return true;
            }
        }
        false
    }

    /// Links the file in which another store has an object, and tells whether it has.
    fn link_from(&self, other: &Objects, id: Id) -> bool {
        let Some(place) = other.find(id) else { return false };
        match &place {
            Place::Packed(pack, _) if matches!(pack.kind(), PackKind::Mixed | PackKind::Fresh) => false,
            Place::Packed(pack, _) => pack.is_intact() && self.link_pack(pack).is_ok(),
            Place::Loose => other.check(id, &place).is_ok() && self.link_loose(id, &other.loose_path(id)).is_ok(),
        }
    }

    fn link_loose(&self, id: Id, path: &Path) -> io::Result<()> {
        self.make_fan_dir(id)?;
        std::fs::hard_link(path, self.objects.loose_path(id))
    }

    /// Gives the store another's pack, whole. As with a pack of its own, the index comes last.
    pub(crate) fn link_pack(&self, pack: &Pack) -> io::Result<()> {
        let dir = self.objects.pack_dir();
        let path = dir.join(pack.path().file_name().unwrap_or_default());
        let link = |extension| {
            let linked = std::fs::hard_link(pack.path().with_extension(extension), path.with_extension(extension));
            match linked {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
                _ => sys::sync_dir(&dir),
            }
        };
        link("pack")?;
        keep_from_git(&path)?;
        link("idx")?;
        self.objects.list_packs();
        Ok(())
    }
}

impl Objects {
    /// Adds one copy of an object to a batch of another database, under whatever ID its content has.
    /// Tells whether it could be read.
    pub fn transfer(&self, id: Id, place: &Place, batch: &Batch) -> io::Result<bool> {
        let Ok(mut object) = self.open(id, place) else { return Ok(false) };
        if object.kind == Kind::Blob && object.size >= LARGE {
            return Ok(batch.put_stream(object.size, &mut object.content)?.is_ok());
        }
        let mut bytes = Vec::new();
        let read = object.content.take(MAX_IN_MEMORY).read_to_end(&mut bytes);
        let is_whole = read.is_ok_and(|size| size as u64 == object.size);
        if is_whole {
            batch.put(object.kind, &bytes)?;
        }
        Ok(is_whole)
    }
}
