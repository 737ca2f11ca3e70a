//! `diff` over a real API server's audit log, against what that server does under the new module.

use std::collections::BTreeSet;

use postern_tests::{Admission, Client, ControlPlane, Postern, Protocol, Response, eventually};
use serde_json::{Value, json};

use super::audited::{Audited, UNLOGGED};
use super::{Project, capability, pod};

const NAMESPACE: &str = "replay-shop";
/// The group whose requests go to the new module. Everybody else's go to the old one.
const TRIAL: &str = "trial";

const JSON: &str = "application/json";
const MERGE: &str = "application/merge-patch+json";
const STRATEGIC: &str = "application/strategic-merge-patch+json";
const STEPS: &str = "application/json-patch+json";
const APPLY: &str = "application/apply-patch+yaml";

const LABEL: &str = "{name: label, when: {kind: [Pod, ConfigMap], nameRegex: '^[^a]'}, mutate: {merge: {metadata: {labels: {seen: 'true'}}}}}";
const HOST: &str = "{name: host, when: {kind: Pod}, validate: {expression: '!object.spec.?hostNetwork.orValue(false)'}}";

/// Sends each request to the new module as a dry run, and then to the old one in earnest.
struct Traffic<'a> {
    plane: &'a ControlPlane,
    logged: Client,
    unlogged: Client,
    user: &'static str,
    denied: BTreeSet<String>,
    allowed: BTreeSet<String>,
}

impl Traffic<'_> {
    fn send(&mut self, id: &str, verb: &str, path: &str, body: Value) {
        let (method, content) = if verb.contains('/') { ("PATCH", verb) } else { (verb, JSON) };
        let root = if path.starts_with("deployments") { "apis/apps/v1" } else { "api/v1" };
        let url = format!("{}/{root}/namespaces/{NAMESPACE}/{path}", self.plane.url);
        let ask = |client: &Client, url: &str, group: &str| {
            let request = http::Request::builder().method(method).uri(url);
            let request = request.header("content-type", content).header("audit-id", id);
            let request =
                request.header("impersonate-user", self.user).header("impersonate-group", group);
            let body = if body.is_null() { String::new() } else { body.to_string() };
            client.send(request.body(body).unwrap()).unwrap()
        };
        let is_refused = |reply: Response| reply.text.contains("denied the request");
        let dry_run = format!("{url}{}dryRun=All", if url.contains('?') { '&' } else { '?' });
        // `exec` refuses a dry run, and has no effect without a node.
        let trial = if path.contains("/exec") { &url } else { &dry_run };
        let new = is_refused(ask(&self.unlogged, trial, TRIAL));
        match (is_refused(ask(&self.logged, &url, "developers")), new) {
            (false, true) => self.denied.insert(id.into()),
            (true, false) => self.allowed.insert(id.into()),
            _ => false,
        };
    }

    fn pods(&mut self) {
        self.send("pod", "POST", "pods", pod("good", "a:1"));
        self.send("!pod", "POST", "pods", pod("bad", "a:latest"));
        self.send("!exists", "POST", "pods", pod("bad", "a:latest"));
        self.send("!dry-run", "POST", "pods?dryRun=All", pod("dry", "a:latest"));
        self.send("invalid", "POST", "pods", pod("Not_Valid", "a:latest"));
        self.send("missing", "PUT", "pods/missing", pod("missing", "a:latest"));
        let mut other = pod("host", "a:1");
        other["spec"]["hostNetwork"] = true.into();
        self.send("host", "POST", "pods", other);
        let mut unnamed = pod("", "a:latest");
        unnamed["metadata"] = json!({"generateName": "made-"});
        self.send("!generated", "POST", "pods", unnamed);
        self.send("old-violation", MERGE, "pods/bad", json!({"metadata": {"labels": {"a": "b"}}}));
        let debug =
            json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": "b:latest"}]}});
        self.send("!debug", STRATEGIC, "pods/good/ephemeralcontainers", debug);
        self.send("shell", "POST", "pods/good/exec?command=sh&stdout=true", Value::Null);
        self.user = "bob";
        self.send("!shell", "GET", "pods/good/exec?command=sh&stdout=true", Value::Null);
        self.send("no-shell", "POST", "pods/good/exec?command=ls&stdout=true", Value::Null);
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "good"}});
        self.send("!eviction", "POST", "pods/good/eviction", eviction);
    }

    fn deployments(&mut self) {
        let spec = |image: &str| json!({"containers": [{"name": "main", "image": image}]});
        let deployment = |image| {
            let labels = json!({"app": "web"});
            let template = json!({"metadata": {"labels": labels}, "spec": spec(image)});
            let spec =
                json!({"paused": true, "selector": {"matchLabels": labels}, "template": template});
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
        };
        let image = |image| json!({"spec": {"template": {"spec": spec(image)}}});
        let step = |image| json!([{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image}]);
        self.send("deployment", "POST", "deployments", deployment("a:1"));
        self.send("!put", "PUT", "deployments/web", deployment("a:latest"));
        self.send("mend", STEPS, "deployments/web", step("a:2"));
        self.send("!steps", STEPS, "deployments/web", step("b:latest"));
        self.send("scale", MERGE, "deployments/web/scale", json!({"spec": {"replicas": 3}}));
        self.send("!scale", MERGE, "deployments/web/scale", json!({"spec": {"replicas": 9}}));
        self.send(
            "annotate",
            MERGE,
            "deployments/web",
            json!({"metadata": {"annotations": {"a": "b"}}}),
        );
        self.send("!strategic", STRATEGIC, "deployments/web", image("c:latest"));
    }

    fn others(&mut self) {
        let map = |name: &str, labels: Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}, "data": {"owner": "a"}});
        let apply = "configmaps/applied?fieldManager=ci";
        self.send("!apply-dry", APPLY, &format!("{apply}&dryRun=All"), map("applied", json!({})));
        self.send("apply", APPLY, apply, map("applied", json!({"team": "a"})));
        self.send("!apply", APPLY, apply, map("applied", json!({"other": "a"})));
        for name in ["first", "second"] {
            self.send(name, "POST", "configmaps", map(name, json!({"protected": "yes"})));
        }
        self.send("same-owner", MERGE, "configmaps/first", json!({"data": {"more": "b"}}));
        self.send("!owner", MERGE, "configmaps/first", json!({"data": {"owner": "b"}}));
        self.send("delete", "DELETE", "configmaps/applied", Value::Null);
        self.send("!delete", "DELETE", "configmaps/first", Value::Null);
        self.send("!collection", "DELETE", "configmaps?labelSelector=protected", Value::Null);
        let service = json!({"metadata": {"name": "a"}, "spec": {"type": "NodePort", "ports": [{"port": 80}]}});
        self.send("!service", "POST", "services", service);
        self.send(
            "!secret",
            "POST",
            "secrets",
            json!({"metadata": {"name": "a"}, "stringData": {"password": "hunter2"}}),
        );
    }
}

