//! Databases, and what can be told about a program that has no rule.

use super::{super::arg::joined, *};

/// Words that destroy data when a command has them in this order, whatever launches it.
const DESTRUCTIVE: &[&str] = &[
    "migrate reset",
    "db reset",
    "db drop",
    "database reset",
    "database drop",
    "push --force-reset",
    "push --accept-data-loss",
    "db:reset|db:drop|db:purge|db:wipe|db:schema:load|db:migrate:reset|db:truncate_all|db:seed:replant",
    "migrate:fresh|migrate:reset|migrate:refresh|schema:drop|doctrine:database:drop|ecto.drop|ecto.reset",
    "manage.py|django-admin flush|reset_db",
    "alembic downgrade",
    "flyway clean",
    "dropdb",
    "mysqladmin drop",
    "docker|docker-compose|podman down -v|--volumes",
    "docker|podman volume|system rm|prune",
    "terraform|tofu|pulumi destroy",
    "hg|svn|jj revert|purge|restore|abandon",
];

/// Tools whose subcommand, one of these, runs the rest of the line.
const RUNNERS: &str = "uv poetry pipenv pdm bundle npm pnpm yarn";

pub fn unknown(shell: &mut Shell, call: &Call) {
    let asks_version = matches!(call.args, [only] if only.is("--version"));
    if asks_version && listed("node npm python python3 rustc cargo go java", call.name) {
        return;
    }
    let has = |phrase: &&str| {
        let mut words =
            std::iter::once(call.name).chain(call.args.iter().filter_map(|arg| arg.text.rsplit('/').next()));
        phrase.split(' ').all(|choices| words.any(|word| choices.split('|').any(|choice| choice == word)))
    };
    shell.verdict.at_least(if DESTRUCTIVE.iter().any(has) { Risky } else { Write });
    let project = shell.place.project();
    let leads_away = |glob: &&Arg| shell.locate(glob).is_some_and(|path| !path.starts_with(project));
    let globs: Vec<Arg> = call.args.iter().filter(|arg| arg.pattern.is_some()).filter(leads_away).cloned().collect();
    let matches = shell.matched(&globs);
    shell.mention(&matches);
    if let [verb, command @ ..] = call.args
        && listed(RUNNERS, call.name)
        && listed("run exec dlx", &verb.text)
    {
        shell.subshell(|shell| shell.run_for(call, &Options::leading(command, "").operands));
    }
}

/// A database's command-line client.
pub fn client(shell: &mut Shell, call: &Call) {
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
                Some(option) if listed("cmd init separator", option) => drop(args.next()),
                Some(_) => {}
                None if arg.is(":memory:") => break,
                None => return shell.changes(class, Modify, arg),
            }
        }
    }
}
