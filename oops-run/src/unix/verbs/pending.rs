//! Finding the pending sandbox that a diff, a commit or a discard works on.

use oops_common::{Error, Result, cli::Args, name::Name, term};

use crate::{
    cli::Backend,
    unix::{backend::namespace, layout, sandbox::Sandbox, tell::tell, trash},
};

/// What is going to be done with a sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// It is locked first.
    Change,
}

impl Access {
    /// What a commit or a discard needs.
    pub fn unless_dry_run(args: &Args) -> Access {
        if args.has("--dry-run") { Access::Read } else { Access::Change }
    }
}

/// The pending sandbox that covers the working directory. If there is none, the user has been told.
pub fn find(args: &Args, access: Access) -> Result<Option<Sandbox>> {
    let home = layout::home()?;
    let dir = args.dir()?;
    let mut found = Sandbox::covering(&home, &dir);
    if access == Access::Change
        && let Some(sandbox) = &mut found
    {
        sandbox.lock()?;
        // Someone has ended it meanwhile, and taking the lock has made its directory again.
        if !sandbox.is_pending() {
            sandbox.remove()?;
            found = None;
        }
    }
    if let Some(sandbox) = found {
        if sandbox.backend() == Backend::Overlay {
            namespace::override_modes();
        }
        return Ok(Some(sandbox));
    }

    if !dir.is_dir() {
        return Err(Error::new(format!("{} is not a directory", Name::from(&*dir))));
    }
    tell(format!("no sandbox is pending in {}", Name::from(&*dir)));
    for below in Sandbox::all(&home).iter().filter(|other| other.dir.starts_with(&dir)) {
        term::say(format!("There is one below it: add `-C {}`.", term::quote(&below.name())));
    }
    if access == Access::Change {
        trash::empty_soon(&home);
    }
    Ok(None)
}
