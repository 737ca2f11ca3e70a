//! The writes that the watcher makes for an operator, and what wakes the operator after them.

use postern_core::{Binding, ClusterKind};
use postern_proto::v1::operator_client::OperatorClient;
use postern_proto::v1::{
    ApplyChildrenRequest, Condition, RecordEventRequest, Subject, UpdateStatusRequest,
};
use postern_tests::{Process, block_on, eventually};
use serde_json::{Value, json};
use tonic::{Code, Status};

use super::operator::{Operator, RECONCILE, binding_on};
use super::{Site, plane};

const GROUP: &str = "children.example.com";

struct Shop {
    site: Site,
    operator: Operator,
    watcher: Process,
    /// The Stall `a`, whose creation has been delivered.
    stall: Value,
}

fn definition() -> Value {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    // It has no `observedGeneration`.
    let fields = ["type", "status", "reason", "message", "lastTransitionTime"];
    let fields: Value = fields.map(|name| (name, json!({"type": "string"}))).into_iter().collect();
    let conditions = json!({"type": "array", "items": {"type": "object", "properties": fields}});
    let status = json!({"type": "object", "properties": {"url": {"type": "string"}, "conditions": conditions}});
    let schema = json!({"type": "object", "properties": {"data": open, "status": status}});
    let version = json!({"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("stalls.{GROUP}")},
        "spec": {"group": GROUP, "scope": "Namespaced", "names": {"kind": "Stall", "plural": "stalls"}, "versions": [version]},
    })
}

fn child(name: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"value": value}})
}

fn subject(binding: &str, object: &Value) -> Option<Subject> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let [name, namespace, uid] =
        ["name", "namespace", "uid"].map(|it| text(&object["metadata"][it]));
    let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
    let generation = object["metadata"]["generation"].as_i64().unwrap_or(0);
    Some(Subject {
        binding: format!("app/{binding}"),
        api_version,
        kind,
        namespace,
        name,
        uid,
        generation,
    })
}

impl Shop {
    fn open() -> Self {
        plane().install_crd(&definition());
        let site = Site::new("children");
        let owning = |group, kind, name| Binding {
            owns: vec![ClusterKind { kind: "ConfigMap".into(), ..ClusterKind::default() }],
            writes_status: name == "sync",
            ..binding_on(group, kind, name, RECONCILE)
        };
        let mut tenant = owning("", "Namespace", "tenant");
        tenant.filter.labels.clear();
        let bindings = vec![
            owning(GROUP, "Stall", "sync"),
            owning(GROUP, "Stall", "second"),
            tenant,
            binding_on(GROUP, "Stall", "plain", RECONCILE),
        ];
        let operator = Operator::start(&site, bindings);
        let watcher = site.watcher(&operator.url);
        let metadata = json!({"name": "a", "namespace": site.name, "labels": {"watched": "yes"}});
        let stall = json!({"apiVersion": format!("{GROUP}/v1"), "kind": "Stall", "metadata": metadata, "data": {"value": "0"}});
        let stall = plane().create(&stall).ok();
        operator.wait_for("sync CREATE a", 1);
        Self { site, operator, watcher, stall }
    }

