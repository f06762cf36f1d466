//! Bringing projects under a cap, by removing what `cap.rs` chooses until they fit.

use foldhash::HashSet;
use oops_common::{Result, name::Name, term};
use oops_store::{timeline::Timeline, usage};

use crate::{
    cap::{self, Share},
    cli::Options,
    estimate::Estimate,
    plan::PrunePlan,
    reclaim::Effort,
    retain,
    tally::Tally,
};

/// The costs are estimates, so it may take a few rounds.
const ROUNDS: usize = 8;

/// What the cap has cost a project that its user may miss.
#[derive(Debug, Default)]
struct Evicted {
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
        if things.is_empty() {
            return None;
        }
        Some(format!(
            "oops has dropped {}, to stay within {}. Raise oops.maxStore to keep more.",
            things.join(", and "),
            term::size(cap)
        ))
    }
}

/// Brings some projects under a cap, as far as pins and their newest snapshots allow. Gives what to tell the user.
pub fn squeeze(tallies: &mut [Tally], cap: u64, options: &Options) -> Result<Vec<String>> {
    // An automatic prune aims a tenth below the cap, so that the next one is not due at once.
    let goal = if options.is_automatic { cap / 10 * 9 } else { cap };
    // A store that takes nothing has just been removed.
    let mut projects: Vec<&mut Tally> = tallies.iter_mut().filter(|tally| tally.after > 0).collect();
    let mut evicted: Vec<Evicted> = projects.iter().map(|_| Evicted::default()).collect();
    for round in 0..ROUNDS {
        let used: u64 = projects.iter().map(|tally| tally.after).sum();
        if used <= cap {
            break;
        }
        let mut plans = Vec::new();
        let mut estimates = Vec::new();
        for tally in &mut projects {
            let plan = tally.next_plan()?;
            estimates.push(Estimate::of(&plan)?);
            plans.push(plan);
        }
        let shares = choose_shares(&estimates, used, cap, goal);
        // The first round is worth it even so, since it rewrites packs with less waste in them than retention does.
        let takes_nothing = shares.iter().all(|share| *share == Share::default());
        if takes_nothing && round > 0 {
            break;
        }
        for (at, mut plan) in plans.into_iter().enumerate() {
            add_share(&mut plan, &shares[at], &estimates[at], &mut evicted[at]);
            projects[at].carry_out(plan, Effort::Tight, options)?;
        }
    }
    if options.dry_run {
        return Ok(Vec::new());
    }

    let mut sentences = Vec::new();
    for (tally, evicted) in projects.iter().zip(evicted) {
        let Some(sentence) = evicted.sentence(&tally.store.root.as_path().into(), cap) else { continue };
        if options.is_automatic {
            usage::note_eviction(&tally.store, &sentence);
        }
        sentences.push(sentence);
    }
    Ok(sentences)
}

/// What each project gives up, to get from `used` bytes down to `goal`, which is at most `cap`.
fn choose_shares(estimates: &[Estimate], used: u64, cap: u64, goal: u64) -> Vec<Share> {
    let offers: Vec<_> = estimates.iter().map(|estimate| estimate.offer.clone()).collect();
    let live: u64 = offers.iter().map(|offer| offer.size).sum();
    // Dead objects go anyway, so only the live ones count. But when under a twentieth is dead, it may be too thinly
    // spread to be removed. Then it counts too, and a little more goes.
    let is_mostly_live = used.saturating_sub(live) * 20 < used;
    let size = if is_mostly_live { used } else { live };
    let mut shares = cap::choose(&offers, size.saturating_sub(goal));
    // If the cap itself can be met without losing a turn or a last copy, none is lost to get further below it.
    let for_the_cap = cap::choose(&offers, size.saturating_sub(cap));
    if for_the_cap.iter().zip(estimates).all(|(share, estimate)| estimate.is_harmless(share)) {
        for (share, estimate) in shares.iter_mut().zip(estimates) {
            estimate.make_harmless(share);
        }
    }
    shares
}

/// Adds a project's share to its plan, and notes in `evicted` what the user may miss.
fn add_share(plan: &mut PrunePlan, share: &Share, estimate: &Estimate, evicted: &mut Evicted) {
    plan.strip(&share.versions.iter().copied().collect(), &estimate.files);
    evicted.last_copies.extend(share.versions.iter().filter_map(|id| estimate.last_copies.get(id)).cloned());

    let chosen: HashSet<usize> = share.snapshots.iter().copied().collect();
    let timeline = Timeline::outline(&plan.log.entries);
    let going = retain::whole_units(&timeline, |at| chosen.contains(&at));
    let mut lost_turns = HashSet::default();
    for (at, unit) in retain::units(&timeline).into_iter().enumerate() {
        if going[at] && plan.kept[at] && !plan.log.entries[at].is_automatic() {
            lost_turns.insert(unit);
        }
    }
    evicted.turns += lost_turns.len();
    drop(timeline);
    plan.drop_snapshots(&going);
}
