//! The settings file that `install` and `uninstall` change.

use std::path::{Path, PathBuf};

use oops_common::{Error, Exit, Result, cli::Args, digest, name::Name};
use oops_hosts::{Format, Host, our_hooks, settings, shown};
use serde_json::{Value, json};

use super::{file::TextFile, output, receipt::Receipt, wiring};
use crate::state::Notes;

/// Which files are accepted.
#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// Only one that the host would read.
    AsTheHost,
    /// Any JSON, since our hooks can still be taken out of it.
    AnyJson,
}

/// A settings file, and what it was before oops came.
pub struct Target {
    pub path: PathBuf,
    pub file: TextFile,
    pub settings: Value,
    /// Its text without our hooks, or `None` if there would be no file.
    pub original: Option<String>,
}

impl Target {
    /// The user's file, or with `--project` the project's.
    pub fn open(args: &Args, host: Host, strictness: Strictness) -> Result<Target> {
        if !args.has("--project") {
            return Target::at(host.user_file()?, host, strictness);
        }
        let dir = args.dir()?;
        if !dir.is_dir() {
            return Err(Error::new(format!("{} is not a directory", dir.display())));
        }
        Target::at(host.project_file(&wiring::project_root(&dir)), host, strictness)
    }

    pub fn at(path: PathBuf, host: Host, strictness: Strictness) -> Result<Target> {
        Target::read(&path, host, strictness)
            .map_err(|error| Error::new(format!("{} was left alone: {error}. Mend it and try again.", shown(&path))))
    }

    fn read(path: &Path, host: Host, strictness: Strictness) -> Result<Target> {
        let file = TextFile::read(path)?;
        let settings = match (wiring::load(host, &file), &file.text) {
            (Err(error), Some(text)) if strictness == Strictness::AnyJson => {
                settings::parse_leniently(text).or(Err(error))?
            }
            (loaded, _) => loaded?,
        };
        let original = match &file.text {
            _ if matches!(host.format(), Format::Script { .. }) => None,
            Some(text) if !our_hooks(&settings).is_empty() => {
                let receipt: Receipt = receipts().get(&receipt_name(&file)).unwrap_or_default();
                receipt.restore(settings::without_hooks(text)?)
            }
            text => text.clone(),
        };
        Ok(Target { path: path.into(), file, settings, original })
    }

    /// Notes how to get the original back from the text that is about to be installed.
    pub fn keep_receipt(&self, installed: &str) -> Result<()> {
        let receipt = Receipt::new(self.original.as_deref(), &settings::without_hooks(installed)?);
        receipts().set(&receipt_name(&self.file), &receipt)
    }

    /// Gives the file its original text back.
    pub fn restore(&self) -> Result<()> {
        self.file.replace(self.original.as_deref())?;
        receipts().remove(&receipt_name(&self.file));
        Ok(())
    }

    pub fn report(&self, args: &Args, mut record: Value, text: &str) -> Result<Exit> {
        record["settings"] = json!(Name::from(self.path.as_path()));
        output::print(args, text, &record)?;
        Ok(Exit::Done)
    }
}

/// The receipts of all installs. Their lock keeps two installs apart.
pub fn receipts() -> Notes {
    Notes::on("installs")
}

fn receipt_name(file: &TextFile) -> String {
    digest::short(file.real.as_os_str().as_encoded_bytes())
}
