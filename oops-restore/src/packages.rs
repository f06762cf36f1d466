//! The advice to install packages again when a restore changes a lockfile.

use oops_store::key;

use crate::plan::Plan;

/// Lockfiles, and the command that makes the installed packages match each.
const LOCKFILES: &[(&str, &str)] = &[
    ("package-lock.json", "npm install"),
    ("npm-shrinkwrap.json", "npm install"),
    ("yarn.lock", "yarn install"),
    ("pnpm-lock.yaml", "pnpm install"),
    ("bun.lock", "bun install"),
    ("bun.lockb", "bun install"),
    ("deno.lock", "deno install"),
    ("poetry.lock", "poetry install"),
    ("uv.lock", "uv sync"),
    ("pdm.lock", "pdm sync"),
    ("Pipfile.lock", "pipenv sync"),
    ("Gemfile.lock", "bundle install"),
    ("composer.lock", "composer install"),
    ("Podfile.lock", "pod install"),
    ("pubspec.lock", "dart pub get"),
    ("mix.lock", "mix deps.get"),
    ("Cargo.lock", "cargo build"),
    ("go.sum", "go mod download"),
];

/// What to do about the installed packages, if a lockfile changes.
pub fn install_again(plan: &Plan) -> Option<String> {
    plan.actions.keys().find_map(|path| {
        let (_, command) = LOCKFILES.iter().find(|(name, _)| name.as_bytes() == key::base(path))?;
        Some(format!("Installed packages do not go back with {path}: install them again (`{command}`)."))
    })
}
