//! A stored series: listing its versions, keeping only some of them, and salvaging a damaged one.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    rc::Rc,
    sync::Arc,
};

use gix::odb::pack::data::entry::Header;

use super::{
    series_writer::{SeriesWriter, Timing},
    version::{Unsound, Version},
};
use crate::{
    Id,
    objects::{
        hash::Hasher,
        limits::LARGE,
        odb::Objects,
        pack::Pack,
        pack_kind::PackKind,
        pack_writer,
        rebuild::{Section, entry_at, open_version},
        zlib::Inflated,
    },
    sys,
};

/// Stock git rebuilds every version on the way to the one that it reads, so a series ends here.
const MOST_VERSIONS: usize = 256;

/// The versions of one large file or directory, in a pack of their own.
#[derive(Debug)]
#[non_exhaustive]
pub struct Series {
    /// The pack.
    pub pack: Arc<Pack>,
    /// The oldest comes first, and is whole.
    pub versions: Vec<Version>,
}

impl Series {
    /// The series that a pack is, if it is one.
    pub fn of(pack: &Arc<Pack>) -> Option<Series> {
        if pack.kind() != PackKind::Series {
            return None;
        }
        let mut entries: Vec<_> = pack.index.iter().collect();
        entries.sort_by_key(|entry| entry.pack_offset);
        let ends = entries.iter().skip(1).map(|entry| entry.pack_offset).chain([pack.end()]);
        let version = |(entry, end): (&gix::odb::pack::index::Entry, u64)| Version {
            id: Id::from_bytes(entry.oid.as_bytes()).unwrap_or_default(),
            range: entry.pack_offset..end,
            crc: entry.crc32.unwrap_or_default(),
        };
        Some(Series { pack: Arc::clone(pack), versions: entries.iter().zip(ends).map(version).collect() })
    }

    /// Whether the next version had better start a new series. Once its changes have outgrown the first version, each
    /// longer copy is mostly history.
    pub(super) fn is_full(&self) -> bool {
        let Some((first, later)) = self.versions.split_first() else { return true };
        let changes: u64 = later.iter().map(Version::stored_size).sum();
        self.versions.len() >= MOST_VERSIONS || changes > first.stored_size().max(LARGE)
    }

    /// Writes a new series with only some of its versions.
    pub fn copy_only(&self, objects: &Objects, is_wanted: impl Fn(&Id) -> bool) -> io::Result<()> {
        let file = Rc::new(File::open(self.pack.path())?);
        let mut writer = SeriesWriter::new(objects, Timing::default())?;
        let mut last: Option<&Version> = None;
        for version in self.versions.iter().filter(|version| is_wanted(&version.id)) {
            let entry = entry_at(&file, version.range.start)?;
            // A delta can be copied as it is only if its base has been.
            let header = match self.base_of(version, entry.header) {
                Some(base) => writer.header_against(base.id),
                None => Some(entry.header),
            };
            if let Some(header) = header {
                let mut whole = Section::open(&file, version.range.start)?.take(version.stored_size());
                if crc_of(&mut whole)? != version.crc {
                    return Err(Unsound::error());
                }
                let mut body =
                    Section::open(&file, entry.data_offset)?.take(version.range.end.saturating_sub(entry.data_offset));
                writer.add(version.id, header, entry.decompressed_size, |out| io::copy(&mut body, out).map(drop))?;
            } else {
                writer.add_anew(&file, version, last)?;
            }
            last = Some(version);
        }
        if last.is_some() {
            writer.seal()?.publish(objects)?;
        }
        Ok(())
    }

    /// The version that another is a delta against, given the header of that one's entry.
    fn base_of(&self, version: &Version, header: Header) -> Option<&Version> {
        let Header::OfsDelta { base_distance } = header else { return None };
        let start = version.range.start.checked_sub(base_distance)?;
        self.versions.iter().find(|base| base.range.start == start)
    }

    /// Whether a file is the pack of a series, going by its name.
    pub fn is_at(path: &Path) -> bool {
        PackKind::of(path) == PackKind::Series
    }

    /// Writes a new series with the versions of a damaged one, from the first on and for as long as they can be read.
    /// This needs no index. Each gets the ID that its content has, so nothing damaged can pass for something else.
    pub fn salvage(objects: &Objects, path: &Path) -> io::Result<()> {
        let Some(file) = sys::if_present(File::open(path))?.map(Rc::new) else { return Ok(()) };
        let mut versions: Vec<Version> = Vec::new();
        while let Ok(version) = read_version(&file, versions.last().map_or(pack_writer::HEADER, |last| last.range.end))
        {
            versions.push(version);
        }
        if !versions.is_empty() {
            SeriesWriter::continuing(objects, path, &versions, Timing::default())?.seal()?.publish(objects)?;
        }
        Ok(())
    }
}

/// Finds out what the entry at an offset is by reading it.
fn read_version(file: &Rc<File>, offset: u64) -> io::Result<Version> {
    let entry = entry_at(file, offset)?;
    let mut body = Section::open(file, entry.data_offset)?;
    if io::copy(&mut Inflated::new(&mut body), &mut io::sink())? != entry.decompressed_size {
        return Err(Unsound::error());
    }
    let end = body.get_ref().range.start - body.buffer().len() as u64;
    let mut object = open_version(Rc::clone(file), offset)?;
    let mut hasher = Hasher::new(object.kind, object.size);
    io::copy(&mut object.content, &mut hasher)?;
    let crc = crc_of(&mut Section::open(file, offset)?.take(end - offset))?;
    Ok(Version { id: hasher.finish()?, range: offset..end, crc })
}

fn crc_of(reader: &mut dyn Read) -> io::Result<u32> {
    let mut summing = flate2::CrcReader::new(reader);
    io::copy(&mut summing, &mut io::sink())?;
    Ok(summing.crc().sum())
}
