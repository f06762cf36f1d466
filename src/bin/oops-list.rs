//! The `oops-list` command.

fn main() -> std::process::ExitCode {
    oops_list::main()
}
