//! The events that oops hooks into, and what each means.

/// What an event means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// A session begins.
    Start,
    /// The user sends a prompt.
    Prompt,
    /// The user types a command such as `/oops`.
    Slash,
    /// A call is about to run.
    Before,
    /// A call has ended.
    After,
    /// A turn ends, and the user sees what the hook says.
    Stop,
    /// A turn ends, and nobody reads the hook's answer.
    Abort,
}

/// A client's version.
pub type Version = [u32; 3];

/// An event that `install` wires.
#[derive(Clone, Copy, Debug)]
pub struct Hook {
    /// The host's name for it.
    pub event: &'static str,
    /// What it means.
    pub moment: Moment,
    /// The oldest client that is known to have it.
    pub since: Version,
}

/// One that every version of its client has.
pub const fn hook(event: &'static str, moment: Moment) -> Hook {
    Hook { event, moment, since: [0; 3] }
}
