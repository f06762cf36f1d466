//! zlib, with its state used again: setting one up costs more than a small object does.

use std::{
    cell::{Cell, RefCell},
    io::{self, BufRead, Read, Write},
    time::Instant,
};

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use rayon::prelude::*;

/// Nearly the speed of level 1, and a quarter smaller on source code.
pub const LEVEL: Compression = Compression::new(2);

/// How a stream begins.
const HEADER: &[u8] = b"\x78\x01";

/// The most bytes in a block that is not compressed.
const LONGEST_PLAIN: usize = u16::MAX as usize;

thread_local! {
    static DEFLATER: RefCell<Compress> = RefCell::new(Compress::new(LEVEL, true));
    static HASTY_DEFLATER: RefCell<Compress> = RefCell::new(Compress::new(Compression::fast(), true));
    static BLOCK_DEFLATER: RefCell<Compress> = RefCell::new(Compress::new(LEVEL, false));
    static SPARE_INFLATER: Cell<Option<Decompress>> = const { Cell::new(None) };
}

/// Compresses bytes at [`LEVEL`].
pub fn deflate(bytes: &[u8]) -> io::Result<Vec<u8>> {
    DEFLATER.with_borrow_mut(|deflater| deflate_with(deflater, bytes))
}

/// Compresses bytes as quickly as possible.
pub fn deflate_hastily(bytes: &[u8]) -> io::Result<Vec<u8>> {
    HASTY_DEFLATER.with_borrow_mut(|deflater| deflate_with(deflater, bytes))
}

/// Appends bytes as a stream that is not compressed. This needs no deflater.
pub fn wrap(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend(HEADER);
    let (earlier, last) = bytes.split_at(bytes.len().saturating_sub(LONGEST_PLAIN));
    for part in earlier.chunks(LONGEST_PLAIN) {
        push_plain(part, Block::Inner, out);
    }
    push_plain(last, Block::Last, out);
    out.extend(zlib_rs::adler32::adler32(1, bytes).to_be_bytes());
}

/// The first byte of a block that is not compressed.
enum Block {
    Inner = 0,
    Last = 1,
}

/// Appends up to [`LONGEST_PLAIN`] bytes as a block that is not compressed.
fn push_plain(bytes: &[u8], block: Block, out: &mut Vec<u8>) {
    let size = bytes.len() as u16;
    out.push(block as u8);
    out.extend(size.to_le_bytes());
    out.extend((!size).to_le_bytes());
    out.extend_from_slice(bytes);
}

fn deflate_with(deflater: &mut Compress, bytes: &[u8]) -> io::Result<Vec<u8>> {
    deflater.reset();
    let mut out = Vec::new();
    loop {
        out.reserve(bytes.len() / 2 + 128);
        let rest = &bytes[deflater.total_in() as usize..];
        if deflater.compress_vec(rest, &mut out, FlushCompress::Finish)? == Status::StreamEnd {
            return Ok(out);
        }
    }
}

/// Compresses a long stream on all cores, as blocks that do not refer to each other.
pub struct Deflating<W> {
    out: W,
    pending: Vec<u8>,
    checksum: u32,
    /// From then on, nothing is compressed.
    hurry: Option<Instant>,
}

impl<W: Write> Deflating<W> {
    const BLOCK: usize = 256 << 10;
    const BLOCKS_AT_ONCE: usize = 16;

    pub fn new(mut out: W, hurry: Option<Instant>) -> io::Result<Deflating<W>> {
        out.write_all(HEADER)?;
        Ok(Deflating { out, pending: Vec::new(), checksum: 1, hurry })
    }

    /// Ends the stream.
    pub fn finish(mut self) -> io::Result<()> {
        const EMPTY_LAST_BLOCK: &[u8] = b"\x01\0\0\xff\xff";
        self.flush()?;
        self.out.write_all(&[EMPTY_LAST_BLOCK, &self.checksum.to_be_bytes()].concat())
    }
}

