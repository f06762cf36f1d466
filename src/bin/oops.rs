//! The `oops` command.

fn main() -> std::process::ExitCode {
    oops_toolkit::verbs::main()
}
