//! What goes when projects are over `oops.maxStore` together: large extras first, then the oldest turns.

use jiff::Timestamp;

use crate::project::Cost;

/// A snapshot that may go.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub project: usize,
    pub at: usize,
    pub time: Timestamp,
    pub cost: Cost,
}

/// The candidates that lose their large extras and those that go, to free `excess` bytes.
pub fn choose(mut candidates: Vec<Candidate>, mut excess: u64) -> [Vec<Candidate>; 2] {
    candidates.sort_by_key(|candidate| (candidate.time, candidate.at));
    let mut take = |cost: fn(&Cost) -> u64| -> Vec<Candidate> {
        let needed = |candidate: &&Candidate| {
            let was_over = excess > 0;
            excess = excess.saturating_sub(cost(&candidate.cost));
            was_over
        };
        candidates.iter().take_while(needed).copied().collect()
    };
    [take(|cost| cost.large_extras), take(|cost| cost.rest)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_extras_go_before_any_turn_and_the_oldest_of_any_project_first() {
        let candidate = |(at, (second, large_extras))| Candidate {
            project: at % 2,
            at,
            time: Timestamp::from_second(second).unwrap(),
            cost: Cost { large_extras, rest: 10 },
        };
        let candidates: Vec<_> = [(2, 100), (1, 0), (3, 100)].into_iter().enumerate().map(candidate).collect();
        for (excess, stripped, dropped) in
            [(0, vec![], vec![]), (50, vec![1, 0], vec![]), (215, vec![1, 0, 2], vec![1, 0])]
        {
            let chosen =
                choose(candidates.clone(), excess).map(|some| some.iter().map(|one| one.at).collect::<Vec<_>>());
            assert_eq!(chosen, [stripped, dropped], "{excess}");
        }
    }
}
