//! What can be told about a program that has no rule.

use super::invocation::Invocation;
use crate::{
    arg::Arg,
    class::Class::{Risky, Write},
    options::{Options, listed},
    shell::Shell,
};

/// Words that destroy data when a command has them in this order, whatever launches it. A `|` parts alternatives.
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

pub fn judge(shell: &mut Shell, call: &Invocation) {
    let asks_version = matches!(call.args, [only] if only.is("--version"));
    if asks_version && listed("node npm python python3 rustc cargo go java", call.name) {
        return;
    }
    let destroys = DESTRUCTIVE.iter().any(|phrase| has_phrase(call, phrase));
    shell.verdict.at_least(if destroys { Risky } else { Write });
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

/// Whether the words of one of [`DESTRUCTIVE`] come in order, with any others between them.
fn has_phrase(call: &Invocation, phrase: &str) -> bool {
    let mut words = std::iter::once(call.name).chain(call.args.iter().filter_map(|arg| arg.text.rsplit('/').next()));
    phrase.split(' ').all(|choices| words.any(|word| choices.split('|').any(|choice| choice == word)))
}
