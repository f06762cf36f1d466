//! Moving refs. This is the one place where oops runs `git`: only git can take its own locks in
//! either ref format, and move many refs in one transaction.

use std::{
    ffi::OsStr,
    process::{Command, Stdio},
};

use oops_common::{
    Context, Error, Result,
    name::{self, Name},
    record::RefMove,
    sibling,
};
use oops_store::{
    durable::Temp,
    git::{Repository, Stash},
    objects::Objects,
};

use super::{GitPlan, HEAD, RepositoryPlan};

/// Runs git on a repository, with the project's own programs switched off.
fn git(repository: &Repository, words: &[&OsStr], input: &[u8]) -> Result<()> {
    let mut command = Command::new("git");
    for variable in ["GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"] {
        command.env_remove(variable);
    }
    command.env("GIT_DIR", &repository.own).env("GIT_NO_LAZY_FETCH", "1").current_dir(&repository.own);
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]).args(words).stderr(Stdio::piped());
    let output = sibling::feed(&mut command, input).map_err(|_| Error::new("--git needs the git command on PATH"))?;
    match output.status.success() {
        true => Ok(()),
        false => {
            Err(Error::new(format!("git refused to move the refs: {}", String::from_utf8_lossy(&output.stderr).trim())))
        }
    }
}

/// One change that can be made in either direction.
enum Step<'a> {
    Refs(Vec<&'a RefMove>),
    Head(&'a RefMove),
    Stash(&'a [Vec<Stash>; 2]),
}

impl Step<'_> {
    fn take(&self, repository: &Repository, forwards: bool) -> Result<()> {
        let run =
            |words: &[&str], input: &[u8]| git(repository, &words.iter().map(OsStr::new).collect::<Vec<_>>(), input);
        let ends = |one: &RefMove| {
            if forwards { (one.from.clone(), one.to.clone()) } else { (one.to.clone(), one.from.clone()) }
        };
        match self {
            Step::Refs(moves) => {
                let order = |one: &&RefMove| {
                    let (verb, values) = match ends(one) {
                        (Some(from), Some(to)) => ("update ", format!("\0{to}\0{from}\0")),
                        (None, to) => ("create ", format!("\0{}\0", to.unwrap_or_default())),
                        (Some(from), None) => ("delete ", format!("\0{from}\0")),
                    };
                    [verb.as_bytes(), &one.name, values.as_bytes()].concat()
                };
                run(
                    &["update-ref", "-m", "oops", "--no-deref", "-z", "--stdin"],
                    &moves.iter().flat_map(order).collect::<Vec<_>>(),
                )
            }
            Step::Head(one) => match ends(one).1 {
                Some(name) if name.starts_with("refs/") => run(&["symbolic-ref", "-m", "oops", "HEAD", &name], b""),
                Some(id) => run(&["update-ref", "-m", "oops", "--no-deref", "HEAD", &id], b""),
                None => Ok(()),
            },
            Step::Stash(stacks) => {
                let (now, wanted) = (repository.refs().stash(), &stacks[usize::from(forwards)]);
                let kept = if wanted.starts_with(&now) {
                    now.len()
                } else {
                    run(&["update-ref", "-d", "refs/stash"], b"").map(|()| 0)?
                };
                wanted[kept..].iter().try_for_each(|entry| {
                    let message = name::to_path(if entry.message.is_empty() { b"oops" } else { &entry.message });
                    let words = ["update-ref", "--create-reflog", "refs/stash", &entry.id, "-m"].map(OsStr::new);
                    git(repository, &[&words[..], &[message.as_os_str()]].concat(), b"")
                })
            }
        }
    }
}

fn steps(plan: &RepositoryPlan) -> impl Iterator<Item = (&Repository, Step<'_>)> {
    let refs: Vec<_> = plan.moves.iter().filter(|one| one.name.starts_with(b"refs/")).collect();
    let steps = [
        (!refs.is_empty()).then_some(Step::Refs(refs)),
        plan.moves.iter().find(|one| *one.name == *HEAD).map(Step::Head),
        (plan.stash[0] != plan.stash[1]).then_some(Step::Stash(&plan.stash)),
    ];
    steps.into_iter().flatten().map(|step| (&plan.repository, step))
}

/// Moves everything in a plan, or on an error nothing. Its files are in place already.
pub fn carry_out(plan: &GitPlan, objects: &Objects) -> Result<()> {
    let mut files = Vec::new();
    for (dir, name, id) in plan.repositories.iter().flat_map(|plan| &plan.replaced) {
        // Taking the lock ourselves would leave it behind if we were killed.
        let lock = dir.join(format!("{name}.lock"));
        if lock.exists() {
            let lock = Name::from(lock.as_path());
            return Err(Error::new(format!(
                "{lock} exists, so git is at work there; wait for it, or remove that file"
            )));
        }
        let temp = Temp::holding(dir, &objects.read(*id)?)?;
        // A config may hold a token, and be private for that reason.
        dir.join(name).metadata().map_or(Ok(()), |old| temp.file.set_permissions(old.permissions()))?;
        files.push((temp, dir.join(name)));
    }
    let steps: Vec<_> = plan.repositories.iter().flat_map(steps).collect();
    for (at, (repository, step)) in steps.iter().enumerate() {
        if let Err(error) = step.take(repository, true) {
            steps[..=at].iter().rev().for_each(|(repository, step)| drop(step.take(repository, false)));
            return Err(error);
        }
    }
    files
        .into_iter()
        .try_for_each(|(temp, path)| temp.publish(&path).context(|| format!("cannot write {}", path.display())))
}
