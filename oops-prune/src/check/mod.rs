//! `--check` and `--repair`: every object is hashed again, and every snapshot walked.

mod losses;
mod repair;
mod salvage;
mod survey;

use losses::{Loss, Walker, damage};
use oops_common::{Error, Result, cli::Args};
use oops_store::{
    REPAIR, Store,
    log::Log,
    objects::Objects,
    state::{Reader, State},
};
use survey::Survey;

use crate::report::{Line, Outcome};

/// Checks some stores. Each one that is damaged, and has not been repaired, is an error in the outcome.
pub fn run(stores: Vec<Result<Store>>, args: &Args) -> Outcome {
    let mut outcome = Outcome::default();
    for store in stores {
        if let Err(error) = store.and_then(|store| check(&store, args, &mut outcome.lines)) {
            outcome.errors.push(error);
        }
    }
    outcome
}

/// Checks a store, repairs it if that is asked for, and adds what there is to say to `lines`.
fn check(store: &Store, args: &Args, lines: &mut Vec<Line>) -> Result<()> {
    // The log and the cache are read first, so that the objects which they name are in any later listing.
    let log = Log::read(store)?;
    let cached = store.cached_state();
    let objects = store.objects();
    let survey = Survey::take(&objects)?;
    let mut losses = find_losses(&log, cached, &objects, &survey);
    let is_sound = losses.is_empty() && survey.damaged_files().next().is_none();
    let mut snapshots = log.entries.iter().filter(|entry| !entry.dropped).count();

    let is_repair = args.has("--repair");
    if is_repair {
        if !is_sound {
            repair::recover_objects(store, &objects, &survey)?;
        }
        let mended = repair::mend_log(store)?;
        losses = mended.losses;
        snapshots = mended.snapshots;
    }
    lines.extend(survey.damaged_files().map(|path| damage(None, None, format!("{} is damaged", path.display()))));
    lines.extend(losses);
    lines.push(Line::Checked {
        root: Line::root(store),
        snapshots,
        objects: survey.sound.len(),
        sound: is_sound || is_repair,
        repaired: is_repair && !is_sound,
    });
    if !is_sound && !is_repair {
        return Err(Error::new(format!("the store of {} is damaged; {REPAIR} there", store.root.display())));
    }
    Ok(())
}

/// What is lost of the snapshots. If nothing is, then the commits that are lost, or else what the stat cache lacks.
fn find_losses(log: &Log, cached: Option<State>, objects: &Objects, survey: &Survey) -> Vec<Line> {
    let reader = Reader::new(objects);
    let mut walker = Walker::new(&reader, &survey.sound);
    let mut lines = losses::describe(log, &walker.losses_in_log(log));
    if lines.is_empty() {
        for entry in log.entries.iter().filter(|entry| !survey.sound.contains(&entry.commit)) {
            lines.push(damage(Some(&entry.id), None, "its commit is lost"));
        }
    }
    // No scan uses a cache whose top trees are gone.
    if lines.is_empty()
        && let Some(state) = cached
        && objects.find(state.tree).and(objects.find(state.side)).is_some()
        && walker.loss_in_state(state) != Loss::Paths(Vec::new())
    {
        lines.push(damage(None, None, "the stat cache names an object that is lost"));
    }
    lines
}
