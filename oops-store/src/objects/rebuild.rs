//! Reading a version of a series without holding it, or its base, in memory or in a temporary file.
//!
//! The chain of deltas is first boiled down to a list of pieces, each a stretch of the whole first version or of what
//! one delta inserts. Those are compressed streams, which can only be read forwards. So the result is made a window at
//! a time, and each window's pieces are fetched in the order that the streams have them.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    ops::Range,
    rc::Rc,
};

use gix::odb::pack::data::{Entry, entry::Header};

use super::{
    opened::Opened,
    read_delta::{self, Run},
    zlib::Inflated,
};
use crate::{Id, sys};

/// The sizes of a window. A stream may have to be read again for each, so a larger object gets larger ones.
const WINDOW: Range<u64> = 8 << 20..32 << 20;

/// The rest of a file from some place on. Many can share one descriptor.
pub struct Section {
    file: Rc<File>,
    pub range: Range<u64>,
}

impl Section {
    pub fn open(file: &Rc<File>, start: u64) -> io::Result<BufReader<Section>> {
        let section = Section { file: Rc::clone(file), range: start..file.metadata()?.len() };
        Ok(BufReader::with_capacity(32 << 10, section))
    }
}

impl Read for Section {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.range.end.saturating_sub(self.range.start).min(out.len() as u64);
        sys::read_at(&self.file, &mut out[..length as usize], self.range.start)?;
        self.range.start += length;
        Ok(length as usize)
    }
}

/// The header of the entry at an offset of a pack.
pub fn entry_at(file: &Rc<File>, offset: u64) -> io::Result<Entry> {
    Entry::from_read(&mut Section::open(file, offset)?.take(64), offset, size_of::<Id>())
}

fn inflate(file: &Rc<File>, entry: &Entry) -> io::Result<impl BufRead + use<>> {
    Ok(BufReader::new(Inflated::new(Section::open(file, entry.data_offset)?)))
}

/// Opens the version at an offset of a series' pack.
pub fn open_version(file: Rc<File>, mut offset: u64) -> io::Result<Opened> {
    let mut chain = Vec::new();
    let kind = loop {
        let entry = entry_at(&file, offset)?;
        let header = entry.header;
        chain.push(entry);
        match header {
            Header::OfsDelta { base_distance } if (1..=offset).contains(&base_distance) => offset -= base_distance,
            _ => break header.as_kind().ok_or_else(|| io::Error::other("a delta has no base"))?,
        }
    };
    let mut top = inflate(&file, &chain[0])?;
    if let [whole] = &chain[..] {
        return Ok(Opened { kind, size: whole.decompressed_size, content: Box::new(top) });
    }
    let size = read_delta::read_head(&mut top)?;
    chain.reverse();
    let streams = chain.into_iter().map(|entry| Stream { entry, reader: None, position: 0 }).collect();
    let rebuilt = Rebuilt { file, streams, size, pieces: None, done: 0, window: io::Cursor::default() };
    Ok(Opened { kind, size, content: Box::new(rebuilt) })
}

/// A stretch of a version, and where it comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Piece {
    stream: usize,
    /// Where it is in the stream.
    from: u64,
    /// Where it is in the version.
    to: u64,
    length: u64,
}

/// The parts of a version's pieces that lie in a range of it, as if that began at `to`.
fn slice(pieces: &[Piece], range: Range<u64>, to: u64) -> impl Iterator<Item = Piece> {
    let first = pieces.partition_point(|piece| piece.to + piece.length <= range.start);
    pieces[first..].iter().take_while(move |piece| piece.to < range.end).map(move |piece| {
        let start = piece.to.max(range.start);
        let end = range.end.min(piece.to + piece.length);
        Piece { from: piece.from + (start - piece.to), to: to + (start - range.start), length: end - start, ..*piece }
    })
}

