//! The `oops-run` command.

fn main() -> std::process::ExitCode {
    oops_run::main()
}
