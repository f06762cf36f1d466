//! `--check` and `--repair`: every object is hashed again, and every snapshot walked.

use std::{collections::BTreeMap, path::PathBuf, rc::Rc, sync::Arc};

use foldhash::{HashMap, HashSet};
use oops_common::{Context, Result, name::Name, record::Request};
use oops_store::{
    Folder, Id, Node, Reason, Store, key,
    log::{Entry, Log},
    objects::{Batch, Objects, Pack, Place, Series},
    root,
    settings::Settings,
    state::{self, MAX_DEPTH, Reader, State},
    sys,
};
use rayon::prelude::*;

use crate::{
    editor::Editor,
    mark::Inventory,
    report::Line,
    salvage::salvage,
    sweep::{self, Effort, Swap},
};

/// What hashing everything shows.
#[derive(Default)]
struct Survey {
    sound: HashSet<Id>,
    bad_loose: Vec<PathBuf>,
    bad_packs: Vec<Arc<Pack>>,
    /// Packs that cannot even be opened.
    lost_packs: Vec<PathBuf>,
    /// Packs with no index. A killed writer leaves those too, so they are no damage in themselves.
    bare_packs: Vec<PathBuf>,
}

impl Survey {
    fn take(objects: &Objects) -> Result<Survey> {
        let inventory = Inventory::take(objects)?;
        let (sound, bad): (Vec<Id>, Vec<Id>) =
            inventory.loose.par_iter().map(|(id, _)| *id).partition(|id| objects.check(*id, &Place::Loose).is_ok());
        let bad_loose = bad.into_iter().map(|id| objects.loose_path(id)).collect();
        let bare_packs = sweep::bare_packs(objects);
        let mut survey = Survey { sound: sound.into_iter().collect(), bad_loose, bare_packs, ..Survey::default() };
        let series = inventory.series.iter().map(|series| (Arc::clone(&series.pack), series.pack.entries()));
        for (pack, entries) in &inventory.packs.iter().cloned().chain(series).collect::<Vec<_>>() {
            let is_sound = |(at, (id, _)): (usize, &(Id, u64))| {
                objects.check(*id, &Place::Packed(Arc::clone(pack), at as u32)).ok().map(|()| *id)
            };
            let sound: Vec<Id> = entries.par_iter().enumerate().filter_map(is_sound).collect();
            // A hook may have replaced a series meanwhile.
            if (sound.len() < entries.len() || !pack.is_intact()) && pack.path().exists() {
                survey.bad_packs.push(Arc::clone(pack));
            }
            survey.sound.extend(sound);
        }
        let listed = std::fs::read_dir(objects.pack_dir()).into_iter().flatten().flatten().map(|entry| entry.path());
        let indexed: Vec<_> = listed
            .filter(|path| path.extension().is_some_and(|e| e == "idx"))
            .map(|path| path.with_extension("pack"))
            .collect();
        let open = objects.list_packs();
        // A power cut may leave an index alone. If its pack is missed, the snapshots show that.
        let is_lost = |path: &PathBuf| {
            open.iter().all(|pack| pack.path() != path) && path.exists() && path.with_extension("idx").exists()
        };
        survey.lost_packs = indexed.into_iter().filter(is_lost).collect();
        Ok(survey)
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.bad_loose
            .iter()
            .chain(&self.lost_packs)
            .cloned()
            .chain(self.bad_packs.iter().map(|pack| pack.path().to_owned()))
    }
}

/// Finds the paths of snapshots whose objects are not sound.
struct Walker<'a> {
    reader: &'a Reader<'a>,
    sound: &'a HashSet<Id>,
    /// The damaged paths below each directory, or `None` if it is damaged itself.
    known: HashMap<Folder, Option<Rc<Vec<Name>>>>,
}

