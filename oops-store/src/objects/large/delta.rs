//! Making a git delta from the sketches of two versions, without reading the older one.

use std::io::{self, Read, Write};

use super::sketch::{Chunk, Sketch};
use crate::{
    Id,
    objects::read_delta::{Run, skip},
};

/// The most bytes that one instruction inserts, and copies.
const LONGEST_INSERT: u64 = 0x7f;
const LONGEST_COPY: u64 = 0xff_ffff;

/// A copy with all four bytes of its offset and all three of its length.
const COPY: u8 = 0xff;
const COPY_SIZE: u64 = 8;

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
        // Each chunk of the base, with its offset.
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

fn encode_size(mut size: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while size >= 0x80 {
        bytes.push(size as u8 | 0x80);
        size >>= 7;
    }
    bytes.push(size as u8);
    bytes
}
