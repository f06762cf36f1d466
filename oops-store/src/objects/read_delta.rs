//! Reading git's delta format as a stream: the sizes of the base and the result, then instructions to copy or to
//! insert.

use std::io::{self, Read};

/// A stretch of the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    /// Where the base has it, unless it is new.
    pub from: Option<u64>,
    pub length: u64,
}

/// Reads past some bytes, which must be there.
pub fn skip(reader: &mut dyn Read, length: u64) -> io::Result<()> {
    let mut sink = io::BufWriter::with_capacity(length.min(64 << 10) as usize, io::sink());
    if io::copy(&mut reader.take(length), &mut sink)? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}

fn read_byte(delta: &mut dyn Read) -> io::Result<u8> {
    let mut byte = [0];
    delta.read_exact(&mut byte)?;
    Ok(byte[0])
}

fn read_size(delta: &mut dyn Read) -> io::Result<u64> {
    let mut size = 0;
    for shift in (0..64).step_by(7) {
        let byte = read_byte(delta)?;
        size |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(size);
        }
    }
    Err(io::Error::other("a delta's size has no end"))
}

/// Reads the start of a delta, and gives the size of its result.
pub fn read_head(delta: &mut dyn Read) -> io::Result<u64> {
    read_size(delta)?;
    read_size(delta)
}

/// Reads an instruction. The bytes of an insertion follow it.
pub fn read_run(delta: &mut dyn Read) -> io::Result<Option<Run>> {
    let mut code = [0];
    if delta.read(&mut code)? == 0 {
        return Ok(None);
    }
    let [code] = code;
    if code < 0x80 {
        return Ok(Some(Run { from: None, length: code.into() }));
    }
    // Each of its seven low bits says that one byte of the offset or the length is there.
    let mut fields = [0; 8];
    for (bit, field) in fields[..7].iter_mut().enumerate() {
        if code & (1 << bit) != 0 {
            *field = read_byte(delta)?;
        }
    }
    let fields = u64::from_le_bytes(fields);
    // Git writes a length of 64 KiB as zero.
    let length = if fields >> 32 == 0 { 0x10000 } else { fields >> 32 };
    Ok(Some(Run { from: Some(fields & 0xffff_ffff), length }))
}
