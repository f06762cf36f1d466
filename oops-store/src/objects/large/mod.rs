//! Large objects, which cost what has changed in them.
//!
//! The versions of one path form a *series*: a pack with the first one whole, and each later one as a git delta. So
//! every version keeps its ID, and stock git reads it. A *sketch* of the path's last version tells what is new in the
//! next one, without that version being read.
//!
//! Content is read twice, and never held in memory. The first reading gives its ID and its sketch, and writes nothing.
//! The second must match the first, so nothing torn gets into the store.

mod content;
mod delta;
mod series;
mod series_writer;
mod sketch;
#[cfg(test)]
mod tests;
mod version;

use std::{
    io::{self, Read},
    path::PathBuf,
    time::{Duration, Instant},
};

pub use content::Content;
use content::{ContentError, blame_content};
use delta::Delta;
use gix::objs::Kind;
pub use series::Series;
use series_writer::{SeriesWriter, Timing};
use sketch::Sketch;
use version::Unsound;
pub use version::Version;

use super::{
    batch::Batch,
    hash::hash,
    limits::LARGE,
    odb::{Objects, Place},
    pack::remove_file,
};
use crate::{Id, sys};

/// From this size on an object starts a series at once: to move it into one later would take a hook too long.
const OWN_PACK: u64 = 16 << 20;

/// No delta can be made against a larger object, since its offsets have 32 bits.
const LARGEST_BASE: u64 = u32::MAX as u64;

/// Content after its first reading.
pub struct Measured<'a> {
    kind: Kind,
    content: &'a dyn Content,
    sketch: Sketch,
    /// The sketch of the path's last version.
    earlier: Option<Sketch>,
    sketch_path: PathBuf,
    /// How long the reading took. A pack's checksum takes about as long.
    took: Duration,
}

impl Measured<'_> {
    /// The ID that it has as an object.
    pub fn id(&self) -> Id {
        self.sketch.id
    }

    /// Compressing stops early enough to leave time for copying the rest, and for the checksum.
    fn timing(&self) -> Timing {
        let hurry = self.content.due().map(|due| due.checked_sub(self.took * 2).unwrap_or_else(Instant::now));
        Timing { deadline: self.content.deadline(), hurry }
    }

    fn read_again(&self) -> io::Result<impl Read> {
        Ok(self.sketch.verifying(self.content.open().map_err(blame_content)?, self.content.deadline()))
    }
}

impl Objects {
    fn sketch_dir(&self) -> PathBuf {
        self.temp_dir.with_file_name("sketches")
    }

    /// Reads large content for the first time. Versions with the same `lineage`, such as a path, share what they can.
    /// Every error is the content's.
    pub fn measure<'a>(&self, kind: Kind, lineage: &[u8], content: &'a dyn Content) -> io::Result<Measured<'a>> {
        let sketch_path = self.sketch_dir().join(hash(kind, lineage)?.to_string());
        let earlier = Sketch::load(&sketch_path);
        let start = Instant::now();
        let sketch = Sketch::of(kind, content, earlier.as_ref())?;
        Ok(Measured { kind, content, sketch, earlier, sketch_path, took: start.elapsed() })
    }

    /// The files of the sketches whose objects are not wanted.
    pub fn stale_sketches(&self, is_wanted: impl Fn(&Id) -> bool) -> Vec<PathBuf> {
        let files = std::fs::read_dir(self.sketch_dir()).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter(|path| !Sketch::subject(path).is_some_and(|id| is_wanted(&id))).collect()
    }
}

