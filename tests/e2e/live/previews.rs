//! What `generate` would write, as `postern scan` and the reports on an audited rule tell it.

use postern_tests::{binary, eventually};
use serde_json::json;

use super::Site;
use super::reports::report_on;

const RULE: &str = "
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: c}
spec:
  namespaces: [$NS]
  rules:
    - name: expose
      mode: enforce
      when: {kind: ConfigMap, labels: {exposed: ''}}
      generate:
        object:
          apiVersion: v1
          kind: Service
          metadata: {name: '${object.metadata.name}'}
          spec: {ports: [{name: '${object.data.port}', port: 80}]}
";

const NO_RULE: &str =
    "{apiVersion: postern.dev/v1, kind: Capability, metadata: {name: c}, spec: {rules: []}}";

#[test]
fn a_preview_names_the_writes_that_the_watcher_then_makes_and_an_audit_makes_none() {
    let site = Site::new("preview", RULE);
    let (plane, name) = (site.plane, &site.name);
    plane.install_definitions(binary());
    let trigger = |own: &str, label: Option<&str>, port: &str| {
        let fields = json!({"metadata": {"labels": {"exposed": label}}, "data": {"port": port}});
        plane.apply(&site.object("ConfigMap", own, fields)).ok()
    };
    let preview = || {
        let scan = site.command("scan").env("KUBECONFIG", &plane.kubeconfig);
        let lines = scan.args(["-n", name, "-o", "json"]).run().exits(0).json_lines();
        lines
            .iter()
            .map(|it| format!("{} {}", it["effect"], it["name"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    let services =
        || plane.get(&format!("/api/v1/namespaces/{name}/services")).ok()["items"].take();
    let [same, ..] = ["a", "b", "c"].map(|own| trigger(own, Some("yes"), "http"));
    assert_eq!(preview(), ["create a", "create b", "create c"]);

    let (_evaluator, watcher) = (site.evaluator(), site.watcher("1h"));
    let before =
        eventually("they are generated", || Some(services()).filter(|it| !it[2].is_null()));
    assert_eq!(preview(), [""; 0]);

    site.write(&RULE.replace("enforce", "audit"));
    eventually("the audit is in force", || {
        report_on(&site, &same).is_some_and(|it| it["summary"]["pass"] == 1)
    });
    for (own, label, port, verb) in [
        ("d", Some("yes"), "http", "create"),
        ("b", Some("yes"), "web", "update"),
        ("c", None, "http", "delete"),
    ] {
        let (object, message) =
            (trigger(own, label, port), format!("would {verb} Service {name}/{own}"));
        eventually(&message, || {
            report_on(&site, &object).is_some_and(|it| it["results"][0]["message"] == message)
        });
    }
    assert_eq!(preview(), ["update b", "delete c", "create d"]);
    assert_eq!(services(), before);

    site.write(RULE);
    eventually("it has caught up", || {
        services()[2]["metadata"]["name"] == "d" && preview().is_empty()
    });
    drop(watcher);
    site.write(NO_RULE);
    assert_eq!(preview(), ["delete a", "delete b", "delete d"]);
}

const TWO_VERSIONS: &str = "
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: c}
spec:
  namespaces: [$NS]
  rules:
    - name: measured
      when: {kind: autoscaling/v2/HorizontalPodAutoscaler}
      validate: {expression: 'size(object.spec.metrics) > 1'}
    - name: calm
      when: {kind: autoscaling/v1/HorizontalPodAutoscaler}
      validate: {expression: object.spec.targetCPUUtilizationPercentage == 70}
    - name: a
      when: {kind: autoscaling/v1/HorizontalPodAutoscaler}
      generate:
        object:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: a}
          data: {target: '${string(object.spec.targetCPUUtilizationPercentage)}'}
    - name: b
      when: {kind: autoscaling/v2/HorizontalPodAutoscaler}
      generate: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}}
";

#[test]
fn each_rule_gets_its_own_version_of_a_kind() {
    let site = Site::new("versions", TWO_VERSIONS);
    site.plane.install_definitions(binary());
    site.apply(
        "---\n{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {
          maxReplicas: 2, targetCPUUtilizationPercentage: 70,
          scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}",
    );
    let effects = || {
        let scan = site.command("scan").env("KUBECONFIG", &site.plane.kubeconfig);
        let mut lines = scan.args(["-n", &site.name, "-o", "json"]).run().exits(1).json_lines();
        let judged = lines.remove(lines.iter().position(|it| it["effect"].is_null()).unwrap());
        let results = judged["results"].as_array().unwrap().iter();
        let mut results: Vec<_> =
            results.map(|it| format!("{} {}", it["rule"], it["result"])).collect();
        results.sort();
        assert_eq!(results, [r#""c/calm" "pass""#, r#""c/measured" "fail""#]);
        lines.sort_by_key(|it| it["name"].to_string());
        lines
    };
    let before = effects();
    assert_eq!((before.len(), &before[0]["object"]["data"]["target"]), (2, &json!("70")));

    let _services = (site.evaluator(), site.watcher("0s"));
    for name in ["a", "b"] {
        let path = format!("/api/v1/namespaces/{}/configmaps/{name}", site.name);
        eventually("it is generated", || site.plane.get(&path).is_ok());
    }
    assert_eq!(json!(effects()), json!([]));
}
