//! The `oops-watch` command.

fn main() -> std::process::ExitCode {
    oops_watch::main()
}
