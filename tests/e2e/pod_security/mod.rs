//! Generated Pods get the same answer from Postern as from the API server's PodSecurity admission.
//!
//! `POSTERN_TEST_CASES` and `POSTERN_TEST_SEED` make a longer or another run.

mod generator;

use std::collections::BTreeSet;
use std::time::Instant;

use postern_tests::*;
use serde_json::{Value, json};

use self::generator::Generator;

/// Each version that changed the standard, and the one before it.
const VERSIONS: [u64; 23] =
    [0, 7, 8, 18, 19, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38];

/// How the API server begins a violation, and how the name of Postern's control begins.
const REASONS: [(&str, &str); 16] = [
    ("allowPrivilegeEscalation != false (", "allowPrivilegeEscalation"),
    ("forbidden AppArmor profile", "appArmorProfile"),
    (" capabilities (", "capabilities"),
    ("host namespaces (", "hostNamespaces"),
    ("hostPath", "hostPathVolumes"),
    ("hostPort (", "hostPorts"),
    ("probe or lifecycle host (", "hostProbesAndHostLifecycle"),
    ("privileged (", "privileged"),
    ("procMount (", "procMount"),
    ("\"nfs\"", "restrictedVolumes"),
    ("runAsNonRoot != true (", "runAsNonRoot"),
    ("runAsUser=0 (", "runAsUser"),
    ("seLinuxOptions (", "seLinuxOptions"),
    ("seccompProfile (", "seccompProfile"),
    ("forbidden sysctls (", "sysctls"),
    ("hostProcess (", "windowsHostProcess"),
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

/// A labelled namespace for each level and version that the server knows, and a rule to match.
fn standards(plane: &ControlPlane) -> (Vec<String>, Value) {
    let newest: u64 = plane.get("/version").ok()["minor"].as_str().unwrap().parse().unwrap();
    let (mut namespaces, mut rules) = (Vec::new(), Vec::new());
    for minor in VERSIONS.into_iter().filter(|minor| *minor <= newest) {
        for level in ["baseline", "restricted"] {
            let (name, version) = (format!("pod-security-{level}-{minor}"), format!("v1.{minor}"));
            let labels = json!({
                "pod-security.kubernetes.io/enforce": level,
                "pod-security.kubernetes.io/enforce-version": version,
            });
            let metadata = json!({"name": name, "labels": labels});
            plane
                .create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
                .ok();
            rules.push(json!({
                "name": name,
                "when": {"kind": "Pod", "namespaces": [name]},
                "validate": {"podSecurity": {"level": level, "version": version}},
            }));
            namespaces.push(name);
        }
    }
    let capability = json!({
        "apiVersion": "postern.dev/v1",
        "kind": "Capability",
        "metadata": {"name": "standards"},
        "spec": {"rules": rules},
    });
    (namespaces, capability)
}

#[test]
fn generated_pods_break_the_same_controls_as_in_the_api_server() {
    let plane = ControlPlane::shared();
    let started = Instant::now();
    let (namespaces, capability) = standards(plane);
    let mut generator = Generator::new(setting("POSTERN_TEST_SEED", 1));
    let cases = usize::try_from(setting("POSTERN_TEST_CASES", 600)).unwrap();
    let pods: Vec<_> = namespaces.iter().cycle().take(cases).map(|it| generator.pod(it)).collect();

    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("standards.json");
    std::fs::write(&policy, capability.to_string()).unwrap();
    let input: String = pods.iter().map(|pod| format!("{pod}\n")).collect();
    let output = Postern::new(["eval", "-o", "json", "-", "-p"]).arg(policy).stdin(input).run();
    let answers = output.exits(1).json_lines();
    assert_eq!(answers.len(), cases);

    let (mut allowed, mut seen) = (0, BTreeSet::new());
    for (pod, answer) in pods.iter().zip(answers) {
        // `dry_run` would look up the resource for each Pod.
        let namespace = pod["metadata"]["namespace"].as_str().unwrap();
        let response = plane.post(&format!("/api/v1/namespaces/{namespace}/pods?dryRun=All"), pod);
        let theirs = if response.is_ok() { String::new() } else { response.refusal() };
        assert!(theirs.is_empty() || theirs.contains("violates PodSecurity"), "{theirs}\n{pod}");
        let ours = answer["message"].as_str().unwrap();
        assert_eq!(answer["allowed"], response.is_ok(), "{theirs}\n{ours}\n{pod}");
        for (reason, control) in REASONS {
            let found = ours.contains(&format!(" control {control}"));
            assert_eq!(found, theirs.contains(reason), "{control}\n{theirs}\n{ours}\n{pod}");
            seen.extend(found.then_some(control));
        }
        allowed += usize::from(response.is_ok());
    }
    println!(
        "{cases} Pods under {} standards: {allowed} allowed, in {:?}",
        namespaces.len(),
        started.elapsed()
    );
    assert!((cases / 5..cases * 4 / 5).contains(&allowed), "{allowed} of {cases} were allowed");
    assert_eq!(seen.len(), REASONS.len(), "only these were broken: {seen:?}");
}
