//! The tools from end to end, with no shell and no git, so that every system runs this. The tests make each change themselves,
//! between the two events that an agent would send.

mod desk;
mod everyday;
mod files;
mod paths;
mod spelling;
