//! Words what `oops-snap` has found, for the user and for the model.

use oops_common::{
    record::{Damage, News, Restored},
    term,
};
use oops_hosts::{Host, Reply};

use crate::state::Notes;

/// Adds the news to a reply. The user hears of each matter once in a session.
pub fn tell(news: News, host: Host, session: &Notes, reply: &mut Reply) {
    for notice in news.notices {
        if session.is_new(&notice.key) {
            reply.notices.push(signed(notice.text));
        }
    }
    if let Some(damage) = &news.damage
        && let Some(warning) = warning(damage, host)
        && session.is_new(&format!("damage {}", damage.id))
    {
        reply.notices.push(warning);
    }
    if let Some(restored) = &news.restored
        && restored.count > 0
    {
        reply.note = Some(note(restored));
    }
}

/// A notice that begins with our name, and does not have it twice.
fn signed(text: String) -> String {
    if text.starts_with("oops") { text } else { format!("oops: {text}") }
}

/// From this many deleted files on, a turn is worth a word.
const MANY_FILES: usize = 10;

fn warning(damage: &Damage, host: Host) -> Option<String> {
    if damage.replaced_git {
        let id = &damage.id;
        return Some(format!(
            "oops: this turn replaced a .git directory. To take it back: `oops revert {id} --git` in a terminal."
        ));
    }
    let lost = match (damage.deleted >= MANY_FILES, damage.lost_git) {
        (true, true) => format!("{} files and a .git directory", damage.deleted),
        (true, false) => format!("{} files", damage.deleted),
        (false, true) => "a .git directory".into(),
        (false, false) => return None,
    };
    let inside = if host.skill().is_some() { format!(", or `/oops revert {}` here", damage.id) } else { String::new() };
    Some(format!("oops: this turn deleted {lost}. To take it back: `oops revert {}` in a terminal{inside}.", damage.id))
}

/// Tells the model of a restore, so that it does not make the same changes again.
fn note(restored: &Restored) -> String {
    let unnamed = restored.count.saturating_sub(restored.paths.len());
    let more = term::and_more(unnamed).map(|more| format!(" {more}")).unwrap_or_default();
    format!(
        "The user has put these files back to an earlier state, on purpose: {}{more}. \
         Read them again before you rely on them, and do not redo those changes unless asked.",
        restored.paths.join(", ")
    )
}
