//! Sharing files with another store, by hard links. The worktrees of one repository have the same history.

use std::{io, path::Path};

use super::{Batch, Objects, Pack, Place, Shelf, pack};
use crate::{Id, sys};

impl Batch<'_> {
    /// Links the file in which one of some other stores has an object of git's history, and tells whether there was a
    /// sound one. A pack that holds anything but history stays theirs alone.
    pub fn borrow(&self, id: Id, others: &[Objects]) -> bool {
        others.iter().any(|other| {
            let Some(place) = other.find(id) else { return false };
            let linked = match &place {
                Place::Packed(pack, _) if matches!(pack.shelf(), Shelf::Mixed | Shelf::Fresh) => return false,
                Place::Packed(pack, _) => pack.is_intact() && self.link_pack(pack).is_ok(),
                Place::Loose => other.check(id, &place).is_ok() && self.link_loose(id, &other.loose_path(id)).is_ok(),
            };
            linked && self.reuse(id)
        })
    }

    fn link_loose(&self, id: Id, path: &Path) -> io::Result<()> {
        self.make_fan_dir(id)?;
        std::fs::hard_link(path, self.objects.loose_path(id))
    }

    /// Gives the store another's pack, whole. As with a pack of its own, the index comes last.
    pub(crate) fn link_pack(&self, pack: &Pack) -> io::Result<()> {
        let dir = self.objects.pack_dir();
        let path = dir.join(pack.path().file_name().unwrap_or_default());
        let link =
            |extension| match std::fs::hard_link(pack.path().with_extension(extension), path.with_extension(extension))
            {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
                _ => sys::sync_dir(&dir),
            };
        link("pack")?;
        pack::keep_from_git(&path)?;
        link("idx")?;
        self.objects.list_packs();
        Ok(())
    }
}
