//! Scans of workloads: what admission would say, once, on the top owner.

use postern_tests::{Postern, binary, eventually};
use serde_json::{Value, json};

use super::Site;
use super::reports::{report_on, scan};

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

const SIDECAR: &str = r#"
apiVersion: postern.dev/v1
kind: Capability
metadata: {name: c}
spec:
  namespaces: [$NS]
  rules:
    - name: inject
      when: {kind: Pod}
      mutate: {merge: {spec: {containers: [{name: proxy, image: "proxy:1"}]}}}
    - name: cached
      when: {kind: Pod}
      validate:
        expression: object.spec.containers.filter(c, c.imagePullPolicy == 'IfNotPresent').size() == 2
"#;

#[test]
fn what_a_mutation_adds_has_its_defaults_when_it_is_validated() {
    let site = Site::new("defaults", SIDECAR);
    site.apply("---\n{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: 'a:1'}]}}");
    let scan = site.command("scan").env("KUBECONFIG", &site.plane.kubeconfig);
    let lines = scan.args(["-n", &site.name, "-o", "json"]).run().exits(0).json_lines();
    assert_eq!(lines[0]["results"][0]["result"], "pass");
}

#[test]
fn owners_are_followed_into_a_new_version_of_their_kind() {
    let rule = "{apiVersion: postern.dev/v1, kind: Capability, metadata: {name: c}, spec: {namespaces: [$NS],
        rules: [{name: any, when: {kind: ConfigMap}, validate: {expression: 'true'}}]}}";
    let site = Site::new("moved", rule);
    let (plane, group) = (site.plane, format!("{}.example.com", site.name));
    plane.install_definitions(binary());
    let _services = (site.evaluator(), site.watcher("1s"));
    for served in ["v1", "v2"] {
        let versions = ["v1", "v2"].map(|name| {
            json!({"name": name, "served": name == served, "storage": name == "v1",
                   "schema": {"openAPIV3Schema": {"type": "object"}}})
        });
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("herds.{group}")},
            "spec": {"group": group, "scope": "Namespaced", "versions": versions,
                     "names": {"kind": "Herd", "plural": "herds"}},
        });
        site.apply(&definition.to_string());
        let api_version = format!("{group}/{served}");
        let path = format!("/apis/{api_version}/namespaces/{}/herds", site.name);
        eventually("it is served", || plane.get(&path).is_ok());
        let owner =
            json!({"apiVersion": api_version, "kind": "Herd", "metadata": {"name": served}});
        let owner = plane.post(&path, &owner).ok();
        let reference = json!({
            "apiVersion": api_version, "kind": "Herd", "name": served,
            "uid": owner["metadata"]["uid"], "controller": true,
        });
        let owned = json!({"metadata": {"ownerReferences": [reference]}});
        plane.apply(&site.object("ConfigMap", served, owned)).ok();
        eventually("the owner has the report", || report_on(&site, &owner));
    }
}
