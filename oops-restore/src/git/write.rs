//! Moving refs. This is the one place where oops runs `git`: only git can take its own locks in
//! either ref format, and move many refs in one transaction.

use std::{
    ffi::OsStr,
    path::PathBuf,
    process::{Command, Stdio},
};

use oops_common::{
    Context, Error, Result,
    name::{self, Name},
    sibling,
    term::Progress,
};
use oops_store::{
    Node,
    effect::{Move, Restaging},
    git::{Item, Repository, Stash, Value},
    key, random_hex,
    state::Reader,
    sys::{self, Dir},
};

use super::plan::{GitPlan, RepositoryPlan};
use crate::apply::{Durability, Piece, Stager, remove_all};

/// Runs git on a repository, with the project's own programs switched off.
fn git(repository: &Repository, words: &[&OsStr], input: &[u8]) -> Result<()> {
    let mut command = Command::new("git");
    for variable in ["GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"] {
        command.env_remove(variable);
    }
    command.env("GIT_DIR", &repository.own).env("GIT_NO_LAZY_FETCH", "1").current_dir(&repository.own);
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]).args(words).stderr(Stdio::piped());
    let output = sibling::feed(&mut command, input).map_err(|_| Error::new("--git needs the git command on PATH"))?;
    if !output.status.success() {
        return Err(Error::new(format!(
            "git refused to move the refs: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(())
}

/// An update is run backwards to take it back when a later one has failed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forwards,
    Backwards,
}

impl Direction {
    /// What something is and what it becomes, given what it is `before` and `after` the update.
    fn ends<T>(self, before: T, after: T) -> (T, T) {
        match self {
            Direction::Forwards => (before, after),
            Direction::Backwards => (after, before),
        }
    }
}

/// One change that can be made in either direction.
enum Update<'a> {
    Refs(Vec<&'a Move>),
    /// A ref that only helps `git diff`. `git gc` does not keep its object, so it may be past bringing back.
    Hint(&'a Move),
    Head(&'a Move),
    /// The stash now, and as it will be.
    Stash(&'a [Stash], Vec<Stash>),
    /// Some paths of the index.
    Index(&'a Restaging),
}

/// A line for `git update-ref -z --stdin`.
fn ref_instruction(item: &Item, from: Option<String>, to: Option<String>) -> Vec<u8> {
    // Git leaves some of an operation's refs behind, so nobody knows what they are now.
    let is_known = !item.is_operation();
    let (verb, values) = match (from, to) {
        (None, Some(to)) if is_known => ("create ", format!("\0{to}\0")),
        (from, Some(to)) => ("update ", format!("\0{to}\0{}\0", from.unwrap_or_default())),
        (from, None) => ("delete ", format!("\0{}\0", from.unwrap_or_default())),
    };
    [verb.as_bytes(), item.name(), values.as_bytes()].concat()
}

/// The lines for `git update-index -z --index-info` that make some paths what they are in another index.
fn index_instructions(restaging: &Restaging, direction: Direction) -> Vec<u8> {
    let (from, to) = direction.ends(&restaging.from, &restaging.to);
    let mut instructions = Vec::new();
    for path in from.differing(to) {
        // Mode 0 removes every stage of the path.
        let removal = from.at(path).first().map(|version| format!("0 {}\t", version.id));
        let additions =
            to.at(path).iter().map(|version| format!("{:o} {} {}\t", version.mode, version.id, version.stage));
        for instruction in removal.into_iter().chain(additions) {
            instructions.extend([instruction.as_bytes(), path, b"\0"].concat());
        }
    }
    instructions
}

/// Makes the stash hold these entries, oldest first. Unless some only have to be added on top, it is built anew.
fn set_stash(repository: &Repository, wanted: &[Stash]) -> Result<()> {
    let mut now = repository.refs().stash();
    if !wanted.starts_with(&now) || now.is_empty() {
        git(repository, &["update-ref", "-d", "refs/stash"].map(OsStr::new), b"")?;
        now.clear();
    }
    for entry in &wanted[now.len()..] {
        let message = name::to_path(if entry.message.is_empty() { b"oops" } else { &entry.message });
        let words = ["update-ref", "--create-reflog", "refs/stash", &entry.id, "-m"].map(OsStr::new);
        git(repository, &[&words[..], &[message.as_os_str()]].concat(), b"")?;
    }
    Ok(())
}

impl Update<'_> {
    fn run(&self, repository: &Repository, direction: Direction) -> Result<()> {
        let run =
            |words: &[&str], input: &[u8]| git(repository, &words.iter().map(OsStr::new).collect::<Vec<_>>(), input);
        let ends = |one: &Move| {
            let [from, to] = [&one.from, &one.to].map(|value| value.as_ref().map(Value::text));
            direction.ends(from, to)
        };
        match self {
            Update::Refs(moves) => {
                let instruction = |one: &&Move| {
                    let (from, to) = ends(one);
                    ref_instruction(&one.item, from, to)
                };
                let instructions: Vec<u8> = moves.iter().flat_map(instruction).collect();
                run(&["update-ref", "-m", "oops", "--no-deref", "-z", "--stdin"], &instructions)
            }
            Update::Hint(one) => Update::Refs(vec![one]).run(repository, direction).or(Ok(())),
            Update::Head(one) => match ends(one) {
                (_, Some(name)) if name.starts_with("refs/") => {
                    run(&["symbolic-ref", "-m", "oops", "HEAD", &name], b"")
                }
                (_, Some(id)) => run(&["update-ref", "-m", "oops", "--no-deref", "HEAD", &id], b""),
                (_, None) => Ok(()),
            },
            Update::Stash(before, after) => {
                let (_, wanted) = direction.ends(*before, &after[..]);
                set_stash(repository, wanted)
            }
            Update::Index(restaging) => {
                run(&["update-index", "-z", "--index-info"], &index_instructions(restaging, direction))
            }
        }
    }
}

/// The updates in the order in which they run. Branches are deleted after HEAD has left them, unless the name is in the
/// way of a new one, as `a` is of `a/b`.
fn updates(plan: &RepositoryPlan) -> Vec<Update<'_>> {
    let reversal = &plan.reversal;
    let refs = reversal.moves.iter().filter(|one| matches!(one.item, Item::Ref(_) | Item::OperationRef(_)));
    let (hints, refs): (Vec<&Move>, Vec<&Move>) = refs.partition(|one| one.item.name() == b"AUTO_MERGE");
    let (deleted, written): (Vec<&Move>, Vec<&Move>) = refs.into_iter().partition(|one| one.to.is_none());
    let names: Vec<Name> = written.iter().map(|one| one.item.name().into()).collect();
    let names: key::Set = names.iter().collect();
    let (in_the_way, deleted) = deleted.into_iter().partition(|one| names.meets(one.item.name()));
    let mut updates = vec![Update::Refs(in_the_way), Update::Refs(written)];
    updates.extend(reversal.moves.iter().find(|one| one.item == Item::Head).map(Update::Head));
    updates.push(Update::Refs(deleted));
    updates.extend(hints.into_iter().map(Update::Hint));
    if reversal.moves.iter().any(|one| matches!(one.item, Item::Stash(_))) {
        updates.push(Update::Stash(&reversal.now.stash, plan.stash()));
    }
    updates.extend(reversal.restaging.iter().filter(|restaging| restaging.saved_in.is_none()).map(Update::Index));
    updates.retain(|update| !matches!(update, Update::Refs(moves) if moves.is_empty()));
    updates
}

/// A file or directory in a git directory that is about to be replaced or removed. The snapshot before has it.
struct Replacement {
    path: PathBuf,
    dir: Dir,
    name: Name,
    /// The temporary name of the new content, if there is any.
    staged: Option<Name>,
}

fn temp_name() -> Name {
    format!("{}{}", sys::TEMP_PREFIX, random_hex()).as_str().into()
}

impl Replacement {
    fn stage(reader: &Reader, git_dir: &std::path::Path, inside: &[u8], node: Node) -> Result<Replacement> {
        let path = git_dir.join(name::to_path(inside));
        // Taking the lock ourselves would leave it behind if we were killed.
        let lock = path.with_added_extension("lock");
        if lock.exists() {
            let lock = Name::from(lock.as_path());
            return Err(Error::new(format!(
                "{lock} exists, so git is at work there; wait for it, or remove that file"
            )));
        }
        let (parent, name) = key::split(inside).unwrap_or_default();
        fs_err::create_dir_all(git_dir.join(name::to_path(parent)))?;
        let dir = Dir::at_key(git_dir, parent).context(|| format!("cannot write {}", path.display()))?;
        let replacement = Replacement { path, dir, name: name.into(), staged: node.is_saved().then(temp_name) };
        if let Some(temp) = &replacement.staged {
            let stager = Stager::new(reader.objects, Progress::default());
            stager.write(&replacement.dir, temp, &Piece::whole(reader, inside.into(), node)?, Durability::Synced)?;
            if let Some((link, why)) = stager.finish().pop_first() {
                return Err(Error::new(format!("cannot write {link}: {why}")));
            }
        }
        Ok(replacement)
    }

    fn put_in_place(&self) -> std::io::Result<()> {
        let is_dir = self.dir.stat(&self.name).is_ok_and(|stat| stat.stamp.kind == sys::Kind::Dir);
        let aside = temp_name();
        if is_dir || self.staged.is_none() {
            sys::if_present(self.dir.replace(&self.name, &aside))?;
        }
        if let Some(temp) = &self.staged {
            self.dir.replace(temp, &self.name)?;
        }
        sys::if_present(remove_all(&self.dir, &aside))?;
        self.path.parent().map_or(Ok(()), sys::sync_dir)
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        if let Some(temp) = &self.staged {
            let _ = remove_all(&self.dir, temp);
        }
    }
}

fn replacements(plan: &RepositoryPlan, reader: &Reader) -> Result<Vec<Replacement>> {
    let Repository { own, common } = &plan.repository;
    let mut replacements = Vec::new();
    if let Some(view) = plan.reversal.restaging.as_ref().and_then(|restaging| restaging.saved_in.as_ref()) {
        replacements.push(Replacement::stage(reader, own, b"index", view.index)?);
    }
    for one in &plan.reversal.moves {
        let node = if let Some(Value::Node(node)) = one.to { node } else { Node::ABSENT };
        match &one.item {
            Item::OperationFile(name) => replacements.push(Replacement::stage(reader, own, name, node)?),
            Item::Setting(path) => replacements.push(Replacement::stage(reader, common, path, node)?),
            _ => {}
        }
    }
    Ok(replacements)
}

/// Makes all the updates of a plan. If git refuses one, the earlier ones are taken back. The plan's `files` must be in
/// place already.
pub fn carry_out(plan: &GitPlan, reader: &Reader) -> Result<()> {
    let mut files = Vec::new();
    let mut all_updates = Vec::new();
    for plan in plan.chosen() {
        files.extend(replacements(plan, reader)?);
        all_updates.extend(updates(plan).into_iter().map(|update| (&plan.repository, update)));
    }
    for (at, (repository, update)) in all_updates.iter().enumerate() {
        if let Err(error) = update.run(repository, Direction::Forwards) {
            for (repository, update) in all_updates[..=at].iter().rev() {
                let _ = update.run(repository, Direction::Backwards);
            }
            return Err(error);
        }
    }
    files.iter().try_for_each(|file| file.put_in_place().context(|| format!("cannot write {}", file.path.display())))
}
