//! The `oops-restore` command.

/// Runs the command.
pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