impl Walker<'_> {
    fn below(&mut self, node: &Node, depth: usize) -> Option<Rc<Vec<Name>>> {
        let folder = node.folder()?;
        if let Some(known) = self.known.get(&folder) {
            return known.clone();
        }
        let damaged = self.reader.list(node).ok().filter(|_| depth <= MAX_DEPTH).map(|listing| {
            let mut damaged = Vec::new();
            for (name, node) in listing.iter() {
                match (node.blob(), node.is_dir().then(|| self.below(node, depth + 1))) {
                    (Some(id), _) if !self.sound.contains(&id) => damaged.push(name.clone()),
                    (_, Some(None)) => damaged.push(name.clone()),
                    (_, Some(Some(paths))) => damaged.extend(paths.iter().map(|path| key::join(name, path))),
                    _ => {}
                }
            }
            Rc::new(damaged)
        });
        self.known.insert(folder, damaged.clone());
        damaged
    }

    /// A state's damaged paths, or `None` if nothing can be saved of it.
    fn state(&mut self, state: State) -> Option<Vec<Name>> {
        let (top, mut damaged) =
            (self.reader.top(state).ok().filter(|_| self.sound.contains(&state.tree))?, Vec::new());
        for start in [b"", key::OUTSIDE] {
            damaged.extend(self.below(&top.node(start), 0)?.iter().map(|path| key::join(start, path)));
        }
        Some(damaged)
    }
}

fn damage(id: Option<&String>, path: Option<&Name>, reason: impl ToString) -> Line {
    Line::Damage { id: id.cloned(), path: path.cloned(), reason: reason.to_string() }
}

/// What is wrong with each entry, and lines that say so. A path is named once, with the newest snapshot that has lost it.
fn examine(log: &Log, walker: &mut Walker) -> (Vec<Option<Vec<Name>>>, Vec<Line>) {
    let verdicts: Vec<_> = log.entries.iter().map(|entry| walker.state(entry.state())).collect();
    let (mut lines, mut paths) = (Vec::new(), BTreeMap::<&Name, (&String, usize)>::new());
    for (entry, verdict) in log.entries.iter().zip(&verdicts) {
        lines.extend(verdict.is_none().then(|| damage(Some(&entry.id), None, "all of it is lost")));
        for path in verdict.iter().flatten() {
            let lost = paths.entry(path).or_insert((&entry.id, 0));
            *lost = (&entry.id, lost.1 + 1);
        }
    }
    let lost = |(path, (id, count)): (&Name, (&String, usize))| {
        damage(
            Some(id),
            Some(path),
            if count == 1 { "lost".into() } else { format!("lost, and in {} older snapshots too", count - 1) },
        )
    };
    lines.extend(paths.into_iter().map(lost));
    lines.extend((log.damaged > 0).then(|| {
        damage(None, None, format!("{} of the log's lines cannot be read, and their snapshots are lost", log.damaged))
    }));
    (verdicts, lines)
}

/// Checks a store, and tells whether it is sound, or with `repair` has been made so.
pub fn check(store: &Store, repair: bool) -> Result<(Vec<Line>, bool)> {
    // The log first: the objects of its entries are older than any later listing.
    let (log, cached, objects) = (Log::read(store)?, store.cached_state(), store.objects());
    let (survey, reader) = (Survey::take(&objects)?, Reader::new(&objects));
    let mut walker = Walker { reader: &reader, sound: &survey.sound, known: HashMap::default() };
    let (_, mut lines) = examine(&log, &mut walker);
    let no_commit = log.entries.iter().filter(|entry| !survey.sound.contains(&entry.commit) && lines.is_empty());
    lines.extend(no_commit.map(|entry| damage(Some(&entry.id), None, "its commit is lost")).collect::<Vec<_>>());
    let is_used = |state: &State| objects.find(state.tree).and(objects.find(state.side)).is_some();
    if lines.is_empty()
        && cached.filter(is_used).is_some_and(|state| walker.state(state).is_none_or(|paths| !paths.is_empty()))
    {
        lines.push(damage(None, None, "the stat cache names an object that is lost"));
    }
    let files: Vec<Line> =
        survey.files().map(|path| damage(None, None, format!("{} is damaged", path.display()))).collect();
    let (sound, mut snapshots) =
        (lines.is_empty() && files.is_empty(), log.entries.iter().filter(|entry| !entry.dropped).count());
    if repair {
        (lines, snapshots) = mend(store, &objects, &survey, sound)?;
    }
    let end = Line::Checked {
        root: Line::root(store),
        snapshots,
        objects: survey.sound.len(),
        sound: sound || repair,
        repaired: repair && !sound,
    };
    Ok(([files, lines, vec![end]].concat(), sound || repair))
}

