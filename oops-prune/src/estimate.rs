//! What a project would take on disk after a plan, and what more it could give up. Dry runs and the cap ask this.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use oops_common::{Result, name::Name};
use oops_store::{Id, objects::LARGE, state::Reader, timeline::Timeline, usage};

use crate::{
    cap::{Offer, Share, SpareSnapshot, SpareVersion},
    large::{self, Appraisal, Finder, LargeFiles, Worth},
    mark::{Found, Inventory, Marker},
    plan::PrunePlan,
    retain,
};

/// The bytes that a snapshot's lines take in the log and among the refs.
const LINES: u64 = 400;

pub struct Estimate {
    pub offer: Offer,
    /// The large files that the plan leaves in each snapshot.
    pub files: Vec<LargeFiles>,
    /// The paths of those versions on offer that are the last copies of their files.
    pub last_copies: HashMap<Id, Name>,
}

/// What the removal of objects would free.
struct Costs {
    sizes: HashMap<Id, u64>,
    /// The versions of large files in any snapshot. They can go by themselves, so no snapshot's cost includes them.
    large: HashSet<Id>,
}

impl Costs {
    fn of(&self, id: &Id) -> u64 {
        self.sizes.get(id).copied().unwrap_or(0)
    }

    fn of_the_small(&self, objects: &[Found]) -> u64 {
        objects.iter().filter(|found| !self.large.contains(&found.id)).map(|found| self.of(&found.id)).sum()
    }
}

impl Estimate {
    pub fn of(plan: &PrunePlan) -> Result<Estimate> {
        let timeline = Timeline::outline(&plan.log.entries);
        let inventory = Inventory::take(&plan.objects)?;
        let sizes = inventory.sizes();
        let needed = retain::needed(&timeline, &plan.kept);

        let mut files = large_files(plan, &inventory)?;
        let large = files.iter().flat_map(|files| files.iter().map(|file| file.id)).collect();
        let costs = Costs { sizes, large };
        for (files, stripped) in files.iter_mut().zip(&plan.stripped) {
            if !stripped.is_empty() {
                *files = Rc::new(files.iter().filter(|file| !stripped.contains(file)).cloned().collect());
            }
        }
        let mut appraisals = large::appraise(&timeline, &files, &needed);

        let mut marker = Marker::new(&plan.objects);
        marker.add_cache(&plan.store)?;
        let present: HashSet<Id> = costs.large.iter().filter(|id| marker.is_live(id)).copied().collect();
        let snapshots = mark_snapshots(plan, &timeline, &needed, &costs, &mut marker)?;

        let staying = costs.large.iter().filter(|id| appraisals.contains_key(id) || present.contains(id));
        let live = costs.of_the_small(&marker.found) + staying.map(|id| costs.of(id)).sum::<u64>();
        let dead = costs.sizes.values().sum::<u64>().saturating_sub(live);

        // A version that the project has now is not on offer: it would only be saved again.
        appraisals.retain(|id, appraisal| appraisal.worth != Worth::Protected && !present.contains(id));
        let versions = spare_versions(&appraisals, &costs, &inventory);
        let mut last_copies = HashMap::default();
        for version in versions.iter().filter(|version| version.worth == Worth::Last) {
            let in_snapshot = &files[appraisals[&version.id].last_seen];
            if let Some(file) = in_snapshot.iter().find(|file| file.id == version.id) {
                last_copies.insert(file.id, file.path.clone());
            }
        }

        let size = usage::disk_use(&plan.store.dir).saturating_sub(dead);
        Ok(Estimate { offer: Offer { size, versions, snapshots }, files, last_copies })
    }

    /// Whether a share takes no snapshot, and no last copy of a file.
    pub fn is_harmless(&self, share: &Share) -> bool {
        share.snapshots.is_empty() && share.versions.iter().all(|id| !self.last_copies.contains_key(id))
    }

    /// Takes the snapshots and the last copies out of a share.
    pub fn make_harmless(&self, share: &mut Share) {
        share.snapshots.clear();
        share.versions.retain(|id| !self.last_copies.contains_key(id));
    }
}

/// The large files that each snapshot has before the plan is carried out.
fn large_files(plan: &PrunePlan, inventory: &Inventory) -> Result<Vec<LargeFiles>> {
    let large_objects = inventory.large();
    if large_objects.is_empty() {
        return Ok(vec![LargeFiles::default(); plan.log.entries.len()]);
    }
    Finder::of_all(&Reader::new(&plan.objects), &large_objects).in_each(&plan.log.entries)
}

/// Marks the objects of the snapshots that are `needed`, and gives those snapshots that could go too, the oldest first.
fn mark_snapshots(
    plan: &PrunePlan,
    timeline: &Timeline,
    needed: &[bool],
    costs: &Costs,
    marker: &mut Marker,
) -> Result<Vec<SpareSnapshot>> {
    let entries = timeline.entries;
    let protected: Vec<bool> =
        retain::protected(timeline).iter().zip(&plan.kept).map(|(protected, kept)| *protected && *kept).collect();
    let must_stay = retain::needed(timeline, &protected);
    marker.add((0..entries.len()).filter(|at| must_stay[*at]).map(|at| &entries[at]))?;

    // The newest come first, so that each snapshot is charged with the objects that no later one has.
    let mut spare = Vec::new();
    for at in (0..entries.len()).rev().filter(|at| needed[*at] && !must_stay[*at]) {
        let known = marker.found.len();
        marker.add([&entries[at]])?;
        spare.push(SpareSnapshot { at, cost: costs.of_the_small(&marker.found[known..]) + LINES });
    }
    spare.reverse();
    Ok(spare)
}

/// Those of some versions whose removal would free a good deal, the oldest first.
fn spare_versions(appraisals: &HashMap<Id, Appraisal>, costs: &Costs, inventory: &Inventory) -> Vec<SpareVersion> {
    let mut spare = Vec::new();
    for (id, appraisal) in appraisals {
        spare.push(SpareVersion { id: *id, worth: appraisal.worth, cost: costs.of(id) });
    }
    spare.sort_by_key(|version| (appraisals[&version.id].last_seen, version.id));

    // Versions that differ by a few lines take little room in their series, and are not worth losing.
    let series_of = inventory.series_by_version();
    let mut gain_by_series: HashMap<usize, u64> = HashMap::default();
    for version in &spare {
        if let Some(series) = series_of.get(&version.id) {
            *gain_by_series.entry(*series).or_default() += version.cost;
        }
    }
    spare.retain(|version| series_of.get(&version.id).is_none_or(|series| gain_by_series[series] >= LARGE / 2));
    spare
}