impl Batch<'_> {
    /// Adds large content, unless the store has it. The outer error is the store's, and the inner one is the content's:
    /// [`io::ErrorKind::UnexpectedEof`] if it is no longer as it was measured.
    pub fn put_measured(&self, measured: &Measured) -> io::Result<io::Result<()>> {
        if !self.reuse(measured.id())
            && let Err(error) = self.write_large(measured)
        {
            return match error.downcast() {
                Ok(ContentError(of_content)) => Ok(Err(of_content)),
                Err(of_store) => Err(of_store),
            };
        }
        if measured.earlier.as_ref().is_none_or(|earlier| earlier.id != measured.id()) {
            // If this fails, the only harm is that the next version is stored whole.
            let _ = measured.sketch.save(&self.objects.temp_dir, &measured.sketch_path);
        }
        Ok(Ok(()))
    }

    /// Like [`Batch::put`], for bytes that may be large and much like the last of their `lineage`.
    pub(crate) fn put_next(&self, kind: Kind, lineage: &[u8], bytes: &[u8]) -> io::Result<Id> {
        if bytes.size() < LARGE {
            return self.put(kind, bytes);
        }
        let measured = self.objects.measure(kind, lineage, &bytes)?;
        self.put_measured(&measured)??;
        Ok(measured.id())
    }

    /// Stores content as a delta if at least half of it is in the last version, and else whole.
    fn write_large(&self, measured: &Measured) -> io::Result<()> {
        let size = measured.content.size();
        let earlier = measured.earlier.as_ref().filter(|earlier| earlier.size() <= LARGEST_BASE);
        let delta = earlier.map(|earlier| Delta::between(earlier, &measured.sketch));
        if let Some(delta) = delta.filter(|delta| delta.new_bytes() <= size / 2) {
            match self.write_delta(measured, &delta) {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                // A new version must not inherit the damage of an old one.
                Err(error) if Unsound::caused(&error) => {}
                Err(error) => return Err(error),
            }
        }
        if !(OWN_PACK..=LARGEST_BASE).contains(&size) {
            self.put_streamed(measured.kind, size, &mut measured.read_again()?)??;
            return Ok(());
        }
        let mut writer = SeriesWriter::new(self.objects, measured.timing())?;
        writer.add_whole(measured.id(), measured.kind, size, |out| {
            io::copy(&mut measured.read_again()?, out).map(drop)
        })?;
        self.count_written(writer.seal()?.publish(self.objects)?);
        Ok(())
    }

    /// Adds a version to the series of its base, and tells whether there is one with room.
    ///
    /// Git wants a delta in the same pack as its base, and a pack never changes. So a longer copy takes its place.
    fn write_delta(&self, measured: &Measured, delta: &Delta) -> io::Result<bool> {
        let objects = self.objects;
        let timing = measured.timing();
        // Another process may replace the series meanwhile. To go on from the old one would store all of it twice.
        for _ in 0..3 {
            objects.list_series();
            let Some(place) = objects.find_in_series(delta.base).or_else(|| objects.find(delta.base)) else { break };
            let old_file = match &place {
                Place::Packed(pack, _) => pack.path().to_owned(),
                Place::Loose => objects.loose_path(delta.base),
            };
            let series = if let Place::Packed(pack, _) = &place { Series::of(pack) } else { None };
            let started = match &series {
                Some(series) if series.is_full() => break,
                Some(series) => SeriesWriter::continuing(objects, series.pack.path(), &series.versions, timing),
                None => SeriesWriter::starting_with(objects, delta.base, timing),
            };
            let Some(mut writer) = sys::if_present(started)? else { continue };
            writer.add_delta(measured.id(), delta, &mut measured.read_again()?)?;
            let sealed = writer.seal()?;
            let Some(old_size) = sys::if_present(old_file.metadata())?.map(|meta| sys::disk_size(&meta)) else {
                continue;
            };
            let size = sealed.publish(objects)?;

            // If it cannot go now, the next prune removes it.
            let is_superseded = series.is_some() || matches!(place, Place::Loose);
            let is_removed = is_superseded && remove_file(&old_file).is_ok();
            self.count_written(if is_removed { size.saturating_sub(old_size) } else { size });
            objects.list_series();
            return Ok(true);
        }
        Ok(false)
    }
}
