//! Databases in use. SQLite's own library, through Python, is the judge.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
};

use crate::{
    field, hidden,
    support::{self, World},
};

/// A program with `app.db` open, which runs each line of Python that it is told.
struct Server(Child);

impl Server {
    fn start(world: &World, first: &str) -> Server {
        let code = "import sqlite3, sys\ndb = sqlite3.connect('app.db', isolation_level=None, timeout=0)\n\
            for line in sys.stdin: exec(line.replace('|', '\\n')); print(flush=True)";
        let mut command = world.command("python3");
        command.args(["-c", code]).current_dir(&world.root).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = Server(command.spawn().unwrap());
        server.run(first);
        server
    }

    /// `|` stands for a new line.
    fn run(&mut self, line: &str) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{line}").unwrap();
        let mut answer = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
        assert_eq!(answer, "\n", "the server has failed");
    }

    /// Ends it in good order, which checkpoints the database.
    fn stop(mut self) {
        self.run("db.close()");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn project(mode: &str, fill: &str) -> Option<World> {
    let world = World::project("echo 'app.db*' > .gitignore");
    if world.run(&format!("python3 -c 'import sqlite3' && sqlite3 app.db \"pragma journal_mode={mode}; {fill}\"")).code
        != 0
    {
        support::skip("there is no sqlite3 or python3");
        return None;
    }
    Some(world)
}

const TWO_ROWS: &str = "create table t(a); insert into t values(1), (2)";
const READ: &str = "db.execute('select * from t').fetchall()";

fn rows(world: &World) -> String {
    world.sh("sqlite3 app.db 'select group_concat(a) from t'").trim().into()
}

/// Every transaction moves money between two accounts, on pages far apart.
const BANK: &str = "create table t(id integer primary key, money, pad); \
    insert into t select value, 100, randomblob(400) from generate_series(1, 1500)";

const TRANSFERS: &str = "import random, threading, time|errors = []|\
    def work():| \
     db = sqlite3.connect('app.db', isolation_level=None, timeout=TIMEOUT)| \
     db.execute('pragma synchronous=off'); db.execute('pragma wal_autocheckpoint=20')| \
     while True:|  \
      try: db.executescript('begin immediate; update t set money = money - 1, pad = randomblob(400) where id = %d; \
      update t set money = money + 1 where id = %d; commit' % (random.randint(1, 1500), random.randint(1, 1500)))|  \
      except sqlite3.Error as error: errors.append(error); db.rollback()|  \
      time.sleep(0.0003)|\
    threading.Thread(target=work, daemon=True).start()";

/// With `is_named`, a writer in the rollback mode is made to wait. Otherwise none may be, so it has no timeout.
fn copies_are_sound(mode: &str, is_named: bool) -> usize {
    const COPIES: usize = 200;
    let Some(world) = project(mode, BANK) else { return COPIES };
    let mut server =
        Server::start(&world, &TRANSFERS.replace("TIMEOUT", if is_named && mode != "wal" { "60" } else { "0" }));
    let also = if is_named { "--also app.db" } else { "" };
    let ids = field(&world.records(&format!("for n in $(seq {COPIES}); do oops-snap {also}; done; true")), "id");
    server.run("assert not errors, errors");
    drop(server);
    let check = "pragma integrity_check; select sum(money) from t; select sum(money * id) from t";
    let script = format!(
        "for id in {}; do oops-restore $id --into ../$id -- app.db >/dev/null 2>&1 && sqlite3 ../$id/app.db '{check}' 2>&1; rm -rf ../$id; done",
        ids.join(" ")
    );
    let verdicts = world.sh(&script);
    let verdicts: Vec<&str> = verdicts.lines().collect();
    assert!(verdicts.chunks(3).all(|verdict| verdict[..2] == ["ok", "150000"]), "{verdicts:?}");
    world.sh("oops-prune --check");
    // The versions that differ.
    verdicts.chunks(3).map(|verdict| verdict[2]).collect::<std::collections::BTreeSet<_>>().len()
}

#[test]
fn copies_under_a_busy_writer_are_sound_with_a_write_ahead_log() {
    assert!(copies_are_sound("wal", false) >= 190);
}

#[test]
fn copies_under_a_busy_writer_are_sound_with_a_rollback_journal() {
    assert!(copies_are_sound("delete", true) >= 190);
}

#[test]
fn no_writer_waits_for_a_snapshot_that_does_not_name_its_database() {
    copies_are_sound("truncate", false);
}

#[test]
fn a_snapshot_writes_nothing_beside_a_database() {
    let Some(world) = project("wal", TWO_ROWS) else { return };
    let before = world.tree();
    world.sh("oops-snap --also app.db");
    world.expect(&before);
}

#[test]
fn a_checkpoint_after_the_damage_does_not_stop_undo() {
    for (is_named, undo) in
        [(true, "oops undo -f"), (true, "oops undo -f -- app.db"), (false, "oops undo -f --ignored")]
    {
        let Some(world) = project("wal", TWO_ROWS) else { return };
        let server = Server::start(&world, "db.execute('insert into t values(3)')");
        let agent = world.agent("s");
        agent.turn("good work", &["echo good > good"]);
        let clear = "sqlite3 app.db 'delete from t'";
        agent.turn("clear", &[if is_named { clear } else { hidden(&world, clear) }]);
        let refused = world.exits(4, &format!("{undo} --text"));
        assert!(format!("{refused:?}").contains("python3 (process "), "{refused:?}");
        server.stop();
        world.sh(undo);
        assert_eq!((&*rows(&world), world.read("good").is_some()), ("1,2,3", true), "{undo}");
        world.sh("oops redo -f");
        assert_eq!(rows(&world), "");
    }
}

#[test]
fn rows_written_since_the_damage_are_lost_only_on_request() {
    let Some(world) = project("wal", TWO_ROWS) else { return };
    let mut server = Server::start(&world, READ);
    world.agent("s").turn("clear", &["sqlite3 app.db 'delete from t'"]);
    server.run("db.execute('insert into t values(9)')");
    server.stop();
    assert_ne!(world.run("oops undo -f").code, 0);
    assert_eq!(rows(&world), "9");
    world.sh("oops undo -f --ignored");
    assert_eq!(rows(&world), "1,2");
}

#[test]
fn a_database_with_an_idle_connection_is_neither_replaced_nor_deleted() {
    let Some(world) = project("delete", TWO_ROWS) else { return };
    world.sh("mv app.db ~/app.db");
    let agent = world.agent("s");
    agent.turn("make", &["cp ~/app.db app.db"]);
    agent.turn("clear", &["sqlite3 app.db 'delete from t where a = 1'"]);
    for left in ["2", "1,2"] {
        let server = Server::start(&world, READ);
        world.exits(4, "oops undo -f --ignored");
        assert_eq!(rows(&world), left);
        drop(server);
        world.sh("oops undo -f --ignored");
    }
    assert!(!world.root.join("app.db").exists());
}

#[test]
fn a_database_that_cannot_be_copied_is_said_with_the_age_of_its_last_copy() {
    let Some(world) = project("delete", TWO_ROWS) else { return };
    let agent = world.agent("s");
    let keep_writing = "import threading, time|def work():| db = sqlite3.connect('app.db', isolation_level=None)| \
        db.execute('pragma locking_mode=exclusive')| while True: db.execute('update t set a = a + 1'); time.sleep(0.01)|\
        threading.Thread(target=work, daemon=True).start(); time.sleep(0.2)";
    let server = Server::start(&world, keep_writing);
    agent.turn("remove it", &["rm app.db"]);
    assert!(agent.told("could not save app.db") && agent.told("the last sound copy is from "), "{:?}", agent.notices);
    drop(server);
    let said = world.run("oops undo -f --text");
    assert!(said.stdout.contains("the last saved copy, from "), "{said:?}");
    assert_eq!((&*rows(&world), &*world.sh("echo app.db*")), ("1,2", "app.db\n"));
}

#[test]
fn the_journal_of_a_crashed_writer_is_saved_with_its_database() {
    let Some(world) = project("delete", BANK) else { return };
    drop(Server::start(&world, "db.executescript('pragma cache_size=5; begin; update t set money = 0')"));
    world.agent("s").turn("remove it", &["rm app.db app.db-journal"]);
    world.sh("oops undo -f");
    assert_eq!(world.sh("sqlite3 app.db 'select sum(money) from t'"), "150000\n");
}

#[test]
fn a_duckdb_database_comes_back_with_its_own_log_and_no_other() {
    let world = World::project(
        "echo 'lake*' > .gitignore; printf 'checksumDUCK\\0one' > lake.duckdb; printf 'log\\0' > lake.duckdb.wal",
    );
    let saved = world.tree();
    world.agent("s").turn("remove it", &["rm lake.duckdb"]);
    world.sh("printf 'a newer log\\0' > lake.duckdb.wal; oops undo -f");
    world.expect(&saved);
}

#[test]
fn a_turn_that_only_read_a_database_does_not_take_later_rows_back() {
    for ignored in ["app.db*", ""] {
        let Some(world) = project("wal", TWO_ROWS) else { return };
        world.sh(&format!("echo '{ignored}' > .gitignore"));
        let mut server = Server::start(&world, "db.execute('insert into t values(3)')");
        world.agent("s").turn("look", &["sqlite3 app.db 'select * from t'", "rm a"]);
        server.run("db.execute('insert into t values(4)')");
        server.stop();
        world.sh("oops undo -f --all; test -e a");
        assert_eq!(rows(&world), "1,2,3,4");
    }
}

#[test]
fn rows_from_before_the_call_that_named_it_stay_with_any_flag() {
    for (mode, flag) in [("wal", "--all"), ("wal", "--ignored"), ("delete", "--all"), ("delete", "--ignored")] {
        let Some(world) = project(mode, TWO_ROWS) else { return };
        let mut server = Server::start(&world, READ);
        let agent = world.agent("s");
        agent.prompt("work");
        let call = agent.begin("Bash", serde_json::json!({"command": "make"}));
        server.run("db.execute('insert into t values(3)')");
        agent.end(call);
        server.run("db.execute('insert into t values(4)')");
        agent.bash("sqlite3 app.db 'drop table t'");
        agent.stop();
        server.stop();
        let said = world.sh(&format!("oops undo -f {flag}"));
        assert_eq!(rows(&world), "1,2,3,4", "{mode} {flag}\n{said}");
    }
}

#[test]
fn a_server_that_outlives_its_database_is_named_and_stops_no_undo() {
    for is_stopped in [false, true] {
        let Some(world) = project("wal", TWO_ROWS) else { return };
        let mut server = Server::start(&world, "db.execute('insert into t values(3)')");
        world.agent("s").turn("remove it", &["rm app.db"]);
        server.run("db.execute('insert into t values(4)')");
        let server = (!is_stopped).then_some(server);
        let said = world.sh("oops undo -f");
        assert_eq!(said.contains("Restart python3 (process "), !is_stopped && cfg!(target_os = "linux"), "{said}");
        drop(server);
        assert_eq!(rows(&world), "1,2,3");
    }
}

#[test]
fn a_log_that_is_swept_away_with_its_transactions_comes_back() {
    let Some(world) = project("wal", TWO_ROWS) else { return };
    world.sh("git add -f app.db .gitignore; git commit -qm data");
    drop(Server::start(&world, "db.execute('insert into t values(3)')"));
    let agent = world.agent("s");
    agent.turn("good work", &["echo good >> a"]);
    agent.turn("clean", &["git clean -fdxq"]);
    world.sh("oops undo -f --all; grep good a");
    assert_eq!(rows(&world), "1,2,3");
}
