//! `postern scan`, with a role that only reads, and no watcher.

use postern_tests::eventually;
use serde_json::json;

use super::Site;
use super::cluster_state::READERS;
use super::reports::MANY;

fn role(resources: &str) -> String {
    format!(
        "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: $NS}}
rules: [{{apiGroups: [''], resources: [{resources}], verbs: [list]}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: $NS}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $NS}}
subjects: [{{kind: User, name: $NS}}]
"
    )
}

#[test]
fn a_scan_reads_every_page_and_says_what_it_could_not() {
    const READ: &str =
        "namespaces, serviceaccounts, limitranges, resourcequotas, configmaps, podtemplates";
    let site = Site::new("laptop", READERS);
    let kubeconfig = site.plane.kubeconfig_for(&site.name, "readers");
    let scan =
        |flags: &[&str]| site.command("scan").env("KUBECONFIG", &kubeconfig).args(flags).run();
    let maps = format!("/api/v1/namespaces/{}/configmaps", site.name);
    for number in 0..MANY {
        site.plane.post(&maps, &site.object("ConfigMap", &format!("m{number:03}"), json!({}))).ok();
    }
    let last = format!("m{}", MANY - 1);
    let account = site.object("ServiceAccount", &last, json!({}));
    site.plane.create(&account).ok();

    site.apply(&role(READ));
    let partial = eventually("the role is in force", || {
        Some(scan(&["-n", &site.name])).filter(|it| it.stdout.contains("1 denied"))
    });
    let partial = partial.exits(2);
    assert!(partial.stderr.contains("v1/Secret was not scanned"), "{}", partial.stderr);
    let row =
        partial.stdout.lines().nth(1).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(row, format!("unique/maps {} 1 0 0 0 {}", site.name, MANY - 1));

    site.apply(&role(&format!("{READ}, secrets")));
    let whole = eventually("the role has grown", || {
        Some(scan(&["-o", "json"])).filter(|it| it.stderr.is_empty())
    });
    let lines = whole.exits(1).json_lines();
    let denied: Vec<_> = lines.iter().filter(|line| line["allowed"] == false).collect();
    assert_eq!((lines.len(), denied.len(), &denied[0]["name"]), (MANY + 1, 1, &json!(last)));

    site.plane.delete(&site.plane.path_of(&account)).ok();
    assert_eq!(
        scan(&["-n", &site.name]).exits(0).stdout,
        format!("{MANY} objects: {MANY} allowed, 0 denied\n")
    );
}
