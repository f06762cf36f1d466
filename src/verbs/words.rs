//! Reading and rearranging the words after a verb, where they decide which tool is run, or how.

use std::ffi::OsString;

use oops_common::{Error, Result, cli::Args};
use oops_store::{linked, log::Log};

/// Whether a flag is among the words before `--`.
pub fn has_flag(words: &[OsString], flag: &str) -> bool {
    words.iter().take_while(|word| *word != "--").any(|word| word == flag)
}

/// The words for `oops-snap`, with the one operand made the value of `--adopt`.
pub fn for_adopt(mut words: Vec<OsString>) -> Result<Vec<OsString>> {
    let args = oops_snap::TOOL.parse(words.clone())?;
    let operands: Vec<&OsString> = args.operands.iter().chain(&args.rest).collect();
    let [operand] = operands[..] else {
        return Err(Error::usage("name the one path that the project had before; `oops list --projects` shows them"));
    };
    words.retain(|word| word != "--");
    let at = words.iter().rposition(|word| word == operand).unwrap_or_default();
    words.insert(at, "--adopt".into());
    Ok(words)
}

pub fn without(flag: &str, mut words: Vec<OsString>) -> Vec<OsString> {
    if let Some(at) = words.iter().position(|word| word == flag) {
        words.remove(at);
    }
    words
}

/// Whether the first operand of `oops diff` stands for a snapshot, and not for a file.
pub fn starts_with_id(words: &[OsString]) -> bool {
    let Ok(args) = oops_restore::TOOL.parse(words.to_vec()) else { return false };
    let Some(word) = args.operands.first().filter(|word| !is_file(&args, word)) else { return false };
    word.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit) || names_a_snapshot(&args, word)
}

pub fn starts_with_two_ids(words: &[OsString]) -> bool {
    let Ok(args) = oops_show::TOOL.parse(words.to_vec()) else { return false };
    let [first, second, ..] = &args.operands[..] else { return false };
    !is_file(&args, first) && !is_file(&args, second) && names_a_snapshot(&args, second)
}

fn is_file(args: &Args, word: &OsString) -> bool {
    args.dir().is_ok_and(|dir| dir.join(word).exists())
}

/// The timeline is asked, because a word that is no file now may be the name of a deleted one.
fn names_a_snapshot(args: &Args, word: &OsString) -> bool {
    let word = word.to_string_lossy();
    let store = args.dir().and_then(|dir| linked::store_at(&dir, Some(&word)));
    store.and_then(|store| Log::read(&store)).is_ok_and(|log| oops_store::log::is_address(&log.entries, &word))
}
