//! The command-line clients of databases.

use super::invocation::Invocation;
use crate::{
    arg::joined,
    class::Class::{Risky, Write},
    naming::FileAction::Modify,
    options::listed,
    shell::Shell,
};

/// The words of its statements tell whether it destroys data. Only a database in a file can be named.
pub fn client(shell: &mut Shell, call: &Invocation) {
    let text = format!("{} {}", joined(call.args), joined(&call.input)).to_lowercase();
    let has = |verbs| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| listed(verbs, word));
    let destroys = has("drop truncate delete update replace restore dropdatabase deletemany flushall flushdb");
    let class = if destroys { Risky } else { Write };
    shell.verdict.at_least(class);
    // A query must not name the file: undoing it would take back what the application wrote meanwhile.
    let only_asks = has("select tables schema dump pragma") && !destroys && !has("insert create alter read import");
    if listed("sqlite sqlite3 duckdb", call.name) && !only_asks {
        let mut args = call.args.iter();
        while let Some(arg) = args.next() {
            match arg.text.strip_prefix('-') {
                Some(option) if listed("cmd init separator", option) => {
                    args.next();
                }
                Some(_) => {}
                None if arg.is(":memory:") => break,
                None => return shell.changes(class, Modify, arg),
            }
        }
    }
}
