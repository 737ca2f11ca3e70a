//! Scans of workloads: what admission would say, once, on the top owner.

use postern_tests::{Postern, binary, eventually};
use serde_json::{Value, json};

use super::Site;
use super::reports::scan;

const RULES: &str = r#"
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: c}
spec:
  namespaces: [$NS]
  category: Supply chain
  rules:
    - name: pinned
      severity: high
      when: {kind: workloads}
      validate: {expression: "containers.all(c, !c.image.endsWith(':latest'))", message: pin the image}
    - name: mend
      when: {kind: Pod}
      mutate: {merge: {metadata: {labels: {mended: "yes"}}}}
    - name: mended
      when: {kind: Pod}
      validate: {expression: "'mended' in object.metadata.?labels.orValue({})"}
    - name: account
      mode: audit
      when: {kind: Pod}
      validate: {expression: has(object.spec.serviceAccountName), message: no account}
"#;

const WORKLOADS: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {team: red}}
spec:
  replicas: 3
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 100%}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: 'nginx:latest'}]}
---
apiVersion: v1
kind: Pod
metadata: {name: done}
spec: {restartPolicy: Never, containers: [{name: a, image: 'busybox:latest'}]}
";

fn rows(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_violation_counts_once_on_its_top_owner_and_goes_with_the_rollout_that_mends_it() {
    let site = Site::new("owners", RULES);
    let (plane, name) = (site.plane, &site.name);
    plane.install_definitions(binary());
    let open = Postern::new(["crds", "--reports", "openreports.io"]).run().exits(0).stdout;
    plane.kubectl(&["apply", "--server-side", "-f", "-"], open).exits(0);
    let items = |path: &str| {
        let reply = plane.get(path);
        reply.is_ok().then(|| reply.json()["items"].as_array().cloned()).flatten()
    };
    eventually("it is served", || items("/apis/openreports.io/v1alpha1/clusterreports"));
    site.apply(WORKLOADS);
    let pods = format!("/api/v1/namespaces/{name}/pods");
    plane.patch(&format!("{pods}/done/status"), &json!({"status": {"phase": "Succeeded"}})).ok();
    eventually("the Pods are there", || items(&pods).unwrap().len() == 4);

    let run = |flags: &[&str]| {
        site.command("scan")
            .env("KUBECONFIG", &plane.kubeconfig)
            .args(["-n", name])
            .args(flags)
            .run()
    };
    let table = [
        "TEAM SEVERITY FAIL WARN ERROR EXEMPT PASS",
        "red (none) 1 0 0 0 1",
        "red high 1 0 0 0 0",
        "",
        "1 object: 0 allowed, 1 denied",
    ];
    assert_eq!(rows(&run(&["--group-by", "label:team,severity"]).exits(1).stdout), table);
    let line = run(&["-o", "json"]).exits(1).json_lines().remove(0);
    assert_eq!(
        (&line["kind"], &line["results"][2]["foundIn"]["kind"]),
        (&json!("Deployment"), &json!("Pod"))
    );

    let (_evaluator, watcher) = (site.evaluator(), site.watcher_with(&["--scan-interval", "1h"]));
    assert_eq!(scan(&watcher, 0)["fail"], 2);
    let collections =
        [("wgpolicyk8s.io/v1alpha2", "policyreports"), ("openreports.io/v1alpha1", "reports")]
            .map(|(api, plural)| format!("/apis/{api}/namespaces/{name}/{plural}"));
    let only_report = |path: &String| <[Value; 1]>::try_from(items(path)?).ok().map(|[it]| it);
    let [report, twin] = collections.each_ref().map(|path| only_report(path).unwrap());
    assert_eq!((&report["scope"]["name"], &report["results"]), (&json!("web"), &twin["results"]));
    let (account, pinned) = (&report["results"][0], &report["results"][1]);
    assert_eq!(account["properties"], json!({"mode": "audit", "foundIn": "Pod"}));
    assert_eq!([&pinned["severity"], &pinned["category"]], ["high", "Supply chain"]);
    assert!(pinned["timestamp"]["seconds"].as_i64().unwrap() > 1_700_000_000);

    site.apply(WORKLOADS.split("---").next().unwrap().replace("nginx:latest", "nginx:1").as_str());
    for path in &collections {
        eventually("the report follows, long before the next scan", || {
            only_report(path)
                .is_some_and(|it| it["summary"]["fail"] == 1 && it["summary"]["pass"] == 2)
        });
    }
    assert_eq!(items(&format!("/apis/apps/v1/namespaces/{name}/replicasets")).unwrap().len(), 2);
    run(&[]).exits(0);
}
