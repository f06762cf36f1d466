//! The `oops-prune` command.

fn main() -> std::process::ExitCode {
    oops_prune::main()
}
