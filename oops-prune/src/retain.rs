//! Which snapshots stay. These decisions do no I/O, and are told the time.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use oops_common::Result;
use oops_store::{Class, log::Entry, timeline::Timeline};

/// How much to keep: whichever of the two is more.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Policy {
    /// This many listed turns or snapshots, with all that lies between them.
    pub keep_last: usize,
    pub keep_within: Duration,
}

impl Policy {
    /// Whether a snapshot is young enough to keep. One from the future is.
    pub fn is_recent(&self, time: Timestamp, now: Timestamp) -> bool {
        Duration::try_from(now.duration_since(time)).map_or(true, |age| age < self.keep_within)
    }
}

/// A *unit* is what is kept or dropped as a whole: a turn, both ends of a call outside any turn, or a lone snapshot.
/// This gives, for each snapshot, the position of the first one of its unit.
pub fn units(timeline: &Timeline) -> Vec<usize> {
    let mut turns = HashMap::default();
    let mut units = Vec::new();
    for (at, (entry, span)) in timeline.entries.iter().zip(&timeline.spans).enumerate() {
        let first = match (&entry.turn, span.pre) {
            (Some(turn), _) => *turns.entry((&entry.session, turn)).or_insert(at),
            (None, Some(pre)) => units[pre],
            (None, None) => at,
        };
        units.push(first);
    }
    units
}

/// Whether each snapshot is in a unit with one that is `chosen`. Those that an earlier prune has dropped do not count.
pub fn whole_units(timeline: &Timeline, chosen: impl Fn(usize) -> bool) -> Vec<bool> {
    let units = units(timeline);
    let stands = |at: &usize| !timeline.entries[*at].dropped;
    let wanted: HashSet<usize> = (0..units.len()).filter(stands).filter(|at| chosen(*at)).map(|at| units[at]).collect();
    (0..units.len()).map(|at| stands(&at) && wanted.contains(&units[at])).collect()
}

/// What nothing but `--drop` removes: pins, and the newest snapshot.
pub fn protected(timeline: &Timeline) -> Vec<bool> {
    let newest = timeline.entries.iter().rposition(|entry| !entry.dropped);
    let newest_row = timeline.entries.iter().rposition(|entry| !entry.dropped && !entry.is_interim());
    whole_units(timeline, |at| timeline.entries[at].pinned || [newest, newest_row].contains(&Some(at)))
}

/// What a policy keeps. `is_listed` is asked about as few snapshots as possible.
pub fn kept(
    timeline: &Timeline,
    policy: Policy,
    now: Timestamp,
    is_listed: impl Fn(usize) -> Result<bool>,
) -> Result<Vec<bool>> {
    let entries = timeline.entries;
    let protected = protected(timeline);
    let is_safe = |at: usize| protected[at] || policy.is_recent(entries[at].time, now);
    let are_all_safe = (0..entries.len()).all(|at| entries[at].dropped || is_safe(at));
    let from = if are_all_safe { entries.len() } else { start_of_last_rows(timeline, policy.keep_last, is_listed)? };
    let mut kept = whole_units(timeline, |at| at >= from || is_safe(at));
    for at in (0..entries.len()).filter(|at| entries[*at].is_interim() && !entries[*at].first && !protected[*at]) {
        kept[at] = kept[at] && (is_last_of_its_period(entries, at, now) || has_a_lost_file(timeline, at)?);
    }
    Ok(kept)
}

/// The position in the log at which the last `count` listed units begin. A turn counts once, however many rows it has.
fn start_of_last_rows(timeline: &Timeline, count: usize, is_listed: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let units = units(timeline);
    let mut listed = HashSet::default();
    let mut from = timeline.entries.len();
    while from > 0 && listed.len() < count {
        from -= 1;
        if !timeline.entries[from].dropped && !listed.contains(&units[from]) && is_listed(from)? {
            listed.insert(units[from]);
        }
    }
    Ok(from)
}

/// The watcher's snapshots all stay for an hour. Then one in ten minutes does, and after a day one in an hour.
fn is_last_of_its_period(entries: &[Entry], at: usize, now: Timestamp) -> bool {
    let time = entries[at].time;
    let seconds = match now.duration_since(time).as_hours() {
        ..1 => return true,
        1..24 => 600,
        24.. => 3600,
    };
    entries.get(at + 1).is_none_or(|next| next.time.as_second() / seconds != time.as_second() / seconds)
}

/// Whether one of the watcher's snapshots is the last to have a source file, which no other row brings back.
fn has_a_lost_file(timeline: &Timeline, at: usize) -> Result<bool> {
    Ok(timeline.unshown(at)?.iter().any(|change| change.before.is(Class::Source) && change.after.is_absent()))
}

