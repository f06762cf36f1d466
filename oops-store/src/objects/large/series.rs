//! The pack of a series: writing one, going on from one, and keeping only some of its versions.

use std::{
    fmt,
    fs::File,
    io::{self, BufWriter, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::Path,
    rc::Rc,
    sync::Arc,
    time::Instant,
};

use gix::odb::pack::data::entry::Header;

use super::{
    Content, check_deadline,
    delta::Delta,
    open_version,
    rebuild::{Section, entry_at},
    sketch::Sketch,
};
use crate::{
    Id,
    durable::Temp,
    objects::{
        Hasher, Kind, Objects, Pack, Shelf,
        pack::{self, Indexed},
        zlib::{Deflating, Inflated},
    },
    random_hex, sys,
};

/// Stock git rebuilds every version on the way to the one that it reads, so a series ends here.
const MOST_VERSIONS: usize = 256;

/// An earlier version cannot be read, or is not as it was written.
#[derive(Debug)]
pub struct Unsound;

impl fmt::Display for Unsound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the store is damaged: a version of a large file is not as it was saved; {}", crate::REPAIR)
    }
}

impl std::error::Error for Unsound {}

/// One version in a series.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Version {
    /// Its object.
    pub id: Id,
    /// Where its entry is in the pack.
    range: Range<u64>,
    crc: u32,
}

impl Version {
    /// The size of its entry.
    pub fn stored_size(&self) -> u64 {
        self.range.end.saturating_sub(self.range.start)
    }
}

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
        if pack.shelf() != Shelf::Series {
            return None;
        }
        let mut entries: Vec<_> = pack.0.index.iter().collect();
        entries.sort_by_key(|entry| entry.pack_offset);
        let ends = entries.iter().skip(1).map(|entry| entry.pack_offset).chain([pack.0.pack.pack_end() as u64]);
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
        self.versions.len() >= MOST_VERSIONS || changes > first.stored_size().max(crate::objects::LARGE)
    }

    /// Writes a new series with only some of its versions.
    pub fn copy_only(&self, objects: &Objects, is_wanted: impl Fn(&Id) -> bool) -> io::Result<()> {
        let file = Rc::new(File::open(self.pack.path())?);
        let mut writer = SeriesWriter::new(objects, Timing::default())?;
        let mut last: Option<&Version> = None;
        for version in self.versions.iter().filter(|version| is_wanted(&version.id)) {
            let entry = entry_at(&file, version.range.start)?;
            let base = match entry.header {
                Header::OfsDelta { base_distance } => self
                    .versions
                    .iter()
                    .find(|base| version.range.start.checked_sub(base_distance) == Some(base.range.start)),
                _ => None,
            };
            let header = base.map_or(Some(entry.header), |base| writer.header_against(base.id));
            if let Some(header) = header {
                let mut whole = Section::open(&file, version.range.start)?.take(version.stored_size());
                if crc_of(&mut whole)? != version.crc {
                    return Err(io::Error::other(Unsound));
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

    /// Whether a file is the pack of a series, going by its name.
    pub fn is_at(path: &Path) -> bool {
        Shelf::of(path) == Shelf::Series
    }

    /// Writes a new series with the versions of a damaged one, from the first on and for as long as they can be read.
    /// This needs no index. Each gets the ID that its content has, so nothing damaged can pass for something else.
    pub fn salvage(objects: &Objects, path: &Path) -> io::Result<()> {
        let Some(file) = sys::if_present(File::open(path))?.map(Rc::new) else { return Ok(()) };
        let mut versions: Vec<Version> = Vec::new();
        while let Ok(version) = read_version(&file, versions.last().map_or(pack::HEADER, |last| last.range.end)) {
            versions.push(version);
        }
        if !versions.is_empty() {
            SeriesWriter::with_versions(objects, path, &versions, Timing::default())?.seal()?.publish(objects)?;
        }
        Ok(())
    }
}

/// Finds out what the entry at an offset is by reading it.
fn read_version(file: &Rc<File>, offset: u64) -> io::Result<Version> {
    let entry = entry_at(file, offset)?;
    let mut body = Section::open(file, entry.data_offset)?;
    if io::copy(&mut Inflated::new(&mut body), &mut io::sink())? != entry.decompressed_size {
        return Err(io::Error::other(Unsound));
    }
    let end = body.get_ref().range.start - body.buffer().len() as u64;
    let mut source = open_version(Rc::clone(file), offset)?;
    let mut hasher = Hasher::new(source.kind, source.size);
    io::copy(&mut source.content, &mut hasher)?;
    let crc = crc_of(&mut Section::open(file, offset)?.take(end - offset))?;
    Ok(Version { id: hasher.finish()?, range: offset..end, crc })
}

fn crc_of(reader: &mut dyn Read) -> io::Result<u32> {
    let mut summing = flate2::CrcReader::new(reader);
    io::copy(&mut summing, &mut io::sink())?;
    Ok(summing.crc().sum())
}

/// A stored version, as the content of a new entry.
struct Stored<'a> {
    file: &'a Rc<File>,
    offset: u64,
    size: u64,
}

impl Content for Stored<'_> {
    fn size(&self) -> u64 {
        self.size
    }

    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(open_version(Rc::clone(self.file), self.offset)?.content)
    }
}

