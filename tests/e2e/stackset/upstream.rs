//! Checks against Zalando's controller, which scripts/check-stackset-upstream runs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use postern_tests::{ControlPlane, Options, Postern, Process, Signal, eventually, free_port};
use serde_json::{Value, json};

use super::manifests::{PRESCALE, configuration, elaborate, stackset, template};
use super::site::{self, ALL_SUPPORT, Site, install_crds, stop, writes};

const MANIFESTS: [&str; 2] = ["docs/stackset.yaml", "e2e/apply/sample.yaml"];
const PAGES: [&str; 2] = ["README.md", "docs/howtos.md"];

fn read(file: &str) -> String {
    let text = std::fs::read_to_string(
        PathBuf::from(std::env::var("UPSTREAM_CHECKOUT").unwrap()).join(file),
    )
    .unwrap();
    let values =
        [("CONTROLLER_ID", ""), ("CLUSTER_DOMAIN", "example.org"), ("CDP_BUILD_VERSION", "v1")];
    values
        .iter()
        .fold(text, |text, (name, value)| text.replace(&["{{{", name, "}}}"].concat(), value))
}

fn documents(yaml: &str) -> Option<Vec<Value>> {
    yaml.split("\n---").map(|document| serde_saphyr::from_str(document).ok()).collect()
}

fn upstream_crds() -> String {
    [read("docs/stackset_crd.yaml"), read("docs/stack_crd.yaml")].join("\n---\n")
}

/// They are too large for `kubectl apply`.
fn install_upstream_crds(plane: &ControlPlane) {
    plane.kubectl(&["create", "-f", "-"], upstream_crds()).exits(0);
    site::await_crds(plane);
}

fn postern_crds() -> String {
    Postern::new(["stackset", "crds"]).run().exits(0).stdout
}

/// The path of each field in some definitions. One that takes anything ends in `*`.
fn fields(crds: &str) -> BTreeSet<String> {
    fn walk(schema: &Value, path: String, found: &mut BTreeSet<String>) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            walk(field, format!("{path}.{name}"), found);
        }
        for nested in ["items", "additionalProperties"].iter().filter_map(|key| schema.get(key)) {
            walk(nested, format!("{path}[]"), found);
        }
        found.insert(if schema["x-kubernetes-preserve-unknown-fields"] == true {
            format!("{path}*")
        } else {
            path
        });
    }
    let mut found = BTreeSet::new();
    for crd in documents(crds).unwrap().iter().filter(|crd| crd.is_object()) {
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
        for part in ["spec", "status"] {
            walk(
                &schema[part],
                format!("{}.{part}", crd["spec"]["names"]["kind"].as_str().unwrap()),
                &mut found,
            );
        }
    }
    found
}

/// The StackSets and Stacks in upstream's files. A page also has fragments, which the comparison
/// of the fields covers.
fn examples() -> Vec<(&'static str, Value)> {
    let mut examples = Vec::new();
    for file in MANIFESTS {
        examples.extend(documents(&read(file)).unwrap().into_iter().map(|object| (file, object)));
    }
    for file in PAGES {
        let page = read(file);
        let blocks =
            page.split("```yaml").skip(1).filter_map(|rest| documents(rest.split("```").next()?));
        let is_whole = |object: &Value| {
            object
                .pointer("/spec/podTemplate")
                .or(object.pointer("/spec/stackTemplate/spec/podTemplate"))
                .is_some()
        };
        examples.extend(blocks.flatten().filter(is_whole).map(|object| (file, object)));
    }
    examples.retain(|(_, object)| object["apiVersion"] == "zalando.org/v1");
    examples
}