/// What must stay in the log so that each kept span means what it did: the snapshots along it, the
/// ends of the spans that compete with it, and the reverts that have taken it back.
pub fn needed(timeline: &Timeline, kept: &[bool]) -> Vec<bool> {
    let entries = timeline.entries;
    let spans = &timeline.spans;
    let mut needed = kept.to_vec();
    // One more, for the present, at which a span with no end yet ends.
    needed.push(false);
    let need_ends = |needed: &mut [bool], at: usize| {
        needed[at] = true;
        needed[spans[at].end] = true;
        if let Some(post) = spans[at].post {
            needed[post] = true;
        }
    };
    for at in (0..entries.len()).filter(|at| kept[*at] && !entries[*at].is_interim()) {
        need_ends(&mut needed, at);
        for interval in at..spans[at].end {
            needed[interval] |= !entries[interval].is_import() && !entries[interval].is_interim();
            for rival in timeline.covering(interval) {
                need_ends(&mut needed, *rival);
            }
        }
    }
    // The revert of a kept row is needed, and so is the revert of that revert, which is a redo.
    let mut followed: HashSet<&String> = (0..entries.len()).filter(|at| kept[*at]).map(|at| &entries[at].id).collect();
    for at in 0..entries.len() {
        let end = spans[at].post.and_then(|post| entries[post].restore.as_ref());
        if end.is_some_and(|end| end.reverted.iter().any(|id| followed.contains(id))) {
            need_ends(&mut needed, at);
            followed.insert(&entries[at].id);
        }
    }
    needed.pop();
    needed
}

/// The new log. A snapshot that is not `kept` and is still [`needed`] stays in it, marked as dropped so that no
/// list shows it.
pub fn thinned(timeline: &Timeline, kept: &[bool]) -> Vec<Entry> {
    let needed = needed(timeline, kept);
    let mut log = Vec::new();
    for (at, entry) in timeline.entries.iter().enumerate() {
        if kept[at] {
            log.push(entry.clone());
        } else if needed[at] {
            log.push(Entry { dropped: true, pinned: false, first: false, message: String::new(), ..entry.clone() });
        }
    }
    log
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    /// Snapshots as `DAY:TRIGGER[:TURN]`, with `!` for a pin.
    fn log(script: &str) -> Vec<Entry> {
        let entry = |word: &str| {
            let fields: Vec<&str> = word.trim_end_matches('!').split(':').collect();
            let turn = fields.get(2).map(|turn| (*turn).to_owned());
            Entry {
                time: Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * fields[0].parse::<i64>().unwrap()),
                session: turn.clone(),
                call: turn.clone(),
                turn,
                pinned: word.ends_with('!'),
                ..Entry::new(fields[1])
            }
        };
        script.split(' ').map(entry).collect()
    }

    /// `K` for kept, `h` for hidden but needed, `.` for gone, on day 100.
    fn fates(script: &str, keep_last: usize, days: u64) -> String {
        let entries = log(script);
        let timeline = Timeline::outline(&entries);
        let policy = Policy { keep_last, keep_within: Duration::from_secs(days * 86_400) };
        let now = log("100:now")[0].time;
        let kept = kept(&timeline, policy, now, |at| Ok(matches!(&*entries[at].trigger, "manual" | "prompt"))).unwrap();
        kept.iter()
            .zip(needed(&timeline, &kept))
            .map(|(kept, needed)| {
                if *kept {
                    'K'
                } else if needed {
                    'h'
                } else {
                    '.'
                }
            })
            .collect()
    }

    #[test]
    fn retention() {
        let turn = |day: u32, id: &str| {
            ["prompt", "pre-bash", "post-tool", "post-turn"].map(|t| format!("{day}:{t}:{id}")).join(" ")
        };
        for (name, script, keep_last, days, wanted) in [
            ("the count keeps more", "1:manual 2:manual 3:manual 99:manual".into(), 3, 7, ".KKK"),
            ("the age keeps more", "1:manual 94:manual 95:manual 99:manual".into(), 1, 7, ".KKK"),
            ("exactly that old is too old", "93:manual 94:manual 99:manual".into(), 0, 7, ".KK"),
            ("only listed ones count", "1:manual 2:manual 3:post-turn 4:post-turn".into(), 1, 0, ".KKK"),
            ("the newest always stays", "1:manual 2:manual".into(), 0, 0, ".K"),
            ("a pin keeps its span's end", "1:manual! 2:manual 3:manual 4:manual".into(), 1, 0, "Kh.K"),
            ("a clock that jumped back", "200:manual 1:manual 2:manual 3:manual".into(), 1, 7, "Kh.K"),
            ("the watcher's do not count", "1:manual 2:manual 3:watcher 4:watcher".into(), 2, 0, "KKKK"),
            (
                "they are thinned",
                "98:manual 98:watcher 98:watcher 99:manual 100:watcher 100:watcher".into(),
                0,
                7,
                "K.KKKK",
            ),
            ("no pin needs them", "1:manual! 2:watcher 3:manual 4:manual".into(), 1, 0, "K.hK"),
            ("turns go whole", format!("{} {}", turn(1, "a"), turn(2, "b")), 1, 0, "....KKKK"),
            ("a turn counts once", "1:manual 2:manual 3:prompt:a 3:manual:a 3:manual:a".into(), 2, 0, ".KKKK"),
            ("turns stay whole", "1:manual 92:prompt:a 92:pre-bash:a 95:post-tool:a 99:manual".into(), 0, 7, ".KKKK"),
            (
                "a rival's ends stay",
                "1:prompt:a 1:pre-bash:a 2:prompt:b 2:pre-bash:b 2:post-tool:a 2:post-tool:b".into(),
                0,
                0,
                ".hKKhK",
            ),
        ] {
            assert_eq!(fates(&script, keep_last, days), wanted, "{name}");
        }
    }
}
