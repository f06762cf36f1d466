//! zlib, with its state used again: setting one up costs more than a small object does.

use std::{
    cell::{Cell, RefCell},
    io::{self, BufRead, Read},
};

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};

/// Nearly the speed of level 1, and a quarter smaller on source code.
pub const LEVEL: Compression = Compression::new(2);

thread_local! {
    static DEFLATER: RefCell<Compress> = RefCell::new(Compress::new(LEVEL, true));
    static HASTY_DEFLATER: RefCell<Compress> = RefCell::new(Compress::new(Compression::fast(), true));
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

/// Bytes as a stream of one block that is not compressed, if they fit in one. This needs no deflater.
pub fn wrap(bytes: &[u8]) -> Option<Vec<u8>> {
    const HEADER_AND_LAST_BLOCK: &[u8] = b"\x78\x01\x01";
    let (size, checksum) = (u16::try_from(bytes.len()).ok()?, zlib_rs::adler32::adler32(1, bytes));
    Some([HEADER_AND_LAST_BLOCK, &size.to_le_bytes(), &(!size).to_le_bytes(), bytes, &checksum.to_be_bytes()].concat())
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

/// The content of the compressed stream that starts where `source` is.
pub struct Inflated<R> {
    source: R,
    inflater: Option<Decompress>,
}

impl<R: BufRead> Inflated<R> {
    pub fn new(source: R) -> Inflated<R> {
        let mut inflater = SPARE_INFLATER.take();
        inflater.iter_mut().for_each(|inflater| inflater.reset(true));
        Inflated { source, inflater }
    }
}

impl<R: BufRead> Read for Inflated<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let inflater = self.inflater.get_or_insert_with(|| Decompress::new(true));
        loop {
            let (taken, given) = (inflater.total_in(), inflater.total_out());
            let status = inflater.decompress(self.source.fill_buf()?, out, FlushDecompress::None)?;
            let (taken, given) = ((inflater.total_in() - taken) as usize, (inflater.total_out() - given) as usize);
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
    fn a_broken_stream_does_not_spoil_the_next() {
        let text = (0..10_000).map(|number| number.to_string()).collect::<String>();
        let inflate = |bytes: &[u8]| io::read_to_string(Inflated::new(io::BufReader::with_capacity(100, bytes))).ok();
        for whole in [deflate(text.as_bytes()).ok(), deflate_hastily(text.as_bytes()).ok(), wrap(text.as_bytes())] {
            let whole = whole.unwrap();
            assert_eq!(inflate(&whole[..whole.len() / 2]), None);
            assert_eq!(inflate(&whole[1..]), None);
            assert_eq!(inflate(&[&whole[..], b"the next object"].concat()).as_ref(), Some(&text));
        }
    }
}