/// Gives the requests that the new module newly refuses, and those that it newly allows.
fn record(plane: &ControlPlane, project: &Project) -> [BTreeSet<String>; 2] {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": {"tier": "gold"}}});
    let context = Project::empty().with("namespace.json", plane.create(&namespace).ok());
    let groups = ["developers", TRIAL].map(|name| json!({"kind": "Group", "name": name}));
    plane.create(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "replay"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": groups,
    })).ok();
    let as_developer = ["get", "pods", "--as", "alice", "--as-group", "developers"];
    eventually("the role is bound", || {
        plane.kubectl(&as_developer, "").stderr.contains("No resources")
    });
    let servers = ["old", "new"].map(|name| {
        let serve = Postern::new(["serve", "-p", name, "--context"]).arg(context.0.path());
        Admission::start(serve.current_dir(project.0.path()))
    });
    let webhooks = servers.iter().zip(["!", ""]).flat_map(|(server, not)| {
        let expression = format!("{not}('{TRIAL}' in request.userInfo.groups)");
        let conditions = json!([{"name": "group", "expression": expression}]);
        server
            .webhooks(NAMESPACE)
            .map(|webhook| webhook.with("matchConditions", conditions.clone()))
    });
    let _registration = plane.register(webhooks);
    let [logged, unlogged] = ["admin", UNLOGGED].map(|user| {
        let identity = plane.authority.client(user, "system:masters");
        Client::new(&plane.authority.pem, Protocol::Http1, Some(&identity))
    });
    let (denied, allowed) = Default::default();
    let mut traffic = Traffic { plane, logged, unlogged, user: "alice", denied, allowed };
    traffic.pods();
    traffic.deployments();
    traffic.others();
    [traffic.denied, traffic.allowed]
}

#[test]
fn diff_finds_exactly_the_requests_that_the_new_module_refuses() {
    let project = Project::empty()
        .with("old/rules.yaml", capability(&[LABEL, HOST]))
        .with("new/rules.yaml", capability(&[LABEL]))
        .with("new/more.yaml", include_str!("replay.yaml"));
    let audited = Audited::shared();
    let [mut denied, allowed] = record(&audited.plane, &project);
    assert!(denied.len() == 18 && denied.iter().all(|id| id.starts_with('!')), "{denied:?}");
    assert_eq!(allowed, BTreeSet::from(["host".to_owned()]));

    let events = audited.log_of(NAMESPACE, |event| event["auditID"] == "!secret");
    let diff = |log: String| {
        let output =
            project.postern("diff old new --audit-log - -o json").stdin(log).run().exits(1);
        assert!(!output.stdout.contains("aHVudGVyMg") && output.stderr.is_empty(), "{output:?}");
        let mut lines = output.json_lines();
        let summary = lines.pop().unwrap()["summary"].take();
        let ids = ["denied", "allowed", "mutated"].map(|change| {
            let found = lines.iter().filter(|line| line["change"] == change);
            found.map(|line| line["auditID"].as_str().unwrap().to_owned()).collect::<BTreeSet<_>>()
        });
        let gaps = summary["notReplayed"].as_array().unwrap().iter();
        (ids, gaps.map(|it| json!([it["reason"], it["count"]])).collect::<Value>(), lines)
    };
    let (found, gaps, lines) = diff(events.iter().map(|(line, _)| format!("{line}\n")).collect());
    assert_eq!(found, [denied.clone(), allowed.clone(), BTreeSet::new()]);
    assert_eq!(gaps, json!([["failed-early", 2]]));
    let scale = lines.iter().find(|line| line["auditID"] == "!scale").unwrap();
    assert_eq!(
        json!([scale["owner"], scale["user"], scale["rules"][0]["rule"]]),
        json!(["Deployment replay-shop/web", "bob", "new/replicas"])
    );

    // At the level Request, objects are worked out from the patches. A collection's are not known.
    let without_responses = events.into_iter().map(|(_, mut event)| {
        event.as_object_mut().unwrap().shift_remove("responseObject");
        format!("{event}\n")
    });
    let (found, gaps, _) = diff(without_responses.collect());
    denied.remove("!collection");
    assert_eq!(found, [denied, allowed, BTreeSet::new()]);
    assert_eq!(gaps, json!([["no-old-object", 1], ["failed-early", 2]]));
}