/// The pieces of the version that a delta makes of `base`. What it inserts is the stream with the number `stream`.
fn apply(base: &[Piece], delta: &mut dyn Read, stream: usize) -> io::Result<Vec<Piece>> {
    let size = read_delta::read_head(delta)?;
    let mut pieces: Vec<Piece> = Vec::new();
    let mut to = 0;
    let mut inserted = 0;
    while let Some(Run { from, length }) = read_delta::read_run(delta)? {
        if let Some(from) = from {
            pieces.extend(slice(base, from..from + length, to));
        } else {
            delta.read_exact(&mut [0; 0x7f][..length as usize])?;
            match pieces.last_mut() {
                Some(last) if last.stream == stream => last.length += length,
                _ => pieces.push(Piece { stream, from: inserted, to, length }),
            }
            inserted += length;
        }
        to += length;
        if to > size || pieces.last().map_or(0, |last| last.to + last.length) != to {
            return Err(io::Error::other("a delta does not fit its base"));
        }
    }
    if to < size { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(pieces) }
}

/// All that a delta inserts, joined.
struct Insertions<R> {
    delta: R,
    /// How much of the current insertion has not been read.
    left: u64,
}

impl<R: Read> Read for Insertions<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            match read_delta::read_run(&mut self.delta)? {
                Some(Run { from: None, length }) => self.left = length,
                Some(_) => {}
                None => return Ok(0),
            }
        }
        let length = self.delta.by_ref().take(self.left).read(out)?;
        self.left -= length as u64;
        Ok(length)
    }
}

/// The first version, or what a delta inserts.
struct Stream {
    entry: Entry,
    reader: Option<Box<dyn Read>>,
    position: u64,
}

impl Stream {
    fn read_at(&mut self, file: &Rc<File>, out: &mut [u8], offset: u64) -> io::Result<()> {
        let reader = match &mut self.reader {
            Some(reader) if self.position <= offset => reader,
            unusable => {
                self.position = 0;
                let mut content = inflate(file, &self.entry)?;
                if self.entry.header.is_delta() {
                    read_delta::read_head(&mut content)?;
                    unusable.insert(Box::new(Insertions { delta: content, left: 0 }))
                } else {
                    unusable.insert(Box::new(content))
                }
            }
        };
        read_delta::skip(reader, offset - self.position)?;
        self.position = offset + out.len() as u64;
        reader.read_exact(out)
    }
}

/// The content of a version that is stored as a delta.
struct Rebuilt {
    file: Rc<File>,
    /// The chain, from the first version on.
    streams: Vec<Stream>,
    size: u64,
    /// They are worked out at the first read, since many callers want only the size.
    pieces: Option<Vec<Piece>>,
    /// Where the next window starts.
    done: u64,
    window: io::Cursor<Vec<u8>>,
}

impl Rebuilt {
    fn work_out_pieces(&self) -> io::Result<Vec<Piece>> {
        let mut pieces = vec![Piece { stream: 0, from: 0, to: 0, length: self.streams[0].entry.decompressed_size }];
        for (number, stream) in self.streams.iter().enumerate().skip(1) {
            pieces = apply(&pieces, &mut inflate(&self.file, &stream.entry)?, number)?;
        }
        Ok(pieces)
    }

    fn fill_window(&mut self) -> io::Result<()> {
        if self.pieces.is_none() {
            self.pieces = Some(self.work_out_pieces()?);
        }
        let length = (self.size / 16).clamp(WINDOW.start, WINDOW.end).min(self.size - self.done);
        let all = self.pieces.as_deref().unwrap_or_default();
        let mut pieces: Vec<Piece> = slice(all, self.done..self.done + length, 0).collect();
        pieces.sort_unstable();
        self.done += length;
        self.window.set_position(0);
        let window = self.window.get_mut();
        window.resize(length as usize, 0);

        // The piece that reaches furthest into its stream. What a later one shares with it is in the window already.
        let mut furthest: Option<Piece> = None;
        for piece in pieces {
            let mut shared = 0;
            if let Some(last) = furthest
                && last.stream == piece.stream
                && piece.from < last.from + last.length
            {
                shared = piece.length.min(last.from + last.length - piece.from);
                let start = (last.to + (piece.from - last.from)) as usize;
                window.copy_within(start..start + shared as usize, piece.to as usize);
            }
            if shared < piece.length {
                let rest = &mut window[(piece.to + shared) as usize..(piece.to + piece.length) as usize];
                self.streams[piece.stream].read_at(&self.file, rest, piece.from + shared)?;
                furthest = Some(piece);
            }
        }
        Ok(())
    }
}

impl Read for Rebuilt {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.window.position() == self.window.get_ref().len() as u64 && self.done < self.size {
            self.fill_window()?;
        }
        self.window.read(out)
    }
}
