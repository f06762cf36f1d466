//! The `oops-snap` command.

fn main() -> std::process::ExitCode {
    oops_snap::main()
}
