//! Gathering small live objects into packs, with versions of one path as deltas.

use std::path::PathBuf;

use oops_common::Result;
use oops_store::{
    Id,
    objects::{Objects, PackWriter, Packed},
};
use rayon::prelude::*;

use crate::delta::Base;

/// So many versions are one piece of work, which bounds its memory.
const RUN: usize = 64;

/// Each version is a delta against a whole one, never against another delta, so reading takes two
/// steps at most. When the deltas have cost as much as a whole version, a new one starts.
fn pack_run(objects: &Objects, run: &[(Id, u64)]) -> Result<Vec<Packed>> {
    let (mut packed, mut rest) = (Vec::new(), run.iter().map(|(id, _)| *id).peekable());
    while let Some(first) = rest.next() {
        let (kind, bytes) = objects.read_any(first)?;
        let whole = Packed::whole(first, kind, &bytes)?;
        let (mut room, base) = (whole.stored_size(), rest.peek().map(|_| Base::new(&bytes)));
        packed.push(whole);
        while let Some((base, id)) = base.as_ref().zip(rest.peek().copied()) {
            let (its_kind, version) = objects.read_any(id)?;
            let delta = Packed::delta(id, first, &base.delta(&version))?;
            let Some(left) = room.checked_sub(delta.stored_size()).filter(|_| its_kind == kind) else { break };
            room = left;
            packed.push(delta);
            rest.next();
        }
    }
    Ok(packed)
}

/// Writes objects, each given with the hash of its path, into new packs, and gives their paths.
pub fn write_packs(objects: &Objects, mut wanted: Vec<(Id, u64)>) -> Result<Vec<PathBuf>> {
    wanted.sort_by_key(|(_, path)| *path);
    let runs: Vec<_> = wanted.chunk_by(|a, b| a.1 == b.1).flat_map(|versions| versions.chunks(RUN)).collect();
    let (mut paths, mut open) = (Vec::new(), None);
    for runs in runs.chunks(32) {
        for run in runs.par_iter().map(|run| pack_run(objects, run)).collect::<Result<Vec<_>>>()? {
            let mut pack = open.take().map_or_else(|| PackWriter::new(objects), Ok)?;
            run.iter().try_for_each(|object| pack.add(object))?;
            if pack.is_full() { paths.push(pack.publish(objects)?) } else { open = Some(pack) }
        }
    }
    paths.extend(open.map(|pack| pack.publish(objects)).transpose()?);
    Ok(paths)
}
