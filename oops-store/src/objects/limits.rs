//! The sizes at which objects are treated differently.

/// From this size on a file is streamed, and is never packed with anything but its own other versions.
pub const LARGE: u64 = 1 << 20;

/// The most that is ever read into memory as one object.
pub(super) const MAX_IN_MEMORY: u64 = 1 << 30;
