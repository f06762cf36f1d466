//! The bytes of a pack's index.

use std::{
    fs::File,
    io::{self, Read},
    ops::Deref,
    path::Path,
};

use gix::odb::pack::MMap;

/// A file of up to so many bytes is read sooner than it is mapped and unmapped. A fresh pack's index is such.
const SMALL: u64 = 16 << 10;

/// All of a file that is never changed in place. The bytes outlast its removal.
pub enum FileBytes {
    Read(Vec<u8>),
    Mapped(MMap),
}

impl FileBytes {
    pub fn at(path: &Path) -> io::Result<FileBytes> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        if size <= SMALL {
            let mut bytes = vec![0; size as usize];
            file.read_exact(&mut bytes)?;
            return Ok(FileBytes::Read(bytes));
        }
        #[expect(unsafe_code, reason = "gix maps a file itself only if it maps all of them")]
        // SAFETY: neither oops nor git writes to an index once that has its name.
        let mapped = unsafe { MMap::map(&file) }?;
        Ok(FileBytes::Mapped(mapped))
    }
}

impl Deref for FileBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            FileBytes::Read(bytes) => bytes,
            FileBytes::Mapped(mapped) => mapped,
        }
    }
}
