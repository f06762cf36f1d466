//! The `oops-find` command.

fn main() -> std::process::ExitCode {
    oops_find::main()
}
