//! The `oops-restore` command.

fn main() -> std::process::ExitCode {
    oops_restore::main()
}
