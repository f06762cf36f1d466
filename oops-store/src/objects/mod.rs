//! The store's git objects. Whatever is read is checked, and large files are streamed.
//!
//! - [`Objects`] finds and reads them, and [`Recent`] remembers the last few.
//! - [`Batch`] adds them. Small ones go into a [`Pack`], by way of a [`PackWriter`].
//! - The versions of a large file form a [`Series`], which `large` writes and `rebuild` reads.

mod batch;
mod file_bytes;
pub(crate) mod fresh;
mod hash;
mod large;
mod limits;
mod mapped;
mod odb;
mod opened;
mod pack;
mod pack_kind;
mod pack_writer;
mod read_delta;
mod rebuild;
mod recent;
mod share;
mod zlib;

pub use batch::Batch;
pub use gix::objs::Kind;
pub use hash::{Hasher, hash};
pub use large::{Content, Measured, Series, Version};
pub use limits::LARGE;
pub use odb::{Objects, Place};
pub use pack::{DISCARDED, Pack, remove_file};
pub use pack_writer::{PackWriter, Packed};
pub use recent::Recent;
