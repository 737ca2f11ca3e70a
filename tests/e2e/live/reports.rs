//! The background scan, and the reports that it keeps.

use postern_tests::{Postern, Process, Signal, binary, eventually};
use serde_json::{Value, json};

use super::{Site, logged, metric};

/// More than a page, and more than a batch.
pub const MANY: usize = 140;

const RULES: &str = "
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: rules}
spec:
  namespaces: [$NS]
  rules:
    - name: owner
      when: {kind: [ConfigMap, Namespace]}
      validate: {expression: \"'owner' in object.metadata.?labels.orValue({})\", message: no owner}
";

const SECRET_RULE: &str = "    - name: quoting
      when: {kind: Secret}
      validate: {expression: \"'absent' in namespaceObject.metadata.labels\", message: 'it holds ${object.data.a}'}
";

const STORE_RULE: &str = "    - name: open
      when: {kind: Secret}
      validate: {expression: \"store['door'] == 'open'\"}
";

const REPORTS: &str = "/apis/wgpolicyk8s.io/v1alpha2";

fn reports(site: &Site, plural: &str) -> Vec<Value> {
    let path = format!("{REPORTS}/{plural}?labelSelector=postern.dev/module%3D{}", site.name);
    serde_json::from_value(site.plane.get(&path).ok()["items"].take()).unwrap()
}

pub fn report_on(site: &Site, object: &Value) -> Option<Value> {
    let (name, uid) = (&site.name, object["metadata"]["uid"].as_str().unwrap());
    let reply = site.plane.get(&format!("{REPORTS}/namespaces/{name}/policyreports/{name}-{uid}"));
    reply.is_ok().then(|| reply.json())
}

/// The log's line on the scan of this number, from 0.
pub fn scan(watcher: &Process, number: usize) -> Value {
    watcher.until("it has scanned", || logged(watcher, "scanned the cluster").get(number).cloned())
}

#[test]
fn reports_follow_the_cluster_and_are_written_only_when_they_change() {
    let site = Site::new("scan", &format!("{RULES}{SECRET_RULE}"));
    let plane = site.plane;
    plane.install_definitions(binary());
    let maps = format!("/api/v1/namespaces/{}/configmaps", site.name);
    let create = |name: usize| {
        plane.post(&maps, &site.object("ConfigMap", &format!("m{name}"), json!({}))).ok()
    };
    let created: Vec<_> = (0..MANY).map(create).collect();
    let secret = plane.create(&site.object("Secret", "s", json!({"data": {"a": "aHVudGVy"}}))).ok();
    let (evaluator, watcher) = (site.evaluator(), site.watcher("1h"));
    assert_eq!(scan(&watcher, 0)["fail"], MANY + 2);
    let written = reports(&site, "policyreports");
    assert_eq!(written.len(), MANY + 1);
    assert_eq!(reports(&site, "clusterpolicyreports")[0]["scope"]["name"], *site.name);
    let report = report_on(&site, &created[0]).unwrap();
    let result = json!({"source": "postern", "policy": "rules", "rule": "owner", "result": "fail", "message": "no owner",
        "scored": true, "properties": {"mode": "enforce"}, "timestamp": report["results"][0]["timestamp"]});
    assert_eq!((&report["results"], &report["summary"]["fail"]), (&json!([result]), &json!(1)));
    assert_eq!(report["metadata"]["ownerReferences"][0]["uid"], created[0]["metadata"]["uid"]);
    let on_secret = report_on(&site, &secret).unwrap();
    assert!(on_secret["summary"]["fail"] == 1 && !on_secret.to_string().contains("aHVudGVy"));

    // Neither a restart nor a backend's outage changes anything.
    for process in [&watcher, &evaluator] {
        process.signal(Signal::TERM);
        process.wait();
    }
    let watcher = site.watcher("500ms");
    watcher.wait_for_log("the scan waits for a backend");
    let evaluator = site.evaluator();
    scan(&watcher, 1);
    evaluator.signal(Signal::KILL);
    evaluator.wait();
    eventually("it waits again", || logged(&watcher, "the scan waits for a backend").len() > 1);
    assert_eq!(metric(&watcher, "postern_scan_report_writes_total"), 0.0);
    assert_eq!(reports(&site, "policyreports"), written);

    let _evaluator = site.evaluator();
    plane.patch(&format!("{maps}/m0"), &json!({"metadata": {"labels": {"owner": "me"}}})).ok();
    eventually("a mended object passes", || {
        report_on(&site, &created[0]).unwrap()["summary"]["pass"] == 1
    });
    plane.delete(&format!("{maps}/m1")).ok();
    eventually("a deleted object has no report", || report_on(&site, &created[1]).is_none());

    // A new revision is scanned at once.
    watcher.signal(Signal::TERM);
    watcher.wait();
    let watcher = site.watcher("1h");
    scan(&watcher, 0);
    site.write(RULES);
    eventually("a report with no result goes", || report_on(&site, &secret).is_none());
    assert_eq!(reports(&site, "policyreports").len(), MANY - 1);
}

#[test]
fn a_passing_error_does_not_stand_until_the_next_interval() {
    let site = Site::new("recheck", &format!("{RULES}{STORE_RULE}"));
    site.plane.install_definitions(binary());
    let secret = site.plane.create(&site.object("Secret", "s", json!({}))).ok();
    let (_evaluator, watcher) = (site.evaluator(), site.watcher("1h"));
    assert_eq!(scan(&watcher, 0)["error"], 1);
    let url = format!("http://{}", site.watcher);
    Postern::new(["store", "--watcher", url.as_str(), "set", "rules", "door", "open"])
        .run()
        .exits(0);
    eventually("it passes", || report_on(&site, &secret).unwrap()["summary"]["pass"] == 1);
}

#[test]
fn an_install_deletes_its_own_obsolete_reports_and_not_a_namesakes() {
    let site = Site::new("namesake", RULES);
    site.plane.install_definitions(binary());
    let path =
        |install: &str| format!("{REPORTS}/namespaces/{}/policyreports/{install}", site.name);
    for install in [&*site.name, "elsewhere"] {
        let labels = json!({"postern.dev/module": site.name, "postern.dev/install": install});
        let metadata = json!({"name": install, "namespace": site.name, "labels": labels});
        let report = json!({"apiVersion": "wgpolicyk8s.io/v1alpha2", "kind": "PolicyReport", "metadata": metadata});
        site.plane.create(&report).ok();
    }
    let (_evaluator, watcher) = (site.evaluator(), site.watcher("1h"));
    scan(&watcher, 0);
    assert_eq!([&*site.name, "elsewhere"].map(|it| site.plane.get(&path(it)).status), [404, 200]);
    let written = &reports(&site, "clusterpolicyreports")[0];
    assert_eq!(written["metadata"]["labels"]["postern.dev/install"], site.name);
}
