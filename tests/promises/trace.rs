//! Watching one thread's system calls with strace, and injecting a fault into one of them.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use crate::{
    rig,
    scene::Scene,
    support::{self, Ran},
};

/// Every call that changes a file or makes it durable. `?` allows for those that a processor lacks.
pub const WRITES: &str = "openat,?open,write,pwrite64,writev,copy_file_range,?mkdir,mkdirat,?rename,?renameat,renameat2,\
    ?unlink,unlinkat,?rmdir,symlinkat,linkat,?chmod,fchmod,fchmodat,fchownat,utimensat,ftruncate,fsync,fdatasync,syncfs";

/// strace counts calls for each thread. With one worker, these two make all the writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Thread {
    Main,
    Worker,
    /// Both, for a tool that does not wait for a tracer. A fault strikes whichever gets to its number first.
    Either,
    /// The main thread of a tool that is refused any other. A snapshot then makes all its writes there.
    Only,
}

pub fn works() -> bool {
    let script = "sleep 60 >&- 2>&- & echo $(strace -o /dev/null -p $! 2>&1 | (head -1; kill $!))";
    let works = rig::empty().run(script).stdout.contains("attached");
    if !works {
        support::skip("strace cannot attach to a process here");
    }
    works
}

/// Runs a scene's command with strace on one thread, and gives the trace too.
pub fn run(scene: &Scene, thread: Thread, options: &str) -> (Ran, String) {
    let strace = format!("strace -y -o $TMPDIR/trace {options}");
    let ran = match thread {
        Thread::Main => scene.run(&format!("env RAYON_NUM_THREADS=1 {strace}")),
        Thread::Either => scene.run(&format!("env RAYON_NUM_THREADS=1 {strace} -f")),
        Thread::Worker => attached(scene, &strace),
        Thread::Only => {
            // strace injects faults only into calls that it traces.
            let strace = strace.replace("-e trace=", "-e trace=clone,?clone3,");
            scene.run(&format!("{strace} -f -e inject=clone,?clone3:error=EAGAIN"))
        }
    };
    let trace = fs::read_to_string(scene.world.top.join("tmp/trace")).unwrap();
    (ran, trace.split_inclusive('\n').filter(|line| !line.contains(" clone")).collect())
}

fn attached(scene: &Scene, strace: &str) -> Ran {
    let start = |script: String| {
        let mut shell = scene.world.command("bash");
        shell.args(["-c", &script]).env("RAYON_NUM_THREADS", "1");
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let mut tool = start(format!("umask 022; exec {} {}", rig::unprivileged(), scene.command));
    let worker = loop {
        assert!(tool.try_wait().unwrap().is_none(), "it did not wait for its input");
        let threads = fs::read_dir(format!("/proc/{}/task", tool.id())).unwrap();
        let mut threads = threads.map(|thread| thread.unwrap().file_name().into_string().unwrap());
        match threads.find(|thread| *thread != tool.id().to_string()) {
            Some(worker) => break worker,
            None => std::thread::sleep(std::time::Duration::from_millis(1)),
        }
    };
    let mut tracer = start(format!("exec {strace} -p {worker}"));
    let (mut messages, mut first) = (BufReader::new(tracer.stderr.take().unwrap()), String::new());
    messages.read_line(&mut first).unwrap();
    assert!(first.contains("attached"), "{first}");
    tool.stdin.take().unwrap().write_all(scene.input.as_bytes()).unwrap();
    let output = tool.wait_with_output().unwrap();
    tracer.wait().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code().unwrap_or(137), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Each call in a trace that is `wanted`, as its name and its number among its thread's calls of that name.
pub fn calls(trace: &str, wanted: impl Fn(&str, &str) -> bool) -> Vec<(String, usize)> {
    let (mut seen, mut calls) = (BTreeMap::<&str, usize>::new(), Vec::new());
    for (thread_and_name, rest) in trace.lines().filter_map(|line| line.split_once('(')) {
        let (name, number) = (thread_and_name.rsplit(' ').next().unwrap(), seen.entry(thread_and_name).or_default());
        *number += 1;
        calls.extend(wanted(name, rest).then(|| (name.to_owned(), *number)));
    }
    calls
}

/// Whether one of [`WRITES`] does write.
pub fn is_write(name: &str, rest: &str) -> bool {
    !name.starts_with("open") || rest.contains("O_CREAT")
}
