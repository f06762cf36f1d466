//! Starting the program `oops-snap`, to learn what a project holds now. It is the only code that scans a project.
//!
//! Each function here starts a process and waits for its scan. [`Present`](crate::present::Present) and
//! [`held::settle`](crate::held::settle) call them, and so start it too.

use oops_common::{
    Error, Result,
    record::{CallRequest, Present, Record, Request},
    sibling,
};

use crate::{Id, Store, state::State};

/// Has `oops-snap` describe the project as it is now: its files, and the commit that is checked out. The state lasts
/// while the caller holds a lock on the store.
pub fn peek(store: &Store, request: Request) -> Result<(State, Option<String>)> {
    run(store, request.into())
}

/// Like [`peek`], for a caller that only shows things. It is quicker where the project has a watcher.
pub fn glance(store: &Store, request: Request) -> Result<(State, Option<String>)> {
    let mut call = CallRequest::from(request);
    call.glance = true;
    run(store, call)
}

fn run(store: &Store, mut call: CallRequest) -> Result<(State, Option<String>)> {
    call.request.root = Some(store.root.as_path().into());
    call.request.peek = true;
    let answer = sibling::snap_with(&mut sibling::command("oops-snap"), &call)?;
    if let Record::Present(Present { tree, side, head, .. }) = answer
        && let Some(tree) = Id::parse(&tree)
        && let Some(side) = Id::parse(&side)
    {
        return Ok((State { tree, side }, head));
    }
    Err(Error::new("oops-snap is of another release; install all the tools together"))
}
