//! Writing the pack of a series.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Seek, SeekFrom, Write},
    path::Path,
    rc::Rc,
    time::Instant,
};

use gix::{objs::Kind, odb::pack::data::entry::Header};

use super::{
    content::{Content, check_deadline},
    delta::Delta,
    sketch::Sketch,
    version::{Unsound, Version},
};
use crate::{
    Id,
    durable::Temp,
    objects::{
        hash::Hasher,
        odb::Objects,
        pack_kind::PackKind,
        pack_writer::{self, Indexed},
        rebuild::open_version,
        zlib::Deflating,
    },
    random_hex, sys,
};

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
        let temp = Temp::holding(&objects.temp_dir, &[0; pack_writer::HEADER as usize])?;
        Ok(SeriesWriter { temp, versions: Vec::new(), timing })
    }

    /// Starts with a copy of the first `versions` of the series at `path`. Where the file system has clones, that
    /// copies no data.
    pub fn continuing(
        objects: &Objects,
        path: &Path,
        versions: &[Version],
        timing: Timing,
    ) -> io::Result<SeriesWriter> {
        let mut writer =
            SeriesWriter { temp: Temp::copy_of(&objects.temp_dir, path)?, versions: versions.to_vec(), timing };
        writer.temp.file.set_len(writer.end())?;
        writer.temp.file.seek(SeekFrom::End(0))?;
        Ok(writer)
    }

    /// Starts with an object that the store has elsewhere.
    pub fn starting_with(objects: &Objects, id: Id, timing: Timing) -> io::Result<SeriesWriter> {
        let object = objects.open_anywhere(id).map_err(|_| Unsound::error())?;
        let mut writer = SeriesWriter::new(objects, timing)?;
        writer.add_whole(id, object.kind, object.size, |out| object.copy_checking(id, out, |_| Unsound::error()))?;
        Ok(writer)
    }

    fn end(&self) -> u64 {
        self.versions.last().map_or(pack_writer::HEADER, |last| last.range.end)
    }

    /// The header of the next entry as a delta, if its base has been written.
    pub fn header_against(&self, base: Id) -> Option<Header> {
        let base = self.versions.iter().find(|version| version.id == base)?;
        Some(Header::OfsDelta { base_distance: self.end().checked_sub(base.range.start)? })
    }

    /// Adds an entry, whose compressed content `write` gives.
    pub fn add(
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
        self.add_deflated(id, pack_writer::header_of(kind), size, write)
    }

    pub fn add_delta(&mut self, id: Id, delta: &Delta, content: &mut dyn Read) -> io::Result<()> {
        let header = self.header_against(delta.base).ok_or_else(Unsound::error)?;
        self.add_deflated(id, header, delta.size(), |out| delta.write(content, out))
    }

    /// Adds a version of another pack whose base is gone: as a delta against the `last` that was added, or whole.
    pub fn add_anew(&mut self, file: &Rc<File>, version: &Version, last: Option<&Version>) -> io::Result<()> {
        let sketch = |version: &Version, earlier| {
            let object = open_version(Rc::clone(file), version.range.start)?;
            let sketch =
                Sketch::of(object.kind, &Stored { file, offset: version.range.start, size: object.size }, earlier)?;
            if sketch.id == version.id { Ok(sketch) } else { Err(Unsound::error()) }
        };
        let object = open_version(Rc::clone(file), version.range.start)?;
        let Some(last) = last else {
            return self.add_whole(version.id, object.kind, object.size, |out| {
                object.copy_checking(version.id, out, |_| Unsound::error())
            });
        };
        let base = sketch(last, None)?;
        let new = sketch(version, Some(&base))?;
        self.add_delta(version.id, &Delta::between(&base, &new), &mut new.verifying(object.content, None))
    }

    /// Finishes the pack, and makes sure that every entry is as it was first written.
    pub fn seal(mut self) -> io::Result<Sealed> {
        let header = pack_writer::header(self.versions.len());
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
        let mut end = pack_writer::HEADER;
        for version in &self.versions {
            let mut crc = crc32fast::Hasher::new();
            for start in version.range.clone().step_by(buffer.len()) {
                check_deadline(self.timing.deadline)?;
                let length = (version.range.end - start).min(buffer.len() as u64) as usize;
                sys::read_at(self.temp.file.file(), &mut buffer[..length], start).map_err(|_| Unsound::error())?;
                crc.update(&buffer[..length]);
                hasher.write_all(&buffer[..length])?;
            }
            if crc.finalize() != version.crc || version.range.start != end {
                return Err(Unsound::error());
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
        let path = objects.pack_dir().join(format!("{}{}.pack", PackKind::Series.prefix(), random_hex()));
        pack_writer::publish(objects, self.temp, &pack_writer::encode_index(self.index, self.checksum)?, &path)?;
        objects.list_series();
        Ok(self.size)
    }
}
