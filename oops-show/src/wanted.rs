//! Which rows are asked for, by ID or as records on standard input, and which store has each.

use std::{
    collections::HashSet,
    io::{self, IsTerminal},
};

use oops_common::{Error, Result, cli::Args, home, name::Name, record::Row};
use oops_store::{Store, identity, linked, root};

/// A row that is asked for. Its `id` may be any word that names a snapshot.
#[derive(Debug)]
pub struct Wanted {
    pub row: Row,
    /// Its place in the output.
    pub order: usize,
}

/// The rows that are asked for in one project.
pub struct Project {
    /// As the rows give it. It is empty for rows that were named by ID.
    root: Name,
    pub store: Store,
    pub rows: Vec<Wanted>,
}

pub fn by_project(args: &Args) -> Result<Vec<Project>> {
    let rows = if args.operands.is_empty() { from_stdin()? } else { from_operands(args) };
    let mut projects: Vec<Project> = Vec::new();
    for (order, row) in rows.into_iter().enumerate() {
        let root = row.snapshot.root();
        match projects.iter_mut().find(|project| project.root == root) {
            Some(project) => project.rows.push(Wanted { row, order }),
            None => projects.push(Project { root, store: store_of(args, &row)?, rows: vec![Wanted { row, order }] }),
        }
    }
    Ok(projects)
}

fn from_stdin() -> Result<Vec<Row>> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("which row? Give its ID, or try `oops log -p` for all of them"));
    }
    let mut rows = Row::read_stdin()?;
    // A turn shows all that its steps did, so they are dropped. A row from `oops-find` is only about its matches: it
    // stands for no step, and is never dropped.
    let is_whole = |row: &Row| row.matches.is_empty();
    let whole: HashSet<String> = rows.iter().filter(|row| is_whole(row)).map(|row| row.snapshot.id.clone()).collect();
    let is_shown_by_turn = |row: &Row| is_whole(row) && row.step_of.as_ref().is_some_and(|turn| whole.contains(turn));
    rows.retain(|row| !is_shown_by_turn(row));
    Ok(rows)
}

fn from_operands(args: &Args) -> Vec<Row> {
    let mut rows = Vec::new();
    for word in &args.operands {
        let mut row = Row::default();
        row.snapshot.id = word.to_string_lossy().into_owned();
        rows.push(row);
    }
    rows
}

fn store_of(args: &Args, row: &Row) -> Result<Store> {
    if row.snapshot.root.is_empty() {
        return linked::store_at(&args.dir()?, Some(&row.snapshot.id));
    }
    let state_dir = home::state_dir()?;
    let root = identity::current(&state_dir, &row.snapshot.root().to_path())?;
    Store::open(&state_dir, &root)?.ok_or_else(|| Error::new(root::explain_empty(&state_dir, &root)))
}
