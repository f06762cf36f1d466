//! The `oops-hook` command.

fn main() -> std::process::ExitCode {
    oops_hook::main()
}
