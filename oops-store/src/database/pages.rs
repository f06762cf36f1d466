//! What an SQLite database holds, page by page, once its write-ahead log is taken into account. A checkpoint copies
//! pages from the log into the file as they are, so it changes none of this.
//!
//! The formats are those of <https://www.sqlite.org/fileformat2.html>.

use std::{
    cell::RefCell,
    collections::HashMap,
    io::{self, BufReader, Read},
};

use oops_common::Result;
use twox_hash::XxHash3_128;

use super::names::has_header;
use crate::{Id, objects::Objects};

/// The first word of a log. Its lowest bit is set if checksums read words with the high byte first.
const MAGIC: u32 = 0x377f_0682;

/// A database's file and its log.
type Files = (Id, Option<Id>);

/// The hashes of what databases hold. Each takes a reading of all its pages, so they are remembered.
#[derive(Debug, Default)]
pub struct Digests(RefCell<HashMap<Files, Option<u128>>>);

impl Digests {
    /// The hash of what a database holds with its log replayed. A file that is not SQLite's has none.
    pub fn of(&self, objects: &Objects, database: Id, wal: Option<Id>) -> Result<Option<u128>> {
        if let Some(known) = self.0.borrow().get(&(database, wal)) {
            return Ok(*known);
        }
        let join = |pages: Vec<u128>| pages.into_iter().flat_map(u128::to_le_bytes).collect::<Vec<_>>();
        let digest = hashes(objects, database, wal)?.map(|pages| XxHash3_128::oneshot(&join(pages)));
        self.0.borrow_mut().insert((database, wal), digest);
        Ok(digest)
    }
}

/// The hash of each page.
fn hashes(objects: &Objects, database: Id, wal: Option<Id>) -> Result<Option<Vec<u128>>> {
    let mut file = BufReader::new(objects.reader(database)?);
    let mut header = [0; 18];
    if !fill(&mut file, &mut header)? || !has_header(&header) {
        return Ok(None);
    }
    let page_size = match u16::from_be_bytes([header[16], header[17]]) {
        1 => 1 << 16,
        size @ 512.. => usize::from(size),
        _ => return Ok(None),
    };
    let mut file = header.chain(file);
    let mut page = vec![0; page_size];
    let mut pages = Vec::new();
    while fill(&mut file, &mut page)? {
        pages.push(XxHash3_128::oneshot(&page));
    }
    if let Some(wal) = wal {
        replay(&mut BufReader::new(objects.reader(wal)?), page_size, &mut pages)?;
    }
    Ok(Some(pages))
}

/// Tells whether there was enough left to fill a buffer.
fn fill(reader: &mut dyn Read, buffer: &mut [u8]) -> io::Result<bool> {
    match reader.read_exact(buffer) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        result => result.map(|()| true),
    }
}

fn word(bytes: &[u8], number: usize) -> u32 {
    u32::from_be_bytes(bytes.as_chunks().0[number])
}

/// The running checksum of a log.
struct Checksum {
    sums: [u32; 2],
    read_word: fn([u8; 4]) -> u32,
}

impl Checksum {
    fn add(&mut self, bytes: &[u8]) {
        for [first, second] in bytes.as_chunks::<4>().0.as_chunks().0 {
            self.sums[0] = self.sums[0].wrapping_add((self.read_word)(*first)).wrapping_add(self.sums[1]);
            self.sums[1] = self.sums[1].wrapping_add((self.read_word)(*second)).wrapping_add(self.sums[0]);
        }
    }
}

/// Applies the transactions of a log that were committed. The log ends at the first frame that does not belong to it.
fn replay(wal: &mut dyn Read, page_size: usize, pages: &mut Vec<u128>) -> io::Result<()> {
    let mut header = [0; 32];
    if !fill(wal, &mut header)? || word(&header, 0) & !1 != MAGIC || word(&header, 2) as usize != page_size {
        return Ok(());
    }
    let read_word = if word(&header, 0) == MAGIC { u32::from_le_bytes } else { u32::from_be_bytes };
    let mut checksum = Checksum { sums: [0; 2], read_word };
    checksum.add(&header[..24]);

    let mut frame = vec![0; 24 + page_size];
    let mut uncommitted = Vec::new();
    while fill(wal, &mut frame)? {
        checksum.add(&frame[..8]);
        checksum.add(&frame[24..]);
        let page_number = word(&frame, 0);
        let has_same_salt = frame[8..16] == header[16..24];
        if !has_same_salt || checksum.sums != [word(&frame, 4), word(&frame, 5)] || page_number == 0 {
            break;
        }
        uncommitted.push((page_number as usize - 1, XxHash3_128::oneshot(&frame[24..])));
        // The frame that commits says how many pages the database has afterwards.
        let count = word(&frame, 1) as usize;
        // A count far beyond the pages that exist is not believed: it would only use up memory.
        if count > pages.len() + uncommitted.len() + (1 << 20) {
            break;
        } else if count > 0 {
            // A page that was added and freed at once is in no frame.
            pages.resize(count, XxHash3_128::oneshot(&vec![0; page_size]));
            for (number, hash) in uncommitted.drain(..).filter(|(number, _)| *number < count) {
                pages[number] = hash;
            }
        }
    }
    Ok(())
}
