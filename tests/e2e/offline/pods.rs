//! The Pod that `eval` makes of a workload.

use postern_tests::Admission;
use serde_json::{Value, json};

use super::audited::Audited;
use super::{MODULE, Project, RULES, assert_contains, capability, workload};

const KINDS: [&str; 7] = [
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "CronJob",
    "ReplicaSet",
    "ReplicationController",
];

#[test]
fn a_rule_on_pods_guards_every_kind_of_workload() {
    let inputs: String = KINDS.iter().map(|kind| workload(kind, "a:latest").to_string()).collect();
    let project = Project::module(RULES).with("in.json", inputs);
    let lines = project.postern("eval -o json in.json").run().exits(1).json_lines();
    assert_eq!(lines.len(), KINDS.len());
    for (line, kind) in lines.iter().zip(KINDS) {
        assert_eq!(
            (&line["allowed"], &line["object"]),
            (&json!(true), &workload(kind, "a:latest"))
        );
        assert_eq!(line["pod"]["message"], "a:latest is not pinned");
        assert_eq!(line["pod"]["object"]["metadata"]["labels"]["seen"], "true");
    }
    let text = project.postern("eval in.json").run().stdout;
    assert_contains(
        &text,
        &[
            "\n  denied  Pod default/web-0, mutated (its Pod)\n    pods/pinned: ",
            "0 denied; 7 Pods denied",
        ],
    );
    let written = project.postern("eval -o json --as-written in.json").run().exits(0).json_lines();
    assert!(written.iter().all(|line| line.get("pod").is_none()));
}

#[test]
fn an_exception_for_a_workload_holds_for_its_pod() {
    for kind in KINDS {
        let when = format!("{{kind: {kind}, name: web, labels: {{legacy: ''}}}}");
        let exception = format!(
            "apiVersion: postern.dev/v1\nkind: Exception\nmetadata: {{name: e}}\nspec: {{rules: [pods/pinned], when: {when}}}"
        );
        let mut exempt = workload(kind, "a:latest");
        exempt["metadata"]["labels"] = json!({"legacy": "yes"});
        let inputs = format!("{exempt}{}", workload(kind, "a:latest"));
        let project = Project::module(&format!("{RULES}---\n{exception}"));
        let lines = project.postern("eval -o json -").stdin(inputs).run().json_lines();
        assert_eq!(
            [&lines[0]["pod"]["allowed"], &lines[1]["pod"]["allowed"]],
            [true, false],
            "{kind}"
        );
    }
}

#[test]
fn a_pod_takes_after_the_mutated_workload_and_falls_with_what_stands_between() {
    let project = Project::module(&capability(&[
        "{name: a, when: {kind: CronJob}, mutate: {containers: {merge: {image: 'a:2'}}}}",
        "{name: b, when: {kind: Job}, validate: {expression: has(object.spec.activeDeadlineSeconds), message: endless}}",
    ]));
    let input = workload("CronJob", "a:1").to_string();
    let pod = &project.postern("eval -o json -").stdin(input).run().exits(1).json_lines()[0]["pod"];
    assert_eq!(pod["message"], "its Job is denied: endless");
    assert_eq!(pod["object"]["spec"]["containers"][0]["image"], "a:2");
}

/// What a controller decides of a Pod, with its hashes left out.
fn outline(pod: &Value) -> Value {
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let keys = |map: &Value| {
        let mut keys: Vec<_> =
            map.as_object().into_iter().flat_map(|it| it.keys().cloned()).collect();
        keys.sort();
        keys
    };
    let each = |list: &Value, pointer| -> Value {
        list.as_array().into_iter().flatten().map(|it| it.pointer(pointer).cloned()).collect()
    };
    json!({
        "name": metadata["name"], "labels": keys(&metadata["labels"]), "annotations": keys(&metadata["annotations"]),
        "finalizers": metadata["finalizers"], "owner": metadata["ownerReferences"][0]["kind"],
        "host": [spec["hostname"], spec["subdomain"]], "tolerations": spec["tolerations"], "affinity": spec["affinity"],
        "claims": each(&spec["volumes"], "/persistentVolumeClaim"),
        "env": each(&spec["containers"][0]["env"], "/valueFrom/fieldRef/fieldPath"),
    })
}

