//! The `oops-show` command.

fn main() -> std::process::ExitCode {
    oops_show::main()
}