    fn call<T: Send + 'static, F: Future<Output = Result<T, Status>> + Send>(
        &self,
        call: impl FnOnce(OperatorClient<tonic::transport::Channel>) -> F + Send + 'static,
    ) -> Result<T, Status> {
        let url = format!("http://{}", self.watcher.address("grpc"));
        block_on(async move { call(OperatorClient::connect(url).await.unwrap()).await })
    }

    fn apply_as(&self, subject: Option<Subject>, children: &[Value]) -> Result<Vec<Value>, Status> {
        let children = children.iter().map(|it| it.to_string().into()).collect();
        let request = ApplyChildrenRequest { subject, children };
        let answer = self.call(|mut it| async move { it.apply_children(request).await })?;
        Ok(answer.get_ref().children.iter().map(|it| serde_json::from_slice(it).unwrap()).collect())
    }

    fn apply(&self, children: &[Value]) -> Result<Vec<Value>, Status> {
        self.apply_as(subject("sync", &self.stall), children)
    }

    fn status(&self, binding: &str, status: &str, condition: &str) -> Result<(), Status> {
        let (r#type, reason, message) = (condition.into(), "Done".into(), String::new());
        let mut conditions = vec![Condition { r#type, status: "True".into(), reason, message }];
        conditions.retain(|it| !it.r#type.is_empty());
        let (subject, status) = (subject(binding, &self.stall), status.to_owned().into());
        let request = UpdateStatusRequest { subject, status, conditions };
        self.call(|mut it| async move { it.update_status(request).await }).map(drop)
    }

    fn path(&self) -> String {
        plane().path_of(&self.stall)
    }
}

#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: Result<T, Status>, code: Code, words: &str) {
    let status = outcome.unwrap_err();
    assert!(status.code() == code && status.message().contains(words), "{status:?}");
}

#[test]
fn children_are_applied_restored_and_pruned_and_only_its_own() {
    let shop = Shop::open();
    let Shop { site, operator, stall, .. } = &shop;
    let both = [child("kept", "1"), child("dropped", "1")];
    let applied = shop.apply(&both).unwrap();
    assert_eq!(applied[0]["metadata"]["ownerReferences"][0]["uid"], stall["metadata"]["uid"]);
    assert_eq!(shop.apply(&both).unwrap(), applied);
    site.set("kept", "edited");
    assert_eq!(shop.apply(&both).unwrap()[0]["data"]["value"], "1");

    site.create("loose", "theirs");
    shop.apply_as(subject("second", stall), &[child("sibling", "theirs")]).unwrap();
    let contested = [child("loose", "2"), child("sibling", "2"), child("kept", "2")];
    refused(shop.apply(&contested), Code::FailedPrecondition, "/loose has no owner");
    site.wait_for_event(
        "ChildConflict",
        &format!("sibling is applied by {}/app/second", site.name),
    );
    let values = ["loose", "sibling", "kept", "dropped"]
        .map(|it| site.get(it).map(|it| it["data"]["value"].clone()));
    assert_eq!(values, [Some("theirs".into()), Some("theirs".into()), Some("2".into()), None]);

    // After any other error, and for a spec that has changed since, nothing is deleted.
    refused(shop.apply(&[child("Bad Name", "")]), Code::InvalidArgument, "Bad Name");
    plane().patch(&shop.path(), &json!({"data": {"value": "1"}})).ok();
    shop.apply(&[]).unwrap();
    assert!(site.get("kept").is_some());

    let tenant = plane().get(&format!("/api/v1/namespaces/{}", site.name)).ok();
    let placed = |namespace: &str| {
        let mut child = child("quota", "");
        child["metadata"]["namespace"] = namespace.into();
        shop.apply_as(subject("tenant", &tenant), &[child])
    };
    refused(placed(""), Code::InvalidArgument, "needs a metadata.namespace");
    refused(placed("default"), Code::PermissionDenied, "leaves out");
    placed(&site.name).unwrap();
    shop.apply_as(subject("tenant", &tenant), &[]).unwrap();
    assert_eq!(site.get("quota"), None);

    plane().patch(&shop.path(), &json!({"data": {"value": "2"}})).ok();
    operator.wait_for("sync UPDATE a=2", 1);
    let before = operator.calls("sync UPDATE a=2").len();
    site.delete("kept");
    operator.wait_for("sync UPDATE a=2", before + 1);
}

#[test]
fn a_status_is_merged_wakes_nobody_of_its_backend_and_nothing_undeclared_is_written() {
    let shop = Shop::open();
    let Shop { site, operator, stall, .. } = &shop;
    site.create("mark", "");
    // The binding `plain` owns nothing, so only the object itself wakes it.
    operator.wait_for("plain CREATE a", 1);
    plane().patch(&shop.path(), &json!({"data": {"value": "quiet"}})).ok();
    operator.wait_for("plain UPDATE a=quiet", 1);
    let before = operator.calls("plain UPDATE a=quiet").len();

    std::thread::scope(|scope| {
        for condition in ["A", "B", "C", "D"] {
            let shop = &shop;
            scope.spawn(move || shop.status("sync", r#"{"url": "u"}"#, condition).unwrap());
        }
    });
    let written = plane().get(&shop.path()).ok();
    assert_eq!(written["status"]["conditions"].as_array().unwrap().len(), 4);
    shop.status("sync", r#"{"url": "u"}"#, "A").unwrap();
    assert_eq!(plane().get(&shop.path()).ok(), written);
    shop.status("sync", r#"{"url": null}"#, "").unwrap();
    assert_eq!(plane().get(&shop.path()).ok()["status"]["url"], Value::Null);
    plane().patch(&shop.path(), &json!({"data": {"value": "loud"}})).ok();
    operator.wait_for("plain UPDATE a=loud", 1);
    assert_eq!(operator.calls("plain UPDATE a=quiet").len(), before);
    plane().patch(&format!("{}/status", shop.path()), &json!({"status": {"url": "theirs"}})).ok();
    operator.wait_for("plain UPDATE a=loud", 2);

    refused(shop.status("sync", r#"{"urls": "u"}"#, "A"), Code::InvalidArgument, "status.urls");
    refused(shop.status("second", "", "A"), Code::PermissionDenied, "`writes_status`");
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}});
    refused(shop.apply(&[secret]), Code::PermissionDenied, "`owns`");
    let other = subject("sync", &site.get("mark").unwrap());
    refused(shop.apply_as(other, &[]), Code::PermissionDenied, "kind does not match");
    let moved = subject("sync", stall).map(|it| Subject { namespace: "default".into(), ..it });
    refused(shop.apply_as(moved, &[]), Code::PermissionDenied, "namespaces do not match");
    let namesake = subject("sync", stall).map(|it| Subject { uid: "other".into(), ..it });
    refused(shop.apply_as(namesake, &[]), Code::NotFound, "is gone");

    for _ in 0..3 {
        let (subject, reason, message) =
            (subject("sync", stall), "Opened".into(), "for trade".into());
        let request = RecordEventRequest { subject, warning: false, reason, message };
        shop.call(|mut it| async move { it.record_event(request).await }).unwrap();
    }
    eventually("repeats are counted", || site.wait_for_event("Opened", "for trade")["count"] == 3);
}

#[test]
fn a_child_grants_only_what_the_module_names() {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let site = Site::new("grants");
    site.write_module(json!({"rbac": [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]},
        {"apiGroups": [RBAC], "resources": ["clusterroles"], "resourceNames": ["view"], "verbs": ["bind"]},
    ]}));
    let owned = |kind: &str| ClusterKind {
        group: RBAC.into(),
        kind: kind.into(),
        ..ClusterKind::default()
    };
    let owns = vec![owned("Role"), owned("RoleBinding")];
    let operator = Operator::start(
        &site,
        vec![Binding { owns, ..binding_on("", "ConfigMap", "sync", RECONCILE) }],
    );
    let watcher = site.watcher(&operator.url);
    let metadata = json!({"name": "a", "namespace": site.name, "labels": {"watched": "yes"}});
    let stall = plane()
        .create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))
        .ok();
    operator.wait_for("sync CREATE a", 1);
    let shop = Shop { site, operator, watcher, stall };

    let object = |kind: &str, name: &str, field: &str, value: Value| {
        let metadata = json!({"name": name, "namespace": shop.site.name});
        json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": metadata, field: value})
    };
    let role = |name, resource: &str| {
        object(
            "Role",
            name,
            "rules",
            json!([{"apiGroups": [""], "resources": [resource], "verbs": ["get"]}]),
        )
    };
    let binding = |kind: &str, name| {
        object(
            "RoleBinding",
            name,
            "roleRef",
            json!({"apiGroup": RBAC, "kind": kind, "name": name}),
        )
    };
    plane().create(&role("taken", "secrets")).ok();
    for children in [
        vec![role("own", "secrets")],
        vec![role("own", "*")],
        vec![binding("ClusterRole", "edit")],
        vec![binding("Role", "taken")],
        vec![role("taken", "pods"), binding("Role", "taken")],
    ] {
        assert_eq!(
            shop.apply(&children).unwrap_err().code(),
            Code::PermissionDenied,
            "{children:?}"
        );
    }
    let allowed = [role("own", "pods"), binding("Role", "own"), binding("ClusterRole", "view")];
    for _ in 0..2 {
        assert_eq!(shop.apply(&allowed).unwrap().len(), 3);
    }
}
