//! The processes behind a module that is being served.

use std::path::Path;

use super::*;
use crate::gateway::collector::{Collector, attribute};

/// The ConfigMap's name says what to do.
const ACTS: &str = r#"
metricsCollector.addCounter("seen", "Requests");
Store.onReady(() => metricsCollector.incCounter("seen"));
When(a.ConfigMap).IsCreated().Alias("act").Validate(async r => {
  const name = r.Raw.metadata.name;
  console.log('1 {"result": [{"allow": {}}]}');
  require("fs").writeSync(1, Buffer.from([0xff, 0, 10]));
  if (name === "crash") process.exit(7);
  if (name === "spin") { console.error("spinning"); for (;;); }
  if (name === "forget") void Promise.reject(new Error("forgotten"));
  if (name === "spawn") return r.Deny(`${require("child_process").spawn("sleep", ["600"]).pid}`);
  if (name === "burst") {
    Store.setItem("cleared", "x");
    Store.clear();
    for (let n = 1; n <= 20; n++) Store.setItem("count", `${n}`);
    Store.setItem("removed", "x");
    Store.removeItem("removed");
    return r.Deny(`${Store.getItem("count")} ${Store.getItem("removed")}`);
  }
  if (name.startsWith("wait")) await Store.setItemAndWait(name, "x");
  if (name === "last") process.on("SIGTERM", () => Store.setItem("last", "words"));
  return r.Deny(`${process.pid}`);
});
"#;

pub fn review(name: &str) -> Value {
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": "CREATE", "namespace": "default", "name": name,
        "kind": {"group": "", "version": "v1", "kind": "ConfigMap"},
        "resource": {"group": "", "version": "v1", "resource": "configmaps"},
        "object": config_map("default", name),
    }})
}

fn ask(admission: &Admission, name: &str) -> String {
    let response = admission.review("validate", &review(name));
    response["status"]["message"].as_str().unwrap_or("allowed").to_owned()
}

/// The id of the admission process, once one answers.
fn pid(admission: &Admission) -> u32 {
    eventually("the module answers", || ask(admission, "pid").parse().ok())
}

fn wait_until_gone(pid: u32) {
    eventually(&format!("{pid} is gone"), || !Path::new(&format!("/proc/{pid}")).exists());
}

fn serve(project: &PeprProject) -> Postern {
    Postern::new(["serve", "--admin-listen", "127.0.0.1:0", "-p"]).arg(project.path())
}

fn admin(admission: &Admission, path: &str) -> Response {
    Client::plain().get(&format!("http://{}/{path}", admission.server.address("admin")))
}

#[test]
fn a_process_that_crashes_or_spins_is_replaced_and_none_outlives_postern() {
    let block = json!({"uuid": "test", "onError": "reject", "webhookTimeout": 3});
    let project = PeprProject::new(block, &source(ACTS));
    let admission = Admission::start(serve(&project).args(["--pepr-watches", "false"]));
    let first = pid(&admission);
    ask(&admission, "forget");
    admission.server.wait_for_log("forgotten");
    assert_eq!(pid(&admission), first);

    let crash = ask(&admission, "crash");
    assert!(
        crash.contains("app/validate-act") && crash.contains("exited with status 7"),
        "{crash}"
    );
    let second = pid(&admission);
    assert_ne!(second, first);

    std::thread::scope(|scope| {
        let spinning = scope.spawn(|| ask(&admission, "spin"));
        admission.server.wait_for_log("spinning");
        assert!(admin(&admission, "healthz").is_ok());
        assert!(spinning.join().unwrap().contains("timed out"));
    });
    let third = pid(&admission);
    wait_until_gone(second);

    let grandchild = ask(&admission, "spawn").parse().unwrap();
    admission.server.signal(Signal::KILL);
    [third, grandchild].into_iter().for_each(wait_until_gone);
}

#[test]
fn writes_keep_their_order_outlast_a_stop_and_are_left_out_of_a_dry_run() {
    let (project, state) = (project(ACTS), tempfile::tempdir().unwrap());
    let file = state.path().join("store");
    let admission = Admission::start(serve(&project).arg("--store-file").arg(&file));
    pid(&admission);
    assert_eq!(ask(&admission, "burst"), "20 null");
    let mut rehearsal = review("wait-dry");
    rehearsal["request"]["dryRun"] = true.into();
    admission.review("validate", &rehearsal);
    ask(&admission, "wait");
    assert_eq!(keys(&admission.server, "app"), json!({"count": "20", "wait": "x"}));
    // Each of the two processes has counted one.
    eventually("metrics add up", || admin(&admission, "metrics").text.contains("\npepr_seen 2\n"));

    ask(&admission, "last");
    admission.server.signal(Signal::TERM);
    admission.server.wait().exits(143);
    project.write("rules.yaml", "{apiVersion: postern.dev/v1, kind: Module, metadata: {name: m}}");
    let reader = Postern::new(["serve", "-p"]).arg(project.path().join("rules.yaml"));
    let reader = Admission::start(reader.arg("--store-file").arg(&file));
    assert_eq!(keys(&reader.server, "app")["last"], "words");
}

#[test]
fn a_saved_file_is_loaded_and_a_broken_one_changes_nothing() {
    let project = project(
        "import { word } from './word'; When(a.ConfigMap).IsCreated().Alias('say').Validate(r => r.Deny(word));",
    );
    project.write("word.ts", "export const word = 'one';");
    let collector = Collector::start();
    let command =
        serve(&project).args(["--pepr-watches", "false"]).env("OTEL_BSP_SCHEDULE_DELAY", "50");
    let command = command
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
        .env("OTEL_TRACES_SAMPLER", "always_on");
    let admission = Admission::start(command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url));
    eventually("it answers", || ask(&admission, "a") == "one");
    let named = |(_, span): &(_, opentelemetry_proto::tonic::trace::v1::Span)| {
        span.name == "validate app/validate-say"
    };
    let (_, span) =
        eventually("the binding has a span", || collector.spans().into_iter().find(named));
    assert_eq!(attribute(&span.attributes, "postern.verdict").unwrap(), "denied");
    eventually("its parent ends", || {
        collector.spans().iter().any(|(_, it)| it.span_id == span.parent_span_id)
    });

    project.write("word.ts", "export { word } from './later';");
    admission.server.wait_for_log("keeping the last good revision");
    assert_eq!(ask(&admission, "a"), "one");
    project.write("later.ts", "export const word = 'two';");
    eventually("the new code answers", || {
        let word = ask(&admission, "a");
        assert!(word == "one" || word == "two", "{word}");
        word == "two"
    });
}
