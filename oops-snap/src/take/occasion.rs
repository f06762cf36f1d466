//! How a new snapshot scans, given its trigger and what the log says came before. These decisions do no I/O.

use oops_common::{name::Name, record::trigger};
use oops_store::{
    log::Entry,
    timeline::Timeline,
    trigger::{Ends, Trigger},
};

use super::cause::Cause;
use crate::scan::{Occasion, Pace};

/// Whether, at the end of a log, no call is at work and the last snapshot is not that of a restore or a sandbox
/// commit. A file that changes during such a lull is changed by the user, or by a program such as a dev server.
pub fn is_lull(entries: &[Entry]) -> bool {
    let is_by_oops = |entry: &Entry| entry.restore.is_some() || entry.trigger == trigger::PRE_COMMIT;
    !entries.last().is_some_and(is_by_oops) && Timeline::outline(entries).at_work().is_empty()
}

/// How to scan for a new entry, before it has been given its turn.
pub fn of(entry: &Entry, earlier: &[Entry], cause: Cause) -> Occasion {
    let Trigger { role, ends, .. } = *entry.meaning();
    let is_plain_call = (role.is_step() || ends == Ends::Call) && !entry.risky;
    let pace = match cause {
        Cause::CatchUp(_) => Pace::FollowUp,
        _ if entry.is_interim() => Pace::Quick,
        _ if entry.agent.is_some() && (is_plain_call || ends == Ends::Gap) => Pace::Quick,
        _ => Pace::Thorough,
    };
    let mut at_stake = Vec::new();
    if ends != Ends::Call {
        at_stake.clone_from(&entry.named);
        if entry.sweep && !entry.spares_ignored {
            // The empty key is the whole project.
            at_stake.push(Name::default());
        }
    }
    Occasion { pace, is_after_a_lull: is_lull(earlier), at_stake, ..Occasion::default() }
}
