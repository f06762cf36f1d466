//! Calling another oops tool.

use std::{
    env,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    thread,
};

use crate::{
    Context, Error, Result, jsonl,
    record::{CallRequest, Record, Request},
    term,
};

/// Where a tool is: beside this executable, or else wherever `PATH` finds it.
pub fn path(tool: &str) -> PathBuf {
    let beside = env::current_exe().map(|me| me.with_file_name(format!("{tool}{}", env::consts::EXE_SUFFIX)));
    beside.ok().filter(|path| path.is_file()).unwrap_or_else(|| tool.into())
}

/// A command that runs a tool.
pub fn command(tool: &str) -> Command {
    #[cfg(windows)]
    crate::win32::keep_streams_from_children();
    Command::new(path(tool))
}

/// What to say when a tool will not start.
pub fn cannot_run(command: &Command) -> String {
    format!("cannot run {} (install all the oops tools in one directory)", command.get_program().display())
}

/// Runs a command on `input`, and collects its standard output. Standard error goes where the
/// command says.
pub fn feed(command: &mut Command, input: &[u8]) -> Result<Output> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = spawned.context(|| cannot_run(command))?;
    let stdin = child.stdin.take();
    thread::scope(|scope| {
        // A command that does not read its input says why itself.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output().context(|| cannot_run(command))
    })
}

/// Runs a command with no input, and collects its standard output. What it says on standard error is dropped.
pub fn quiet_output(command: &mut Command) -> Result<Output> {
    feed(command.stderr(Stdio::null()), b"")
}

/// Sends one request to `oops-snap`, and gives its answer unless that is an error.
pub fn snap(request: &Request) -> Result<Record> {
    snap_with(&mut command("oops-snap"), &request.clone().into())
}

/// The same, with a `command` for `oops-snap` that the caller has set up.
pub fn snap_with(command: &mut Command, request: &CallRequest) -> Result<Record> {
    let output = feed(command.arg("--stdin"), jsonl::line(request).as_bytes())?;
    match jsonl::parse(&output.stdout).unwrap_or_default().pop() {
        Some(Record::Error { message }) => Err(Error::new(message)),
        Some(record) => Ok(record),
        None => Err(Error::new(format!("oops-snap gave no answer ({})", output.status))),
    }
}

/// Passes on what `oops-hook` has to say if a project's agent, or with none every agent, is no longer wired.
pub fn warn_if_unwired(root: &Path, agent: Option<&str>) {
    let mut command = command("oops-hook");
    command.args(["wired", "--text", "-C"]).arg(root).args(agent.iter().flat_map(|agent| ["--agent", agent]));
    if let Ok(answer) = quiet_output(&mut command)
        && !answer.status.success()
        && !answer.stdout.is_empty()
    {
        term::say(String::from_utf8_lossy(&answer.stdout).trim_end());
    }
}

/// Starts a command that outlives this process and holds none of its streams.
pub fn detach(command: &mut Command) -> Result<()> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        // With no console at all, each program that it starts would open a window.
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW);
        crate::win32::keep_streams_from_children();
    }
    let spawned = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    spawned.map(drop).context(|| cannot_run(command))
}
