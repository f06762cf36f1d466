//! Bringing projects under a cap.

use foldhash::HashSet;
use oops_common::{Result, name::Name, term};
use oops_store::{timeline::Timeline, usage};

use crate::{
    cap::{self, Share},
    project::{Cut, Weighed},
    retain,
    sweep::Effort,
    upkeep::{Tally, Wishes},
};

/// The costs are estimates, so it may take a few rounds.
const ROUNDS: usize = 8;

/// What the cap has cost a project that its user may miss.
#[derive(Debug, Default)]
pub struct Evicted {
    turns: usize,
    /// The files whose last copies have gone.
    last_copies: Vec<Name>,
}

impl Evicted {
    fn sentence(&self, root: &Name, cap: u64) -> Option<String> {
        let mut things = Vec::new();
        if self.turns > 0 {
            things.push(format!("{} of {root}, the oldest first", term::count(self.turns, "turn")));
        }
        if !self.last_copies.is_empty() {
            things.push(format!("its last copy of {}", term::some_of(&self.last_copies, 3)));
        }
        let things = things.into_iter().reduce(|turns, copies| format!("{turns}, and {copies}"))?;
        Some(format!(
            "oops has dropped {things}, to stay within {}. Raise oops.maxStore to keep more.",
            term::size(cap)
        ))
    }
}

/// Brings some projects under a cap, as far as pins and their newest snapshots allow. Gives what to tell the user.
pub fn squeeze(tallies: &mut [Tally], cap: u64, wishes: &Wishes) -> Result<Vec<String>> {
    let goal = if wishes.headroom { cap / 10 * 9 } else { cap };
    let mut standing: Vec<&mut Tally> = tallies.iter_mut().filter(|tally| tally.after > 0).collect();
    let mut evicted: Vec<Evicted> = standing.iter().map(|_| Evicted::default()).collect();
    for round in 0..ROUNDS {
        let used: u64 = standing.iter().map(|tally| tally.after).sum();
        if used <= cap {
            break;
        }
        let mut cuts = Vec::new();
        let mut weights = Vec::new();
        for tally in &mut standing {
            let cut = tally.pending.take().map_or_else(|| Cut::new(&tally.store), Ok)?;
            weights.push(cut.weigh()?);
            cuts.push(cut);
        }
        let offers: Vec<_> = weights.iter().map(|weighed| weighed.offer.clone()).collect();
        let estimate: u64 = offers.iter().map(|offer| offer.size).sum();
        // If removing what is dead should be enough, nothing else goes; and if it was not, a little more does.
        let is_mostly_live = used.saturating_sub(estimate) * 20 < used;
        let size = if is_mostly_live { used } else { estimate };
        let mut shares = cap::choose(&offers, size.saturating_sub(goal));
        // Headroom is not worth a turn or a last copy.
        if cap::choose(&offers, size.saturating_sub(cap))
            .iter()
            .zip(&weights)
            .all(|(share, weighed)| weighed.spares_all_that_matters(share))
        {
            shares.iter_mut().zip(&weights).for_each(|(share, weighed)| weighed.spare_all_that_matters(share));
        }
        let takes_nothing = shares.iter().all(|share| *share == Share::default());
        if takes_nothing && round > 0 {
            break;
        }
        for (at, mut cut) in cuts.into_iter().enumerate() {
            take(&mut cut, &shares[at], &weights[at], &mut evicted[at]);
            standing[at].account(cut, Effort::Tight, wishes.dry_run)?;
        }
    }

    let mut sentences = Vec::new();
    for (tally, evicted) in standing.iter().zip(evicted).filter(|_| !wishes.dry_run) {
        let Some(sentence) = evicted.sentence(&tally.store.root.as_path().into(), cap) else { continue };
        if wishes.headroom {
            usage::note_eviction(&tally.store, &sentence);
        }
        sentences.push(sentence);
    }
    Ok(sentences)
}

/// Adds a project's share to its cut.
fn take(cut: &mut Cut, share: &Share, weighed: &Weighed, evicted: &mut Evicted) {
    cut.strip(&share.versions.iter().copied().collect(), &weighed.files);
    evicted.last_copies.extend(share.versions.iter().filter_map(|id| weighed.last_copies.get(id)).cloned());

    let chosen: HashSet<usize> = share.snapshots.iter().copied().collect();
    let timeline = Timeline::outline(&cut.log.entries);
    let going = retain::whole_units(&timeline, |at| chosen.contains(&at));
    let units = retain::units(&timeline);
    let is_a_row = |at: &usize| going[*at] && cut.kept[*at] && !cut.log.entries[*at].is_automatic();
    evicted.turns += (0..going.len()).filter(is_a_row).map(|at| units[at]).collect::<HashSet<_>>().len();
    for (kept, going) in cut.kept.iter_mut().zip(going) {
        *kept &= !going;
    }
}
