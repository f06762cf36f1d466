//! What goes when projects are over `oops.maxStore` together. These decisions do no I/O.
//!
//! Versions of large files go first, the least missed before the others. Whole turns go last. Each time, the project
//! that uses the most gives its oldest.

use std::collections::VecDeque;

use oops_store::Id;

use crate::large::Worth;

/// A version of a large file that may go.
#[derive(Clone, Copy, Debug)]
pub struct SpareVersion {
    pub id: Id,
    pub worth: Worth,
    pub cost: u64,
}

/// A snapshot that may go.
#[derive(Clone, Copy, Debug)]
pub struct SpareSnapshot {
    /// Its position in the log.
    pub at: usize,
    /// The bytes that its removal frees once the older snapshots are gone.
    pub cost: u64,
}

/// What one project could give up, the oldest first.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    /// What the project's store takes on disk.
    pub size: u64,
    pub versions: Vec<SpareVersion>,
    pub snapshots: Vec<SpareSnapshot>,
}

/// What one project gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Share {
    pub versions: Vec<Id>,
    /// Positions in the log.
    pub snapshots: Vec<usize>,
}

/// If all the turns on offer would free no more than the excess divided by this, they stay.
const TRIFLE: u64 = 10;

/// What each project gives to free `excess` bytes.
pub fn choose(offers: &[Offer], mut excess: u64) -> Vec<Share> {
    let mut shares = vec![Share::default(); offers.len()];
    let mut sizes: Vec<u64> = offers.iter().map(|offer| offer.size).collect();
    for worth in [Worth::Passing, Worth::Superseded, Worth::Last] {
        let of_that_worth =
            |offer: &Offer| offer.versions.iter().filter(|version| version.worth == worth).copied().collect();
        let mut queues: Vec<VecDeque<SpareVersion>> = offers.iter().map(of_that_worth).collect();
        while excess > 0 {
            let largest = (0..offers.len()).filter(|at| !queues[*at].is_empty()).max_by_key(|at| sizes[*at]);
            let Some(project) = largest else { break };
            let Some(version) = queues[project].pop_front() else { break };
            shares[project].versions.push(version.id);
            sizes[project] = sizes[project].saturating_sub(version.cost);
            excess = excess.saturating_sub(version.cost);
        }
    }

    // Here a project counts by what its turns take, so that one is not stripped of them for the size of its files.
    let cost_of_turns = |offer: &Offer| offer.snapshots.iter().map(|snapshot| snapshot.cost).sum();
    let mut left: Vec<u64> = offers.iter().map(cost_of_turns).collect();
    let trifle = excess / TRIFLE;
    let is_worthwhile = |left: &[u64]| left.iter().sum::<u64>() > trifle;
    while excess > 0 && is_worthwhile(&left) {
        let Some(project) = (0..offers.len()).max_by_key(|at| left[*at]) else { break };
        let SpareSnapshot { at, cost } = offers[project].snapshots[shares[project].snapshots.len()];
        shares[project].snapshots.push(at);
        left[project] -= cost;
        excess = excess.saturating_sub(cost);
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offer(size: u64, versions: &[(u8, Worth, u64)], snapshots: &[u64]) -> Offer {
        let version = |&(id, worth, cost): &(u8, Worth, u64)| SpareVersion { id: Id([id; 20]), worth, cost };
        Offer {
            size,
            versions: versions.iter().map(version).collect(),
            snapshots: snapshots.iter().copied().enumerate().map(|(at, cost)| SpareSnapshot { at, cost }).collect(),
        }
    }

    /// The versions that go, and how many snapshots each project loses.
    fn chosen(offers: &[Offer], excess: u64) -> (Vec<u8>, Vec<usize>) {
        let shares = choose(offers, excess);
        let versions = shares.iter().flat_map(|share| &share.versions).map(|id| id.0[0]).collect();
        (versions, shares.iter().map(|share| share.snapshots.len()).collect())
    }

    #[test]
    fn versions_go_before_turns_and_the_largest_project_gives_first() {
        let offers = [
            offer(300, &[(1, Worth::Superseded, 100)], &[1, 1]),
            offer(900, &[(2, Worth::Last, 100), (3, Worth::Superseded, 100), (4, Worth::Passing, 100)], &[50, 50, 50]),
        ];
        assert_eq!(chosen(&offers, 0), (vec![], vec![0, 0]));
        assert_eq!(chosen(&offers, 150), (vec![4, 3], vec![0, 0]));
        assert_eq!(chosen(&offers, 400), (vec![1, 4, 3, 2], vec![0, 0]));
        assert_eq!(chosen(&offers, 460), (vec![1, 4, 3, 2], vec![0, 2]));
        assert_eq!(chosen(&offers, 900), (vec![1, 4, 3, 2], vec![0, 3]));
    }

    #[test]
    fn no_turn_goes_for_a_trifle() {
        assert_eq!(chosen(&[offer(5000, &[], &[10, 20, 30])], 1000), (vec![], vec![0]));
        assert_eq!(chosen(&[offer(5000, &[], &[10, 20, 30])], 25), (vec![], vec![2]));
    }
}
