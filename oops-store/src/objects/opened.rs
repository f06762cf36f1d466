//! An object that is being read, and the check of its content against its ID.

use std::io::{self, Read, Write};

use gix::objs::Kind;

use super::hash::Hasher;
use crate::{
    Id,
    damage::{damaged, unreadable},
};

/// An object that is open for reading, and not checked yet.
pub(super) struct Opened {
    pub kind: Kind,
    pub size: u64,
    pub content: Box<dyn Read>,
}

/// What is wrong with a stored object.
pub(super) enum Flaw {
    Unreadable(io::Error),
    /// Its content does not have its ID.
    OtherContent,
}

impl Opened {
    /// Writes the content out, and then fails if that was not the object `id`.
    pub fn copy(self, id: Id, out: &mut dyn Write) -> oops_common::Result<()> {
        self.copy_checking(id, out, |flaw| match flaw {
            Flaw::Unreadable(error) => unreadable(id, &error),
            Flaw::OtherContent => damaged(id, "has other content"),
        })
    }

    /// Like [`Opened::copy`], for a caller with errors of its own. An error of `out` is passed on as it is.
    pub fn copy_checking<E: From<io::Error>>(
        self,
        id: Id,
        out: &mut dyn Write,
        error_for: impl Fn(Flaw) -> E,
    ) -> Result<(), E> {
        let mut hasher = Hasher::new(self.kind, self.size);
        let mut content = self.content.take(self.size);
        let mut buffer = vec![0; self.size.clamp(1, 256 << 10) as usize];
        loop {
            let filled = content.read(&mut buffer).map_err(|error| error_for(Flaw::Unreadable(error)))?;
            if filled == 0 {
                break;
            }
            hasher.write_all(&buffer[..filled])?;
            out.write_all(&buffer[..filled])?;
        }
        if hasher.finish().ok() == Some(id) { Ok(()) } else { Err(error_for(Flaw::OtherContent)) }
    }
}