#[test]
fn a_pod_is_as_its_real_controller_sends_it() {
    let audited = Audited::shared();
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-xxxxx"}});
    let path = audited.plane.path_of(&audited.plane.create(&node).ok());
    audited.plane.patch(&path, &json!({"spec": {"taints": null}})).ok();
    let claim = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let project = Project::module(&capability(&[
        "{name: user, when: {kind: Pod}, validate: {expression: 'false', message: '${request.userInfo.username}'}}",
    ]));
    for (kind, spec) in [
        ("Deployment", json!({})),
        (
            "StatefulSet",
            json!({"serviceName": "db", "ordinals": {"start": 3}, "volumeClaimTemplates": [claim]}),
        ),
        ("DaemonSet", json!({"template": {"spec": {"hostNetwork": true}}})),
        ("Job", json!({"completionMode": "Indexed", "completions": 1, "backoffLimitPerIndex": 1})),
    ] {
        let (namespace, mut object) = (audited.plane.namespace("made"), workload(kind, "a:1"));
        json_patch::merge(
            &mut object,
            &json!({"metadata": {"namespace": namespace}, "spec": spec}),
        );
        audited.plane.create(&object).ok();
        let is_pod =
            |event: &Value| event["verb"] == "create" && event["requestObject"]["kind"] == "Pod";
        let (_, sent) =
            audited.log_of(&namespace, is_pod).into_iter().find(|(_, it)| is_pod(it)).unwrap();
        let line =
            &project.postern("eval -o json -").stdin(object.to_string()).run().json_lines()[0];
        assert_eq!(outline(&line["pod"]["object"]), outline(&sent["requestObject"]));
        assert_eq!(line["pod"]["message"], sent["user"]["username"]);
    }
}

#[test]
fn workloads_stands_for_the_modules_custom_kinds_in_admission_too() {
    let kinds = "spec: {workloads: [{kind: argoproj.io/v1alpha1/Rollout, plural: rollouts}, {kind: example.com/v1/Runner, plural: runners, template: /spec/worker}]}";
    let project = Project::module(&capability(&[
        "{name: a, when: {kind: workloads}, mutate: {pod: {merge: {spec: {hostPID: true}}}}}",
        "{name: b, when: {kind: workloads}, validate: {expression: \"pod.spec.containers[0].image != 'a:latest'\"}}",
    ]))
    .with("postern.yaml", format!("{MODULE}{kinds}"));
    let custom = |version: &str, kind: &str, field: &str, image| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": {field: workload("Deployment", image)["spec"]["template"]}});
    let rollout = |field, image| custom("argoproj.io/v1alpha1", "Rollout", field, image);
    let runner = |image| custom("example.com/v2", "Runner", "worker", image);
    let inputs = [
        rollout("template", "a:latest"),
        runner("a:latest"),
        runner("a:1"),
        rollout("workloadRef", "a:1"),
    ];
    let lines = project
        .postern("eval -o json -")
        .stdin(inputs.map(|it| it.to_string()).concat())
        .run()
        .json_lines();
    assert_eq!(
        lines.iter().map(|it| &it["allowed"]).collect::<Vec<_>>(),
        [false, false, true, true]
    );
    assert_eq!(lines[2]["object"]["spec"]["worker"]["spec"]["hostPID"], true);
    assert_eq!(lines[2]["pod"]["object"]["metadata"]["ownerReferences"][0]["kind"], "Runner");

    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": "CREATE", "namespace": "a", "object": runner("a:latest"),
        "kind": {"group": "example.com", "version": "v2", "kind": "Runner"},
        "resource": {"group": "example.com", "version": "v2", "resource": "runners"},
    }});
    assert_eq!(
        Admission::serve(project.0.path()).review("validate", &review)["status"]["code"],
        422
    );

    let faulty = "spec: {workloads: [{kind: Rollout}, {kind: a.io/v1/A}, {kind: a.io/v1/B, plural: bs, template: spec.pod}]}";
    let errors = project
        .with("postern.yaml", format!("{MODULE}{faulty}"))
        .postern("eval -")
        .run()
        .exits(2)
        .stderr;
    assert_contains(
        &errors,
        &["not a custom kind", "resource name of `A`", "not a path of fields"],
    );
}
