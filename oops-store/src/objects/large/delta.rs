//! Git's delta format, as a stream: the sizes of the base and the result, then instructions to copy or to insert.

use std::io::{self, Read, Write};

use super::sketch::{Chunk, Sketch};
use crate::Id;

/// The most bytes that one instruction inserts, and copies.
const LONGEST_INSERT: u64 = 0x7f;
const LONGEST_COPY: u64 = 0xff_ffff;

/// A copy with all four bytes of its offset and all three of its length.
const COPY: u8 = 0xff;
const COPY_SIZE: u64 = 8;

/// A stretch of the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    /// Where the base has it, unless it is new.
    pub from: Option<u64>,
    pub length: u64,
}

/// What a new version shares with its base.
#[derive(Debug)]
pub struct Delta {
    pub base: Id,
    /// The two sizes, encoded.
    head: Vec<u8>,
    runs: Vec<Run>,
}

impl Delta {
    pub fn between(base: &Sketch, new: &Sketch) -> Delta {
        let mut known: Vec<(Chunk, u64)> = Vec::with_capacity(base.chunks.len());
        let mut offset = 0;
        for chunk in &base.chunks {
            known.push((*chunk, offset));
            offset += u64::from(chunk.length);
        }
        known.sort_unstable();

        let mut runs: Vec<Run> = Vec::new();
        let mut last_end = 0;
        for chunk in &new.chunks {
            // Of equal chunks the next one is best: whoever reads the delta can then read the base straight through.
            let next = known.partition_point(|entry| *entry < (*chunk, last_end));
            let mut candidates = [Some(next), next.checked_sub(1)].into_iter().filter_map(|at| known.get(at?));
            let from = candidates.find(|(other, _)| other == chunk).map(|(_, offset)| *offset);
            let length = u64::from(chunk.length);
            match runs.last_mut() {
                Some(run) if run.from.map(|start| start + run.length) == from => run.length += length,
                _ => runs.push(Run { from, length }),
            }
            if let Some(from) = from {
                last_end = from + length;
            }
        }
        Delta { base: base.id, head: [encode_size(base.size()), encode_size(new.size())].concat(), runs }
    }

    /// How many bytes the base lacks.
    pub fn new_bytes(&self) -> u64 {
        self.runs.iter().filter(|run| run.from.is_none()).map(|run| run.length).sum()
    }

    /// How many bytes [`Delta::write`] writes.
    pub fn size(&self) -> u64 {
        let size = |run: &Run| match run.from {
            Some(_) => run.length.div_ceil(LONGEST_COPY) * COPY_SIZE,
            None => run.length.div_ceil(LONGEST_INSERT) + run.length,
        };
        self.head.len() as u64 + self.runs.iter().map(size).sum::<u64>()
    }

    /// Writes it out. All of the `new` version is read, so that a reader which checks it sees all.
    pub fn write(&self, new: &mut dyn Read, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.head)?;
        for run in &self.runs {
            let step = if run.from.is_some() { LONGEST_COPY } else { LONGEST_INSERT };
            for done in (0..run.length).step_by(step as usize) {
                let length = step.min(run.length - done);
                if let Some(from) = run.from {
                    out.write_all(&[&[COPY], &(from + done).to_le_bytes()[..4], &length.to_le_bytes()[..3]].concat())?;
                    skip(new, length)?;
                } else {
                    let mut insert = [length as u8; 1 + LONGEST_INSERT as usize];
                    new.read_exact(&mut insert[1..=length as usize])?;
                    out.write_all(&insert[..=length as usize])?;
                }
            }
        }
        Ok(())
    }
}

/// Reads past some bytes, which must be there.
pub fn skip(reader: &mut dyn Read, length: u64) -> io::Result<()> {
    let mut sink = io::BufWriter::with_capacity(length.min(64 << 10) as usize, io::sink());
    if io::copy(&mut reader.take(length), &mut sink)? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}

fn encode_size(mut size: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while size >= 0x80 {
        bytes.push(size as u8 | 0x80);
        size >>= 7;
    }
    bytes.push(size as u8);
    bytes
}

fn read_byte(delta: &mut dyn Read) -> io::Result<u8> {
    let mut byte = [0];
    delta.read_exact(&mut byte).map(|()| byte[0])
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
        if code & 1 << bit != 0 {
            *field = read_byte(delta)?;
        }
    }
    let fields = u64::from_le_bytes(fields);
    let length = if fields >> 32 == 0 { 0x10000 } else { fields >> 32 };
    Ok(Some(Run { from: Some(fields & 0xffff_ffff), length }))
}
