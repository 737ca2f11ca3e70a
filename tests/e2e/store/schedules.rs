//! Schedules and leadership.

use jiff::{SignedDuration, Timestamp};
use postern_proto::v1::Schedule;
use postern_tests::{ControlPlane, Fault, Proxy, Signal, eventually, free_port};

use super::backend::{Backend, capability, every_second};
use super::fixtures::{Server, Site, Storage, get, keys, wait};
use crate::gateway::fixtures::{metric, metrics, module};

fn leads(server: &Server) -> bool {
    metrics(&server.process).contains("postern_watcher_leader 1\n")
}

fn runs_by(server: &Server, schedule: &str, outcome: &str) -> bool {
    let series = format!(r#"schedule_runs_total{{schedule="{schedule}",outcome="{outcome}"}}"#);
    metrics(&server.process).contains(&series)
}

#[test]
fn one_watcher_leads_and_no_run_is_made_twice_as_the_lead_moves() {
    let (site, proxy) = (Site::new(Storage::Cluster), Proxy::start(ControlPlane::shared()));
    let backend = Backend::new([capability("idle", []), capability("app", [every_second("tick")])]);
    let flags = ["--evaluator", &backend.serve(0), "--lease-duration", "4s"];
    let first = Server::start(site.command().args(flags).env("KUBECONFIG", &proxy.kubeconfig));
    eventually("the first runs it", || runs_by(&first, "app/tick", "done"));
    let second = site.start(&flags);
    assert!(get(&second.store("postern.dev/schedules"), "app/tick").is_some(), "a follower serves");
    assert_eq!(keys(&second.store("app"), ""), [""; 0], "progress is apart from users' keys");

    proxy.set(Fault::Refuse);
    eventually("the second takes over", || runs_by(&second, "app/tick", "done"));
    assert!(!leads(&first));
    proxy.set(Fault::None);

    let takes_over = |from: Server, signal, to: &Server| {
        from.process.signal(signal);
        from.process.wait();
        let runs = backend.numbers("app/tick").len();
        eventually("the other runs it", || leads(to) && backend.numbers("app/tick").len() > runs);
    };
    takes_over(second, Signal::TERM, &first);
    assert!(metric(&first.process, "postern_watcher_terms_total") >= 2.0);
    takes_over(first, Signal::KILL, &site.start(&flags));
    let numbers = backend.numbers("app/tick");
    assert!(numbers.is_sorted_by(|earlier, later| earlier < later), "{numbers:?}");
}

#[test]
fn watchers_that_both_lead_share_the_runs() {
    let site = Site::new(Storage::Cluster);
    let backend =
        Backend::new([capability("app", [Schedule { completions: 3, ..every_second("tick") }])]);
    let url = backend.serve(0);
    // Under two names they hold two Leases, as if one had been frozen past its own.
    let renamed = crate::gateway::fixtures::folder(&module("{}"));
    let commands = [site.command(), site.command().arg("-p").arg(renamed.path())];
    let servers = commands.map(|command| Server::start(command.args(["--evaluator", &url])));
    eventually("both lead", || servers.iter().all(leads));
    eventually("the last run is made", || backend.numbers("app/tick").contains(&3));
    for server in servers {
        server.process.signal(Signal::TERM);
        server.process.wait().exits(143);
    }
    let mut numbers = backend.numbers("app/tick");
    numbers.sort_unstable();
    assert_eq!(numbers, [1, 2, 3]);
}

#[test]
fn serve_keeps_to_start_time_and_completions_across_a_restart() {
    let start = Timestamp::now() + SignedDuration::from_secs(2);
    let backend = Backend::new([capability(
        "app",
        [
            Schedule { completions: 2, ..every_second("twice") },
            Schedule { start_time: start.to_string(), ..every_second("later") },
            every_second("failing"),
        ],
    )]);
    let (site, port) = (Site::new(Storage::File), free_port());
    let spec = format!("{{backends: [{{name: app, address: 'http://127.0.0.1:{port}'}}]}}");
    std::fs::write(site.module.path().join("module.yaml"), module(&spec)).unwrap();

    let server = site.start(&[]);
    wait(server.store("app").list("")).unwrap();
    backend.serve(port);
    server.process.wait_for_log("out of paper");
    eventually("the failure is counted", || runs_by(&server, "app/failing", "failed"));
    server.process.signal(Signal::TERM);
    server.process.wait().exits(143);

    let _server = site.start(&[]);
    eventually("a failure stops nothing", || backend.numbers("app/failing").contains(&4));
    assert_eq!(backend.numbers("app/failing")[..4], [1, 2, 3, 4]);
    assert_eq!(backend.numbers("app/twice"), [1, 2]);
    let first =
        eventually("the later one has begun", || backend.runs("app/later").first().cloned());
    assert!((start..=Timestamp::now()).contains(&first.due.parse().unwrap()), "{first:?}");
}
