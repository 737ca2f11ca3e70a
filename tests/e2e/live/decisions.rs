//! Decisions on their way from gateways to monitors.

use http::Request;
use postern_tests::{Admission, Authority, Postern, Process, Signal, eventually};
use serde_json::{Value, json};

use super::cluster_state::tls_flags;
use super::{Site, denial, metric, review};

const RULES: &str = "
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: rules}
spec:
  rules:
    - name: quoting
      when: {kind: [ConfigMap, Secret]}
      validate: {expression: '!has(object.data)', message: 'it holds ${object.data.a}'}
";

fn monitor(command: Postern) -> Process {
    let process = command.start();
    process.wait_for_log("following decisions");
    process
}

fn seen(monitor: &Process, name: &str) -> Option<Value> {
    let lines = monitor.stdout();
    lines.lines().flat_map(serde_json::from_str::<Value>).find(|line| line["name"] == name)
}

#[test]
fn a_monitor_sees_every_gateway_through_any_replica() {
    const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
    let (site, authority) = (Site::new("monitor", RULES), Authority::generate());
    let [watchers, gateways, admin] =
        ["watcher", "gateway", "admin"].map(|name| authority.server_for(&[name, "127.0.0.1"]));
    let start =
        || site.watcher_command("127.0.0.1:0").args(tls_flags(&authority, &watchers)).start();
    let leader = start();
    leader.wait_for_log("\"leading\"");
    let follower = start();
    let [at_leader, at_follower] =
        [&leader, &follower].map(|it| format!("https://{}", it.address("grpc")));
    let [first, second] = [&at_leader, &at_follower].map(|url| {
        Admission::start(
            site.command("serve").args(["--watcher", url]).args(tls_flags(&authority, &gateways)),
        )
    });
    let command = |url: &str| Postern::new(["monitor", "--watcher", url]);
    let as_admin = |url: &str| command(url).args(tls_flags(&authority, &admin));
    let all = monitor(as_admin(&at_follower).args(["-o", "json"]));
    let filters =
        ["--verdict=denied", "--kind=configmap", "--rule=rules", "--user=alice", "-n", &site.name];
    let text = monitor(as_admin(&at_leader).args(filters));
    let refused = command(&at_leader).args(tls_flags(&authority, &gateways)).run().exits(2);
    assert!(refused.stderr.contains("only `admin`"), "{}", refused.stderr);

    let holding = |kind, name, data: &str| site.object(kind, name, json!({"data": {"a": data}}));
    assert_eq!(denial(&second, &holding("Secret", "hidden", "hunter2")), "it holds hunter2");
    denial(&second, &site.object("ConfigMap", "fine", json!({})));
    denial(&second, &holding("ConfigMap", "steering", "\u{1b}[2J\u{9b}\nforged"));
    let traced = Request::post(first.url("validate"))
        .header("traceparent", format!("00-{TRACE}-b7ad6b7169203331-01"));
    first
        .client
        .send(traced.body(review(&holding("ConfigMap", "traced", "x")).to_string()).unwrap())
        .unwrap()
        .ok();

    let [traced, fine, hidden, _] = ["traced", "fine", "hidden", "steering"]
        .map(|name| all.until("it shows a decision", || seen(&all, name)));
    assert_eq!(
        (&traced["traceId"], &traced["allowed"], &fine["allowed"]),
        (&json!(TRACE), &json!(false), &json!(true))
    );
    assert_eq!(
        traced["findings"],
        json!([{"rule": "rules/quoting", "verdict": "denied", "message": "it holds x"}])
    );
    assert_eq!(hidden["findings"][0]["verdict"], "denied");
    assert!(!["hunter2", "\u{9b}", Admission::TOKEN].iter().any(|it| all.stdout().contains(it)));
    let shown =
        text.until("it shows both", || Some(text.stdout()).filter(|it| it.lines().count() >= 4));
    assert!(
        shown.contains(TRACE) && shown.contains(r"it holds \u{1b}[2J\u{9b}\nforged"),
        "{shown}"
    );
    assert_eq!(shown.lines().count(), 4, "{shown}");

    leader.signal(Signal::TERM);
    all.wait_for_log("lost the watcher");
    eventually("the new leader takes decisions", || {
        denial(&second, &site.object("ConfigMap", "later", json!({})));
        seen(&all, "later")
    });
}

#[test]
fn a_flood_at_a_frozen_watcher_is_dropped_and_counted() {
    const FLOOD: usize = 300;
    let site = Site::new("flood", RULES);
    let watcher = site.watcher_command(&site.watcher).args(["--lease-duration", "10m"]).start();
    watcher.wait_for_log("\"leading\"");
    let url = format!("http://{}", site.watcher);
    let flags = ["--watcher", &url, "--max-queued-decisions", "4", "--admin-listen", "127.0.0.1:0"];
    let gateway = Admission::start(site.command("serve").args(flags));
    let monitor = monitor(Postern::new(["monitor", "--watcher", &url]));
    let map = site.object("ConfigMap", "a", json!({}));

    watcher.signal(Signal::STOP);
    (0..FLOOD).for_each(|_| assert_eq!(denial(&gateway, &map), ""));
    let count = |name| metric(&gateway.server, name) as usize;
    eventually("all are given up", || count("postern_decisions_dropped_total") == FLOOD);
    assert_eq!(count("postern_decisions_sent_total"), 0);

    watcher.signal(Signal::CONT);
    eventually("the monitor is told", || {
        denial(&gateway, &map);
        monitor.logs().contains("gateways dropped")
    });
}
