//! A sketch: the lengths and hashes of an object's chunks. Content decides where a chunk ends, so an insertion changes
//! only the chunks around it.
//!
//! The store keeps one for each large path. They are disposable and never synced, and have a checksum.

use std::{
    fs::File,
    hash::{BuildHasher, RandomState},
    io::{self, Read, Write},
    path::Path,
    time::Instant,
};

use fastcdc::v2020::{self as cdc, AVERAGE_MAX, MASKS};
use gix::objs::Kind;
use twox_hash::XxHash3_128;

use super::content::{Content, blame_content, check_deadline};
use crate::{Id, durable::Temp, objects::hash::Hasher, sys};

/// Chunks are about as long as a page of a database, and longer where there would be more than [`MOST_CHUNKS`].
const LEAST_AVERAGE: u64 = 4 << 10;
const MOST_CHUNKS: u64 = 128 << 10;

/// How much is read at a time.
const BLOCK: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Chunk {
    pub hash: [u8; 16],
    pub length: u32,
}

/// How content is cut and hashed. Two sketches can be compared only if they have the same.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Cutter {
    average: u32,
    /// It is random, since chunks with the same hash can be made up for a known seed.
    seed: u64,
}

impl Cutter {
    fn for_size(size: u64) -> Cutter {
        let average = (size / MOST_CHUNKS).next_power_of_two().clamp(LEAST_AVERAGE, AVERAGE_MAX as u64);
        Cutter { average: average as u32, seed: RandomState::new().hash_one(size) }
    }

    /// Whether its chunks are neither far too many nor far too long for content of some size.
    fn suits(&self, size: u64) -> bool {
        self.average.ilog2().abs_diff(Cutter::for_size(size).average.ilog2()) <= 1
    }

    fn chunk(&self, bytes: &[u8]) -> Chunk {
        Chunk { hash: XxHash3_128::oneshot_with_seed(self.seed, bytes).to_le_bytes(), length: bytes.len() as u32 }
    }

    /// Cuts bytes, and tells how many it has used. The last chunk waits for more, unless the content ends here.
    fn cut(&self, bytes: &[u8], is_end: bool, chunks: &mut Vec<Chunk>) -> usize {
        let average = self.average as usize;
        // `FastCDC::new` picks the same masks with a floating-point logarithm, for which every start would load libm.
        let strict = MASKS[average.ilog2() as usize + 1];
        let loose = MASKS[average.ilog2() as usize - 1];
        let mut rest = bytes;
        while !rest.is_empty() {
            let (_, length) = cdc::cut(rest, average / 4, average, average * 4, strict, loose, strict << 1, loose << 1);
            if length == rest.len() && !is_end {
                break;
            }
            chunks.push(self.chunk(&rest[..length]));
            rest = &rest[length..];
        }
        bytes.len() - rest.len()
    }
}

/// The chunks of one object, in order.
#[derive(Debug, PartialEq)]
pub struct Sketch {
    /// The object that it is of.
    pub id: Id,
    cutter: Cutter,
    pub chunks: Vec<Chunk>,
}