/// How much time there is to write a series.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub deadline: Option<Instant>,
    /// From then on, nothing is compressed.
    pub hurry: Option<Instant>,
}

/// A series that is being written.
pub struct SeriesWriter {
    temp: Temp,
    versions: Vec<Version>,
    timing: Timing,
}

impl SeriesWriter {
    pub fn new(objects: &Objects, timing: Timing) -> io::Result<SeriesWriter> {
        // `seal` fills in the header, when the count is known.
        let temp = Temp::holding(&objects.temp_dir, &[0; pack::HEADER as usize])?;
        Ok(SeriesWriter { temp, versions: Vec::new(), timing })
    }

    /// Starts with a copy of a series. Where the file system has clones, that copies no data.
    pub fn continuing(objects: &Objects, series: &Series, timing: Timing) -> io::Result<SeriesWriter> {
        SeriesWriter::with_versions(objects, series.pack.path(), &series.versions, timing)
    }

    fn with_versions(objects: &Objects, path: &Path, versions: &[Version], timing: Timing) -> io::Result<SeriesWriter> {
        let mut writer =
            SeriesWriter { temp: Temp::copy_of(&objects.temp_dir, path)?, versions: versions.to_vec(), timing };
        writer.temp.file.set_len(writer.end())?;
        writer.temp.file.seek(SeekFrom::End(0))?;
        Ok(writer)
    }

    /// Starts with an object that the store has elsewhere.
    pub fn starting_with(objects: &Objects, id: Id, timing: Timing) -> io::Result<SeriesWriter> {
        let source = objects.open_anywhere(id).map_err(|_| io::Error::other(Unsound))?;
        let mut writer = SeriesWriter::new(objects, timing)?;
        writer.add_whole(id, source.kind, source.size, |out| {
            source.copy_checking(id, out, |_| io::Error::other(Unsound))
        })?;
        Ok(writer)
    }

    fn end(&self) -> u64 {
        self.versions.last().map_or(pack::HEADER, |last| last.range.end)
    }

    /// The header of the next entry as a delta, if its base has been written.
    fn header_against(&self, base: Id) -> Option<Header> {
        let base = self.versions.iter().find(|version| version.id == base)?;
        Some(Header::OfsDelta { base_distance: self.end().checked_sub(base.range.start)? })
    }

    /// Adds an entry, whose compressed content `write` gives.
    fn add(
        &mut self,
        id: Id,
        header: Header,
        size: u64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let start = self.end();
        let mut out = flate2::CrcWriter::new(BufWriter::with_capacity(256 << 10, &mut self.temp.file));
        header.write_to(size, &mut out)?;
        write(&mut out)?;
        out.flush()?;
        let crc = out.crc().sum();
        drop(out);
        self.versions.push(Version { id, range: start..self.temp.file.stream_position()?, crc });
        Ok(())
    }

