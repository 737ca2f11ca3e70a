mod exclusions;
mod loading;
mod malformed;
mod requests;
mod suite;

use std::time::{Duration, Instant};

use postern_core::{Outcome, Phase, Review, Verdict};
use postern_module::Module;
use postern_source::{Problems, read_bytes};
use serde_json::{Value, json};

use crate::check::{Halt, Request};
use crate::lookups::Lookups;
use crate::{Options, Policies};

/// Loads one rule, whose `when` is on line 7 and `validate` on line 8.
fn load(when: &str, validate: &str) -> (Policies, Problems) {
    let text = format!(
        "apiVersion: postern.dev/v1\nkind: Capability\nmetadata: {{name: pods}}\nspec:\n  rules:\n  \
         - name: standard\n    when: {when}\n    validate: {validate}\n"
    );
    let mut problems = Problems::default();
    let documents = read_bytes("rule.yaml", text.as_bytes(), &Default::default(), &mut problems);
    let module = Module::from_documents(documents, &[], &mut problems);
    (Policies::compile(&module, &[], &Options::default(), &mut problems), problems)
}

struct Rule(Policies);

impl Rule {
    /// A rule on workloads with these fields of `podSecurity`.
    fn new(fields: &str) -> Self {
        Self::with("{kind: workloads}", &format!("{{podSecurity: {{{fields}}}}}"))
    }

    fn with(when: &str, validate: &str) -> Self {
        let (policies, problems) = load(when, validate);
        assert!(!problems.has_errors(), "{}", problems.render(false));
        Self(policies)
    }

    /// Sends the CREATE of `object`, with `changes` to the request.
    fn send_within(&self, time: Duration, object: &Value, changes: Value) -> Result<Outcome, Halt> {
        let version = object["apiVersion"].as_str().unwrap();
        let (group, version) = version.split_once('/').unwrap_or(("", version));
        let mut request = json!({
            "uid": "1",
            "operation": "CREATE",
            "kind": {"group": group, "version": version, "kind": object["kind"]},
            "resource": {"group": group, "version": version, "resource": "unread"},
            "object": object,
        });
        json_patch::merge(&mut request, &changes);
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        let review = Review::from_value(&review).unwrap();
        self.0.check(Phase::Validate, "pods/standard").unwrap().run(&Request {
            scratch: &Default::default(),
            lookups: &Lookups::new(&Default::default(), &Default::default()),
            review: &review,
            subject: &review.subject(),
            cluster: &crate::lookups::cluster::Cluster::of_files(&self.0.context),
            store: &self.0.stores.reading("pods/standard", &Default::default()),
            kinds: &self.0.kinds,
            limits: &self.0.limits,
            deadline: Instant::now() + time,
            mutated: None,
            server: None,
            reinvoked: false,
        })
    }

    fn send(&self, object: &Value, changes: Value) -> Outcome {
        self.send_within(Duration::from_secs(600), object, changes).unwrap()
    }

    /// The denial of a CREATE. It is empty if the object is allowed.
    fn messages(&self, object: &Value) -> Vec<String> {
        match self.send(object, json!({})).verdict {
            Verdict::Allowed => Vec::new(),
            Verdict::Denied(denial) => denial.messages,
            other => panic!("{other:?}"),
        }
    }

    /// The control that each message names.
    fn controls(&self, object: &Value) -> Vec<String> {
        let control = |message: &String| {
            message.rsplit_once(" control ").expect(message).1.trim_end_matches(')').to_owned()
        };
        self.messages(object).iter().map(control).collect()
    }
}

/// A container that meets `restricted` in a [`pod`], with `changes` to its `securityContext`.
fn container(name: &str, changes: Value) -> Value {
    let mut context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    json_patch::merge(&mut context, &changes);
    json!({"name": name, "image": format!("example.com/{name}:1"), "securityContext": context})
}

/// A Pod that meets `restricted`, with `changes` to its `spec`.
fn pod(changes: Value) -> Value {
    let mut spec = json!({
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container("web", json!({}))],
    });
    json_patch::merge(&mut spec, &changes);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec})
}

fn deployment(pod: &Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": pod["spec"]}}})
}
