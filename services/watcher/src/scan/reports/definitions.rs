//! The CustomResourceDefinitions of reports.
//!
//! Other tools write these kinds too, with more fields, so unknown fields are kept.

use serde_json::{Value, json};

use super::ReportApi;
use crate::watches::Resource;

const GRADES: [&str; 5] = ["pass", "fail", "warn", "error", "skip"];

impl ReportApi {
    /// The CustomResourceDefinitions of its two kinds.
    pub fn definitions(self) -> [Value; 2] {
        let short_name = match self {
            Self::WgPolicy => "polr",
            Self::OpenReports => "reps",
        };
        self.resources().map(|resource| match resource.namespaced {
            true => definition(&resource, short_name, "Namespaced"),
            false => definition(&resource, &format!("c{short_name}"), "Cluster"),
        })
    }
}

fn definition(resource: &Resource, short_name: &str, scope: &str) -> Value {
    let Resource { group, version, kind, plural, .. } = resource;
    let singular = kind.to_lowercase();
    let column =
        |name: &str, of: &str, path: &str| json!({"name": name, "type": of, "jsonPath": path});
    let mut columns =
        vec![column("Kind", "string", ".scope.kind"), column("Object", "string", ".scope.name")];
    columns.extend(GRADES.map(|grade| column(grade, "integer", &format!(".summary.{grade}"))));
    columns.push(column("Age", "date", ".metadata.creationTimestamp"));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {
                "kind": kind,
                "listKind": format!("{kind}List"),
                "plural": plural,
                "singular": singular,
                "shortNames": [short_name],
            },
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": schema()},
            }],
        },
    })
}

fn schema() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    let object = |description: &str, properties: Value| {
        json!({
            "type": "object",
            "description": description,
            "properties": properties,
            "x-kubernetes-preserve-unknown-fields": true,
        })
    };
    let scope = json!({
        "apiVersion": text("Its API group and version."),
        "kind": text("Its kind."),
        "namespace": text("Its namespace, if it has one."),
        "name": text("Its name."),
        "uid": text("Its uid."),
    });
    let counts = GRADES.into_iter().map(|grade| (grade, json!({"type": "integer"}))).collect();
    let result = json!({
        "source": text("The tool that judged."),
        "policy": text("The policy; in Postern, a capability."),
        "rule": text("The rule within the policy."),
        "result": {"type": "string", "enum": GRADES},
        "message": text("Why, for people."),
    });
    let report = json!({
        "scope": object("The object that was judged.", scope),
        "summary": object("How many results there are of each sort.", counts),
        "results": {"type": "array", "items": object("What one rule found.", result)},
    });
    object("What policies make of existing objects.", report)
}
