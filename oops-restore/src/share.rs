//! One project's part of a restore, as the preview, the diff and the report take it.

use crate::{draft::Draft, request::RestoreRequest};

/// A request and its draft. Of several shares, the first is that of the timeline which has the row.
#[derive(Clone, Copy)]
pub struct Share<'a> {
    pub request: &'a RestoreRequest,
    pub draft: &'a Draft,
}

impl<'a> Share<'a> {
    /// Gives each request its draft.
    pub fn pair(requests: &'a [RestoreRequest], drafts: impl IntoIterator<Item = &'a Draft>) -> Vec<Share<'a>> {
        requests.iter().zip(drafts).map(|(request, draft)| Share { request, draft }).collect()
    }
}
