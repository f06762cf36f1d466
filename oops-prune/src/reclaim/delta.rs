//! Git's delta format, which gix reads and cannot write.

use foldhash::HashMap;

/// Runs shorter than this are not looked for.
const BLOCK: usize = 16;

/// An object that others are stored as deltas against.
pub struct Base<'a> {
    bytes: &'a [u8],
    /// Where each of its blocks first occurs.
    blocks: HashMap<&'a [u8], usize>,
}

/// Writes a size, seven bits to a byte, the lowest first.
fn varint(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Writes instructions that add these very bytes.
fn insert(out: &mut Vec<u8>, bytes: &[u8]) {
    for chunk in bytes.chunks(0x7f) {
        out.push(chunk.len() as u8);
        out.extend(chunk);
    }
}

/// Writes instructions that copy a part of the base.
fn copy(out: &mut Vec<u8>, start: usize, length: usize) {
    for offset in (start..start + length).step_by(0xffff) {
        // A copy, with four bytes of offset and two of length.
        out.push(0x80 | 0x0f | 0x30);
        out.extend((offset as u32).to_le_bytes());
        out.extend(((start + length - offset).min(0xffff) as u16).to_le_bytes());
    }
}

impl<'a> Base<'a> {
    pub fn new(bytes: &'a [u8]) -> Base<'a> {
        Base {
            bytes,
            blocks: bytes.chunks_exact(BLOCK).enumerate().rev().map(|(n, block)| (block, n * BLOCK)).collect(),
        }
    }

    /// Instructions that build `target` from this.
    pub fn delta(&self, target: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        varint(&mut out, self.bytes.len());
        varint(&mut out, target.len());
        // The instructions so far build `target[..done]`. A match is looked for at `at`, and then extended both ways.
        let mut done = 0;
        let mut at = 0;
        while let Some(block) = target.get(at..at + BLOCK) {
            let Some(&found) = self.blocks.get(block) else {
                at += 1;
                continue;
            };
            let back =
                self.bytes[..found].iter().rev().zip(target[done..at].iter().rev()).take_while(|(a, b)| a == b).count();
            let ahead = self.bytes[found..].iter().zip(&target[at..]).take_while(|(a, b)| a == b).count();
            insert(&mut out, &target[done..at - back]);
            copy(&mut out, found - back, back + ahead);
            at += ahead;
            done = at;
        }
        insert(&mut out, &target[done..]);
        out
    }
}

#[cfg(test)]
mod tests {
    use oops_store::{
        Store,
        objects::{self, Kind, PackWriter, Packed},
    };

    use super::*;

    #[test]
    fn deltas_are_small_and_gix_reads_them() {
        let base: String = (0..30_000).map(|n| format!("line {n}\n")).collect();
        let targets = [
            base.replace("line 77\n", "other\n"),
            format!("first\n{base}last"),
            base[1000..].to_owned() + &base[..999],
            "x".into(),
        ];
        let scratch = tempfile::tempdir().unwrap();
        let objects = Store::create(scratch.path(), "/app".as_ref()).unwrap().objects();
        let id = |text: &str| objects::hash(Kind::Blob, text.as_bytes()).unwrap();
        let mut pack = PackWriter::new(&objects).unwrap();
        pack.add(&Packed::whole(id(&base), Kind::Blob, base.as_bytes()).unwrap()).unwrap();
        for target in &targets {
            let delta = Base::new(base.as_bytes()).delta(target.as_bytes());
            assert!(delta.len() < 100, "{}", delta.len());
            pack.add(&Packed::delta(id(target), id(&base), &delta).unwrap()).unwrap();
        }
        pack.publish(&objects).unwrap();
        assert!(targets.iter().all(|target| objects.read(id(target)).unwrap() == target.as_bytes()));
    }
}
