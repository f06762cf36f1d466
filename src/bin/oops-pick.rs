//! The `oops-pick` command.

fn main() -> std::process::ExitCode {
    oops_pick::main()
}
