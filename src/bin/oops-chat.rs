//! The `oops-chat` command.

fn main() -> std::process::ExitCode {
    oops_chat::main()
}
