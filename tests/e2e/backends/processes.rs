//! No process is left behind.

use postern_tests::{Admission, Signal, eventually};
use rustix::process::{Pid, test_kill_process};

use super::*;

/// A backend behind a shell that passes no signal on. It ignores its standard input, and has a
/// child that ignores SIGTERM and one that leaves both its session and its parent.
const STUBBORN: &str = r#"
    unset POSTERN_EXIT_WITH_STDIN
    (trap '' TERM; exec sleep 600) & echo $! >> pids
    python3 -c '
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.setsid()
if pid := os.fork(): print(pid)
else: time.sleep(600)' >> pids
    test -e never-ready && sleep 600
    "$SAMPLE" & printf '%s\n' $! $$ >> pids
    wait $!; exit"#;

fn survivors(module: &Module) -> usize {
    let pids: Vec<_> = module.read("pids").lines().map(|pid| pid.parse().unwrap()).collect();
    assert!(pids.len() >= 2);
    pids.into_iter().filter(|pid| test_kill_process(Pid::from_raw(*pid).unwrap()).is_ok()).count()
}

#[test]
fn none_outlives_eval() {
    let module = Module::after(STUBBORN);
    module.eval(&[pod("a", "crash", false), pod("a", "a", false)]).run().exits(1);
    assert_eq!((module.read("pids").lines().count(), survivors(&module)), (8, 0));
}

#[test]
fn none_outlives_a_signal_during_the_start() {
    let module = Module::after(STUBBORN).with("never-ready", "").with("in.json", config_map("a"));
    let eval = module.postern("eval").arg(module.path("in.json")).start();
    eval.until("the children run", || {
        Some(()).filter(|()| module.read("pids").lines().count() == 2)
    });
    eval.signal(Signal::INT);
    eval.wait().exits(130);
    assert_eq!(survivors(&module), 0);
}

#[test]
fn none_outlives_serve_however_it_ends() {
    for (signal, status) in [(Signal::TERM, 143), (Signal::KILL, -9)] {
        let module = Module::after(STUBBORN);
        let serve = Admission::start(module.postern("serve")).server;
        eventually("all of them run", || survivors(&module) == 4);
        serve.signal(signal);
        serve.wait().exits(status);
        if signal == Signal::KILL {
            eventually("they are gone", || survivors(&module) == 0);
        }
        assert_eq!(survivors(&module), 0);
    }
}
