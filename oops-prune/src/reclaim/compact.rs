//! Gathering small live objects into packs, with versions of one path as deltas.

use std::path::PathBuf;

use oops_common::Result;
use oops_store::objects::{Objects, PackWriter, Packed};
use rayon::prelude::*;

use super::delta::Base;
use crate::mark::Found;

/// So many versions are one piece of work, which bounds its memory.
const RUN: usize = 64;

/// Each version is a delta against a whole one, never against another delta, so reading takes two
/// steps at most. When the deltas have cost as much as a whole version, a new one starts.
fn pack_run(objects: &Objects, run: &[Found]) -> Result<Vec<Packed>> {
    let mut packed = Vec::new();
    let mut rest = run.iter().map(|found| found.id).peekable();
    while let Some(first) = rest.next() {
        let (kind, bytes) = objects.read_any(first)?;
        let whole = Packed::whole(first, kind, &bytes)?;
        let mut room = whole.stored_size();
        packed.push(whole);
        if rest.peek().is_none() {
            break;
        }
        let base = Base::new(&bytes);
        while let Some(&id) = rest.peek() {
            let (its_kind, version) = objects.read_any(id)?;
            let delta = Packed::delta(id, first, &base.delta(&version))?;
            if its_kind != kind || delta.stored_size() > room {
                break;
            }
            room -= delta.stored_size();
            packed.push(delta);
            rest.next();
        }
    }
    Ok(packed)
}

/// Writes objects into new packs, and gives the paths of those.
pub fn write_packs(objects: &Objects, mut wanted: Vec<Found>) -> Result<Vec<PathBuf>> {
    wanted.sort_by_key(|found| found.path_hash);
    let by_path = wanted.chunk_by(|a, b| a.path_hash == b.path_hash);
    let runs: Vec<&[Found]> = by_path.flat_map(|versions| versions.chunks(RUN)).collect();
    let mut paths = Vec::new();
    let mut unfinished = None;
    for some in runs.chunks(32) {
        for run in some.par_iter().map(|run| pack_run(objects, run)).collect::<Result<Vec<_>>>()? {
            let mut pack = match unfinished.take() {
                Some(pack) => pack,
                None => PackWriter::new(objects)?,
            };
            for object in &run {
                pack.add(object)?;
            }
            if pack.is_full() {
                paths.push(pack.publish(objects)?);
            } else {
                unfinished = Some(pack);
            }
        }
    }
    if let Some(pack) = unfinished {
        paths.push(pack.publish(objects)?);
    }
    Ok(paths)
}