#[test]
#[ignore = "needs a checkout of upstream"]
fn examples_are_accepted_with_no_field_pruned() {
    let (ours, theirs) = (fields(&postern_crds()), fields(&upstream_crds()));
    let open: Vec<_> = ours.iter().filter_map(|field| field.strip_suffix('*')).collect();
    let is_kept = |field: &&String| {
        ours.contains(*field) || open.iter().any(|parent| field.starts_with(parent))
    };
    let pruned: Vec<_> = theirs.iter().filter(|field| !is_kept(field)).collect();
    assert!(theirs.len() > 1000 && pruned.is_empty(), "{pruned:#?}");
    println!("all {} fields of upstream's definitions are kept", theirs.len());

    let upstreams = ControlPlane::start(Options::default());
    install_upstream_crds(&upstreams);
    let submit = |plane: &ControlPlane, example: &Value| {
        plane.post(
            &format!("{}?dryRun=All&fieldValidation=Strict", plane.collection_of(example)),
            example,
        )
    };
    let mut accepted = 0;
    for (file, example) in examples() {
        let name = format!("{file}: {} {}", example["kind"], example["metadata"]["name"]);
        let stored = submit(site::plane(), &example);
        if !stored.is_ok() && PAGES.contains(&file) && !submit(&upstreams, &example).is_ok() {
            println!("{name} is refused by upstream's definitions too: {}", stored.refusal());
            continue;
        }
        assert_eq!(stored.ok()["spec"], example["spec"], "{name}");
        println!("{name} is accepted whole");
        accepted += 1;
    }
    assert!(accepted > MANIFESTS.len());
}

#[test]
#[ignore = "needs a checkout and a build of upstream"]
fn its_running_stacks_are_taken_over_without_a_write() {
    let plane = ControlPlane::start(Options {
        controllers: &["deployment", "replicaset"],
        ..Options::default()
    });
    install_upstream_crds(&plane);
    let site = Site::within(&plane, plane.namespace("upstream"), &ALL_SUPPORT);
    run_upstream(&site);
    let (children, traffic) =
        (site.children(), site.get("stacksets/app")["status"]["traffic"].take());

    for definitions in ["upstream's", "Postern's"] {
        let controller = site.start();
        for set in ["app", "my-app", "e2e-deploy-sample"] {
            eventually("the first pass has ended", || {
                site::metrics(&controller).contains(&format!("stackset=\"{set}\""))
            });
        }
        stop(&controller);
        let writes = writes(&controller);
        assert!(
            writes.len() <= 8 && writes.iter().all(|write| write.starts_with("update the status")),
            "{writes:#?}"
        );
        assert_eq!(site.children(), children);
        assert_eq!(site.get("stacksets/app")["status"]["traffic"], traffic);
        assert!(
            site.list("stacksets")
                .iter()
                .all(|set| set["status"]["readyStacks"] == set["status"]["stacks"])
        );
        println!("under {definitions} definitions, none of {} objects was written", children.len());
        install_crds(&plane, postern_crds());
    }
    let _controller = site.start();
    // No autoscaler runs here to meet a target.
    site.patch("stacksets/app", json!({"metadata": {"annotations": {PRESCALE: null}}}));
    site.ask("app", &[100, 0, 0]);
    site.expect_actual("app", &[100, 0, 0]);
}

/// Has upstream run its own examples, and switch a StackSet with every kind of child.
fn run_upstream(site: &Site) {
    let mut command = Command::new(std::env::var("UPSTREAM_CONTROLLER").unwrap());
    command.env_clear().env("KUBECONFIG", &site.plane.kubeconfig).args(ALL_SUPPORT);
    let metrics = format!("--metrics-address=127.0.0.1:{}", free_port());
    let upstream =
        Process::spawn(command.args(["--cluster-domain=example.org", "--interval=1s", &metrics]));
    for object in MANIFESTS.iter().flat_map(|file| documents(&read(file)).unwrap()) {
        site.create(object);
    }
    let mut changes = elaborate();
    changes["metadata"] = json!({"annotations": {PRESCALE: "yes"}});
    site.create(stackset("app", &changes));
    for (count, version) in (1..).zip(["v1", "v2", "v3"]) {
        let name = format!("app-{version}-settings");
        site.create(configuration("ConfigMap", &name));
        site.patch("stacksets/app", template(json!({"version": version, "configurationResources": [{"configMapRef": {"name": name}}]})));
        site.expect("stacksets/app", "/status/readyStacks", count);
    }
    site.ask("app", &[20, 30, 50]);
    site.expect_actual("app", &[20, 30, 50]);
    for set in ["my-app", "e2e-deploy-sample"] {
        site.expect(&format!("stacksets/{set}"), "/status/readyStacks", 1);
    }
    upstream.signal(Signal::TERM);
    upstream.wait();
}
