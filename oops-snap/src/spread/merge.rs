//! One answer for the agent out of the answers of several projects.

use std::path::Path;

use oops_common::{
    Result,
    name::Name,
    record::{Notice, Record},
    term,
};

use crate::answer::Answer;

/// Adds what another project has to tell to an answer.
pub fn add_news(answer: &mut Answer, root: &Path, other: Result<Answer>) {
    let Record::Snapshot(snapshot) = &mut answer.record else { return };
    let news = &mut snapshot.news;
    let is_there = root.is_dir();
    let root = Name::from(root);
    let more = match other.map(|other| other.record) {
        Ok(Record::Snapshot(other)) => other.news,
        Ok(_) => return,
        Err(error) => {
            let text = format!("oops is not protecting {root}: {}.", term::one_line(&error.message));
            // The user is told once a turn, and again before each risky call.
            let occasion = if snapshot.risky { &snapshot.id } else { snapshot.turn.as_ref().unwrap_or(&snapshot.id) };
            news.notices.push(Notice { key: format!("{occasion} {root}"), text });
            return;
        }
    };
    let with_root = |notice: Notice| Notice {
        key: format!("{} {root}", notice.key),
        text: format!("oops, in {root}: {}", notice.text),
    };
    news.notices.extend(more.notices.into_iter().map(with_root));
    news.prune_due |= more.prune_due;
    // If the other project is gone, the call has named it, and the call's own project has counted the loss already.
    if !is_there {
        return;
    }
    let Some(more) = more.damage else { return };
    match &mut news.damage {
        Some(damage) => {
            damage.deleted = damage.deleted.max(more.deleted);
            damage.lost_git |= more.lost_git;
            damage.replaced_git |= more.replaced_git;
        }
        None => news.damage = Some(more),
    }
}