    fn add_deflated(
        &mut self,
        id: Id,
        header: Header,
        size: u64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let hurry = self.timing.hurry;
        self.add(id, header, size, |out| {
            let mut deflating = Deflating::new(out, hurry)?;
            write(&mut deflating)?;
            deflating.finish()
        })
    }

    pub fn add_whole(
        &mut self,
        id: Id,
        kind: Kind,
        size: u64,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        self.add_deflated(id, pack::header_of(kind), size, write)
    }

    pub fn add_delta(&mut self, id: Id, delta: &Delta, content: &mut dyn Read) -> io::Result<()> {
        let header = self.header_against(delta.base).ok_or_else(|| io::Error::other(Unsound))?;
        self.add_deflated(id, header, delta.size(), |out| delta.write(content, out))
    }

    /// Adds a version of another pack whose base is gone: as a delta against the `last` that was added, or whole.
    fn add_anew(&mut self, file: &Rc<File>, version: &Version, last: Option<&Version>) -> io::Result<()> {
        let sketch = |version: &Version, earlier| {
            let source = open_version(Rc::clone(file), version.range.start)?;
            let sketch =
                Sketch::of(source.kind, &Stored { file, offset: version.range.start, size: source.size }, earlier)?;
            if sketch.id == version.id { Ok(sketch) } else { Err(io::Error::other(Unsound)) }
        };
        let source = open_version(Rc::clone(file), version.range.start)?;
        let Some(last) = last else {
            return self.add_whole(version.id, source.kind, source.size, |out| {
                source.copy_checking(version.id, out, |_| io::Error::other(Unsound))
            });
        };
        let base = sketch(last, None)?;
        let new = sketch(version, Some(&base))?;
        self.add_delta(version.id, &Delta::between(&base, &new), &mut new.verifying(source.content, None))
    }

    /// Finishes the pack, and makes sure that every entry is as it was first written.
    pub fn seal(mut self) -> io::Result<Sealed> {
        let header = pack::header(self.versions.len());
        self.temp.file.rewind()?;
        self.temp.file.write_all(&header)?;
        let (synced, checksum) = rayon::join(|| self.temp.sync(), || self.checksum(&header));
        let checksum = synced.and(checksum)?;
        self.temp.file.seek(SeekFrom::End(0))?;
        self.temp.file.write_all(&checksum.0)?;
        let index = |version: &Version| Indexed { id: version.id, crc: version.crc, offset: version.range.start };
        let size = self.end();
        Ok(Sealed { temp: self.temp, index: self.versions.iter().map(index).collect(), checksum, size })
    }

    fn checksum(&self, header: &[u8]) -> io::Result<Id> {
        let mut hasher = Hasher::plain();
        hasher.write_all(header)?;
        let mut buffer = vec![0; 256 << 10];
        let mut end = pack::HEADER;
        for version in &self.versions {
            let mut crc = crc32fast::Hasher::new();
            for start in version.range.clone().step_by(buffer.len()) {
                check_deadline(self.timing.deadline)?;
                let length = (version.range.end - start).min(buffer.len() as u64) as usize;
                sys::read_at(self.temp.file.file(), &mut buffer[..length], start)
                    .map_err(|_| io::Error::other(Unsound))?;
                crc.update(&buffer[..length]);
                hasher.write_all(&buffer[..length])?;
            }
            if crc.finalize() != version.crc || version.range.start != end {
                return Err(io::Error::other(Unsound));
            }
            end = version.range.end;
        }
        hasher.finish()
    }
}

/// A whole series that has no name yet.
pub struct Sealed {
    temp: Temp,
    index: Vec<Indexed>,
    checksum: Id,
    size: u64,
}

impl Sealed {
    /// Makes it durable and readable, and gives its size.
    ///
    /// Its name is random. Were it the checksum, a prune could write a series under the name of one that a hook is
    /// about to remove.
    pub fn publish(self, objects: &Objects) -> io::Result<u64> {
        let path = objects.pack_dir().join(format!("{}{}.pack", Shelf::Series.prefix(), random_hex()));
        pack::publish(objects, self.temp, self.index, self.checksum, &path)?;
        objects.list_series();
        Ok(self.size)
    }
}
