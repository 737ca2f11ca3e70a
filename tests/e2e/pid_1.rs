//! Commands as a container's first process, which gets only the signals that it handles.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use postern_tests::{Postern, Process, binary, run};

use crate::gateway::fixtures::closed_port;

fn as_pid_1() -> Postern {
    let namespace = ["--map-root-user", "--pid", "--fork", "--kill-child"];
    Postern::at(Path::new("unshare")).args(namespace).arg(binary())
}

/// Signals the child of `unshare`.
fn terminate(unshare: &Process) {
    let children = format!("/proc/{0}/task/{0}/children", unshare.id());
    let child = std::fs::read_to_string(children).unwrap();
    run(Command::new("sh").args(["-c", &format!("kill -TERM {child}")]), "").exits(0);
}

#[test]
fn prepare_waits_for_one_of_a_backends_services_or_for_sigterm() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("file"), "text").unwrap();
    run(Command::new("tar").args(["-czf", "archive", "file"]).current_dir(&folder), "").exits(0);
    let prepare = |services: String| {
        let files = ["prepare", "--archive", "archive", "--into", "module", "--wait-timeout", "1h"];
        as_pid_1().args(files).args(["--wait-for", &services]).current_dir(&folder)
    };
    let ((_held, closed), open) = (closed_port(), TcpListener::bind("127.0.0.1:0").unwrap());
    prepare(format!("{closed}|{}", open.local_addr().unwrap())).run().exits(0);
    assert!(folder.path().join("module/file").exists());

    for (wanted, status) in [("false", 143), ("true", 0)] {
        let waiting =
            prepare(closed.to_string()).env("POSTERN_EXIT_ZERO_ON_SIGTERM", wanted).start();
        waiting.wait_for_log("waiting for a ready Pod");
        terminate(&waiting);
        waiting.wait().exits(status);
    }
}

#[test]
fn prepare_outwaits_its_timeout_only_while_another_gateway_serves() {
    let (_held, backend) = closed_port();
    let gateway = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!(
        "prepare --wait-timeout 0s --wait-for {backend} --wait-while {}",
        gateway.local_addr().unwrap()
    );
    let waiting = Postern::new(flags.split(' ')).start();
    waiting.wait_for_log("another gateway is serving");
    drop(gateway);
    waiting.wait_for_log("going on without");
    waiting.wait().exits(0);
}

#[test]
fn a_command_without_a_handler_ends_and_never_looks_like_a_success() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    silent.set_nonblocking(true).unwrap();
    let server = format!("http://{}", silent.local_addr().unwrap());
    let command = as_pid_1().args(["list", "--apiserver", &server]);
    let list = command.env("POSTERN_EXIT_ZERO_ON_SIGTERM", "true").start();
    let _connection = list.until("it has begun", || silent.accept().ok());
    terminate(&list);
    list.wait().exits(143);
}