impl Sketch {
    /// Reads content, and cuts it in the same way as an `earlier` version.
    pub fn of(kind: Kind, content: &dyn Content, earlier: Option<&Sketch>) -> io::Result<Sketch> {
        let mut left = content.size();
        let inherited = earlier.map(|earlier| earlier.cutter).filter(|cutter| cutter.suits(left));
        let cutter = inherited.unwrap_or_else(|| Cutter::for_size(left));
        let mut hasher = Hasher::new(kind, left);
        let mut reader = content.open()?;
        let mut chunks = Vec::new();
        let mut buffer = Vec::new();
        while left > 0 {
            if content.deadline().is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(io::ErrorKind::TimedOut.into());
            }
            let carried = buffer.len();
            buffer.resize(carried + left.min(BLOCK) as usize, 0);
            reader.read_exact(&mut buffer[carried..])?;
            left -= left.min(BLOCK);
            let (hashed, used) =
                rayon::join(|| hasher.write_all(&buffer[carried..]), || cutter.cut(&buffer, left == 0, &mut chunks));
            hashed?;
            buffer.drain(..used);
        }
        Ok(Sketch { id: hasher.finish()?, cutter, chunks })
    }

    /// The size of its object.
    pub fn size(&self) -> u64 {
        self.chunks.iter().map(|chunk| u64::from(chunk.length)).sum()
    }

    /// Passes on what `reader` gives, and fails at the first chunk that is not the sketch's.
    pub fn verifying<R: Read>(&self, reader: R, deadline: Option<Instant>) -> impl Read {
        let reader = io::BufReader::with_capacity(BLOCK as usize, reader);
        Verifying { reader, cutter: self.cutter, chunks: self.chunks.iter(), ready: io::Cursor::default(), deadline }
    }

    pub fn save(&self, temp_dir: &Path, path: &Path) -> io::Result<()> {
        let mut bytes = [&self.id.0[..], &self.cutter.average.to_le_bytes(), &self.cutter.seed.to_le_bytes()].concat();
        for chunk in &self.chunks {
            bytes.extend(chunk.hash);
            bytes.extend(chunk.length.to_le_bytes());
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        Temp::holding(temp_dir, &bytes)?.rename(path)
    }

    /// Reads one that is there and sound.
    pub fn load(path: &Path) -> Option<Sketch> {
        let bytes = sys::read_small(path)?;
        let (body, crc) = bytes.split_last_chunk()?;
        if crc32fast::hash(body).to_le_bytes() != *crc {
            return None;
        }
        let (id, body) = body.split_first_chunk()?;
        let (average, body) = body.split_first_chunk()?;
        let (seed, body) = body.split_first_chunk()?;
        let cutter = Cutter { average: u32::from_le_bytes(*average), seed: u64::from_le_bytes(*seed) };
        if !cutter.average.is_power_of_two() || !(LEAST_AVERAGE..=AVERAGE_MAX as u64).contains(&cutter.average.into()) {
            return None;
        }
        let chunk = |bytes: &[u8; 20]| {
            Some(Chunk { hash: *bytes.first_chunk()?, length: u32::from_le_bytes(*bytes.last_chunk()?) })
        };
        Some(Sketch { id: Id(*id), cutter, chunks: body.as_chunks().0.iter().map(chunk).collect::<Option<_>>()? })
    }

    /// The object that a saved sketch says it is of.
    pub fn subject(path: &Path) -> Option<Id> {
        let mut id = Id::NONE;
        File::open(path).ok()?.read_exact(&mut id.0).ok()?;
        Some(id)
    }
}

/// See [`Sketch::verifying`].
struct Verifying<'a, R> {
    reader: R,
    cutter: Cutter,
    chunks: std::slice::Iter<'a, Chunk>,
    /// The chunk that was checked last.
    ready: io::Cursor<Vec<u8>>,
    deadline: Option<Instant>,
}

impl<R: Read> Read for Verifying<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64
            && let Some(chunk) = self.chunks.next()
        {
            check_deadline(self.deadline)?;
            self.ready.set_position(0);
            let bytes = self.ready.get_mut();
            bytes.resize(chunk.length as usize, 0);
            self.reader.read_exact(bytes).map_err(blame_content)?;
            if self.cutter.chunk(bytes) != *chunk {
                return Err(blame_content(io::ErrorKind::UnexpectedEof.into()));
            }
        }
        self.ready.read(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cuts_are_those_of_fastcdc() {
        let bytes: Vec<u8> =
            (0..50_000u32).flat_map(|at| XxHash3_128::oneshot(&at.to_le_bytes()).to_le_bytes()).collect();
        for average in [4 << 10, 64 << 10] {
            let theirs = cdc::FastCDC::new(&bytes, average / 4, average, average * 4);
            let lengths: Vec<u32> = theirs.map(|chunk| chunk.length as u32).collect();
            for (is_end, expected) in [(true, &lengths[..]), (false, &lengths[..lengths.len() - 1])] {
                let mut chunks = Vec::new();
                let used = Cutter { average: average as u32, seed: 0 }.cut(&bytes, is_end, &mut chunks);
                assert_eq!(chunks.iter().map(|chunk| chunk.length).collect::<Vec<_>>(), expected);
                assert_eq!(used as u32, expected.iter().sum::<u32>());
            }
        }
    }
}
