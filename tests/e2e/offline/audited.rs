//! A control plane that keeps an audit log, and runs the controllers of workloads.

use std::sync::LazyLock;

use postern_tests::{ControlPlane, Options, eventually};
use serde_json::Value;

use super::Project;

/// The user whose requests are left out of the log.
pub const UNLOGGED: &str = "unlogged";

const POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - {level: None, users: [unlogged, 'system:apiserver']}
  - {level: RequestResponse, verbs: [create, update, patch, delete, deletecollection]}
  - {level: Metadata}
";

pub struct Audited {
    pub plane: ControlPlane,
    files: Project,
}

impl Audited {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Audited> = LazyLock::new(|| {
            let files = Project::empty().with("policy.yaml", POLICY);
            let folder = files.0.path().display();
            let plane = ControlPlane::start(Options {
                controllers: &["deployment", "replicaset", "statefulset", "daemonset", "job"],
                controller_accounts: true,
                flags: &[
                    &format!("--audit-policy-file={folder}/policy.yaml"),
                    &format!("--audit-log-path={folder}/audit.log"),
                ],
                ..Options::default()
            });
            Audited { plane, files }
        });
        &SHARED
    }

    /// The lines about one namespace, once `is_last` holds for the last stage of some request.
    pub fn log_of(
        &self,
        namespace: &str,
        is_last: impl Fn(&Value) -> bool,
    ) -> Vec<(String, Value)> {
        eventually("the request is logged", || {
            let log = std::fs::read_to_string(self.files.0.path().join("audit.log")).ok()?;
            let lines = log.lines().filter(|line| line.contains(namespace));
            let read =
                |line: &str| Some((line.to_owned(), serde_json::from_str::<Value>(line).ok()?));
            let events: Vec<_> = lines.filter_map(read).collect();
            let has_it =
                events.iter().any(|(_, it)| it["stage"] == "ResponseComplete" && is_last(it));
            has_it.then_some(events)
        })
    }
}