/// Copies all that can be read out of damaged files, and only then removes them. The caller excludes everyone else.
fn replace_damaged(store: &Store, objects: &Objects, survey: &Survey) -> Result<()> {
    // A file that cannot be read may be sound, and the fault a permission's or a cable's.
    for path in survey.files().flat_map(|path| [path.with_extension("idx"), path]) {
        let read = fs_err::File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut std::io::sink()));
        sys::if_present(read)
            .context(|| "nothing was repaired; make this file readable, or remove it if it is lost")?;
    }
    survey.bad_loose.iter().try_for_each(|path| sweep::remove(path).map(drop))?;
    let others = objects.without(&survey.bad_packs);
    let batch = Batch::new(&others);
    let packs = survey.bad_packs.iter().map(|pack| pack.path().to_owned()).chain(survey.lost_packs.iter().cloned());
    let packs: Vec<PathBuf> = packs.collect();
    for path in packs.iter().chain(&survey.bare_packs) {
        if Series::is_at(path) { Series::salvage(&others, path)? } else { salvage(path, &batch)? }
    }
    // Past a damaged entry, only the index tells where the next one starts.
    for pack in survey.bad_packs.iter().filter(|pack| !Series::is_at(pack.path())) {
        for (at, (id, _)) in pack.entries().into_iter().enumerate() {
            objects.transfer(id, &Place::Packed(Arc::clone(pack), at as u32), &batch)?;
        }
    }
    batch.finish().map_err(|error| store.cannot_write(&error))?;
    // The copy of a pack can have taken its very name.
    let open = objects.list_packs();
    let is_mended = |path: &&PathBuf| open.iter().any(|pack| pack.path() == *path && pack.is_intact());
    packs.iter().filter(|path| !is_mended(path)).try_for_each(|path| sweep::remove(path).map(drop))
}

/// Removes what is damaged, saves again what the project still has, and takes only the rest out of
/// the snapshots. Gives what was lost, and how many snapshots are left.
fn mend(store: &Store, objects: &Objects, survey: &Survey, sound: bool) -> Result<(Vec<Line>, usize)> {
    if !sound {
        let _locks = store.lock_removing(Store::PATIENCE)?;
        store.discard_cache()?;
        replace_damaged(store, objects, survey)?;
    }
    if !sound && store.root.is_dir() && !root::is_off_limits(&store.root) && Settings::of(store).enabled {
        state::peek(store, Request::default())?;
    }

    let (log, objects) = (Log::read(store)?, store.objects());
    let (reader, there) =
        (Reader::new(&objects), Inventory::take(&objects)?.sizes().into_keys().collect::<HashSet<Id>>());
    let (verdicts, lines) = examine(&log, &mut Walker { reader: &reader, sound: &there, known: HashMap::default() });
    let (mut editor, mut entries) = (Editor::new(&reader), Vec::<Entry>::new());
    for (entry, paths) in log.entries.iter().zip(verdicts).filter_map(|(entry, verdict)| Some((entry, verdict?))) {
        let mut entry = entry.clone();
        editor.leave_out(&mut entry, paths.into_iter(), Reason::Damaged)?;
        entry.set_state(entry.state(), Some(&entry.clone()), &editor.batch)?;
        entries.push(entry);
    }
    editor.batch.finish().map_err(|error| store.cannot_write(&error))?;
    sweep::sweep(store, Swap::new(store, log, &entries, true)?, &entries, Effort::Usual)?;
    Ok((lines, entries.iter().filter(|entry| !entry.dropped).count()))
}