impl<W: Write> Write for Deflating<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= Self::BLOCK * Self::BLOCKS_AT_ONCE {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let is_late = self.hurry.is_some_and(|hurry| Instant::now() >= hurry);
        let blocks = self.pending.par_chunks(Self::BLOCK).map(|block| {
            if is_late || !shrinks(&block[..block.len().min(8 << 10)])? {
                Ok(plain_block(block))
            } else {
                deflate_block(block)
            }
        });
        for block in blocks.collect::<io::Result<Vec<_>>>()? {
            self.out.write_all(&block)?;
        }
        self.checksum = zlib_rs::adler32::adler32(self.checksum, &self.pending);
        self.pending.clear();
        Ok(())
    }
}

/// Room for all that some bytes can become, so that one call finishes their block.
fn room_for(bytes: &[u8]) -> Vec<u8> {
    Vec::with_capacity(bytes.len() + bytes.len() / 4 + 1024)
}

/// A compressed part of a stream. It ends on a whole byte, and is not the last.
fn deflate_block(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut out = room_for(bytes);
    BLOCK_DEFLATER.with_borrow_mut(|deflater| {
        deflater.reset();
        deflater.compress_vec(bytes, &mut out, FlushCompress::Sync)?;
        let is_whole = deflater.total_in() == bytes.len() as u64 && out.len() < out.capacity();
        if is_whole { Ok(out) } else { Err(io::Error::other("a block has grown as it was compressed")) }
    })
}

/// Like [`deflate_block`], with the bytes left as they are.
fn plain_block(bytes: &[u8]) -> Vec<u8> {
    let mut out = room_for(bytes);
    for part in bytes.chunks(LONGEST_PLAIN) {
        push_plain(part, Block::Inner, &mut out);
    }
    out
}

/// Whether a sample is worth compressing. Media, archives and git's packs do not shrink, and trying takes ten times as
/// long as copying.
pub fn shrinks(sample: &[u8]) -> io::Result<bool> {
    Ok(deflate(sample)?.len() < sample.len() / 10 * 9)
}

/// The content of the compressed stream that starts where `source` is.
pub struct Inflated<R> {
    source: R,
    inflater: Option<Decompress>,
}

impl<R: BufRead> Inflated<R> {
    pub fn new(source: R) -> Inflated<R> {
        let mut inflater = SPARE_INFLATER.take();
        if let Some(inflater) = &mut inflater {
            inflater.reset(true);
        }
        Inflated { source, inflater }
    }
}

impl<R: BufRead> Read for Inflated<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let inflater = self.inflater.get_or_insert_with(|| Decompress::new(true));
        loop {
            let taken_before = inflater.total_in();
            let given_before = inflater.total_out();
            let status = inflater.decompress(self.source.fill_buf()?, out, FlushDecompress::None)?;
            let taken = (inflater.total_in() - taken_before) as usize;
            let given = (inflater.total_out() - given_before) as usize;
            self.source.consume(taken);
            if given > 0 || out.is_empty() || status == Status::StreamEnd {
                return Ok(given);
            } else if taken == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }
}

impl<R> Drop for Inflated<R> {
    fn drop(&mut self) {
        SPARE_INFLATER.set(self.inflater.take());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_bytes_of_any_length_are_a_stream() {
        for length in [0, 1, LONGEST_PLAIN, LONGEST_PLAIN + 1, 2 * LONGEST_PLAIN, 3 * LONGEST_PLAIN + 7] {
            let bytes: Vec<u8> = (0..length).map(|at| (at % 251) as u8).collect();
            let mut plain = Vec::new();
            wrap(&bytes, &mut plain);
            let mut inflated = Vec::new();
            Inflated::new(&plain[..]).read_to_end(&mut inflated).unwrap();
            assert!(inflated == bytes, "{length}");
        }
    }

    #[test]
    fn a_broken_stream_does_not_spoil_the_next() {
        let text = (0..10_000).map(|number| number.to_string()).collect::<String>();
        let inflate = |bytes: &[u8]| io::read_to_string(Inflated::new(io::BufReader::with_capacity(100, bytes))).ok();
        let mut plain = Vec::new();
        wrap(text.as_bytes(), &mut plain);
        for whole in [deflate(text.as_bytes()).unwrap(), deflate_hastily(text.as_bytes()).unwrap(), plain] {
            assert_eq!(inflate(&whole[..whole.len() / 2]), None);
            assert_eq!(inflate(&whole[1..]), None);
            assert_eq!(inflate(&[&whole[..], b"the next object"].concat()).as_ref(), Some(&text));
        }
    }
}
