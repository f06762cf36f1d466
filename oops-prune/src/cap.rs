//! What goes when projects are over `oops.maxStore` together. These decisions do no I/O.
//!
//! Versions of large files go first, the least missed before the others. Whole turns go last. Each time, the project
//! that uses the most gives its oldest.

use std::collections::VecDeque;

use oops_store::Id;

use crate::large::Worth;

/// A version of a large file that may go.
#[derive(Clone, Copy, Debug)]
pub struct Version {
    pub id: Id,
    pub worth: Worth,
    pub cost: u64,
}

/// What one project could give, the oldest first.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    /// What it takes on disk.
    pub size: u64,
    pub versions: Vec<Version>,
    /// The position of each snapshot that may go, and what it alone keeps once the older ones are gone.
    pub snapshots: Vec<(usize, u64)>,
}

/// What one project gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Share {
    pub versions: Vec<Id>,
    pub snapshots: Vec<usize>,
}

/// Turns that would free less than this part of the excess stay.
const TRIFLE: u64 = 10;

/// What each project gives to free `excess` bytes.
pub fn choose(offers: &[Offer], mut excess: u64) -> Vec<Share> {
    let mut shares = vec![Share::default(); offers.len()];
    let mut sizes: Vec<u64> = offers.iter().map(|offer| offer.size).collect();
    for worth in [Worth::Passing, Worth::Superseded, Worth::Last] {
        let of_that_worth =
            |offer: &Offer| offer.versions.iter().filter(|version| version.worth == worth).copied().collect();
        let mut queues: Vec<VecDeque<Version>> = offers.iter().map(of_that_worth).collect();
        while excess > 0 {
            let project = (0..offers.len()).filter(|at| !queues[*at].is_empty()).max_by_key(|at| sizes[*at]);
            let Some((project, version)) = project.and_then(|at| Some((at, queues[at].pop_front()?))) else { break };
            shares[project].versions.push(version.id);
            sizes[project] = sizes[project].saturating_sub(version.cost);
            excess = excess.saturating_sub(version.cost);
        }
    }

    // Here a project counts by what its turns take, so that one is not stripped of them for the size of its files.
    let mut left: Vec<u64> = offers.iter().map(|offer| offer.snapshots.iter().map(|(_, cost)| cost).sum()).collect();
    let trifle = excess / TRIFLE;
    let is_worthwhile = |left: &[u64]| left.iter().sum::<u64>() > trifle;
    while excess > 0 && is_worthwhile(&left) {
        let Some(project) = (0..offers.len()).max_by_key(|at| left[*at]) else { break };
        let (at, cost) = offers[project].snapshots[shares[project].snapshots.len()];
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
        let version = |&(id, worth, cost): &(u8, Worth, u64)| Version { id: Id([id; 20]), worth, cost };
        Offer {
            size,
            versions: versions.iter().map(version).collect(),
            snapshots: snapshots.iter().copied().enumerate().collect(),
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
