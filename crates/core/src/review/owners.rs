//! The workloads for which Kubernetes' controllers make an object.
//!
//! Anybody can write an owner reference, so one counts only in a controller's own request. It names
//! just the nearest owner. The next one shows in the names that controllers give their objects.

use postern_json::Node;

use super::requester::SYSTEM_ACCOUNT;
use crate::{GroupVersion, Operation, Subject};

/// A CronJob names its Jobs by the minutes since 1970. A date such as 20270101 is below these.
const MINUTES: std::ops::Range<u32> = 26_000_000..100_000_000;

/// A workload that a controller acts for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner<'a> {
    /// Such as `Deployment`.
    pub kind: GroupVersion<'static>,
    /// Such as `deployments`.
    pub plural: &'static str,
    /// In the namespace of what it owns.
    pub name: &'a str,
}

/// A ReplicaSet or Job whose Pods would pass for those of a workload that did not make it.
#[derive(Clone, Copy, Debug)]
pub struct Imitation<'a> {
    /// That workload.
    pub owner: Owner<'a>,
    /// The Pods' template.
    pub(crate) template: Node<'a>,
}

/// The owner reference of the object that controls this one.
pub fn controller_of(object: Node<'_>) -> Option<Node<'_>> {
    let mut references = object.at(&["metadata", "ownerReferences"])?.items();
    references.find(|it| it.get("controller").and_then(Node::as_bool) == Some(true))
}

/// The kind and name of the workload that an object says it is made for, as far as it alone tells.
/// It is for reports: nothing vouches for it.
pub fn top_owner(object: Node<'_>) -> Option<(&str, &str)> {
    let reference = controller_of(object)?;
    let text = |key| reference.get(key)?.as_str();
    let (kind, name) = (GroupVersion::of(text("apiVersion")?, text("kind")?), text("name")?);
    Some(namesake(kind, name, object).map_or((kind.name, name), |top| (top.kind.name, top.name)))
}

/// The user as whom Kubernetes' controller of a kind of workload makes its objects.
pub fn controller_user(kind: GroupVersion<'_>) -> Option<String> {
    let controller =
        CONTROLLERS.iter().find(|it| (it.group, it.kind) == (kind.group, kind.name))?;
    Some(format!("{SYSTEM_ACCOUNT}{}", controller.account))
}

type GroupKind = (&'static str, &'static str);

struct Controller {
    group: &'static str,
    kind: &'static str,
    plural: &'static str,
    /// The group and kind of its objects.
    makes: GroupKind,
    /// Its ServiceAccount in kube-system.
    account: &'static str,
}

const POD: GroupKind = ("", "Pod");
const REPLICA_SET: GroupKind = ("apps", "ReplicaSet");
const JOB: GroupKind = ("batch", "Job");

const fn controller(
    (group, kind): GroupKind,
    plural: &'static str,
    makes: GroupKind,
    account: &'static str,
) -> Controller {
    Controller { group, kind, plural, makes, account }
}

const DEPLOYMENTS: Controller =
    controller(("apps", "Deployment"), "deployments", REPLICA_SET, "deployment-controller");
const CRON_JOBS: Controller =
    controller(("batch", "CronJob"), "cronjobs", JOB, "cronjob-controller");
const CONTROLLERS: [Controller; 7] = [
    DEPLOYMENTS,
    CRON_JOBS,
    controller(("apps", "StatefulSet"), "statefulsets", POD, "statefulset-controller"),
    controller(("apps", "DaemonSet"), "daemonsets", POD, "daemon-set-controller"),
    controller(JOB, "jobs", POD, "job-controller"),
    controller(REPLICA_SET, "replicasets", POD, "replicaset-controller"),
    controller(
        ("", "ReplicationController"),
        "replicationcontrollers",
        POD,
        "replication-controller",
    ),
];

impl Controller {
    fn owner<'a>(&self, name: &'a str) -> Owner<'a> {
        let kind = GroupVersion { group: self.group, version: "v1", name: self.kind };
        Owner { kind, plural: self.plural, name }
    }
}

impl Owner<'static> {
    /// Every kind of workload that owns objects, each with an empty name.
    pub fn kinds() -> impl Iterator<Item = Self> {
        CONTROLLERS.iter().map(|controller| controller.owner(""))
    }

    /// The kinds that own Pods through another, each with that other.
    pub(crate) fn indirect_kinds() -> impl Iterator<Item = (Self, Self)> {
        [DEPLOYMENTS, CRON_JOBS].into_iter().filter_map(|top| {
            let between = Self::kinds().find(|it| (it.kind.group, it.kind.name) == top.makes)?;
            Some((top.owner(""), between))
        })
    }
}

impl<'a> Subject<'a> {
    /// The workloads that this request is a controller's work for, nearest first.
    pub fn owners(&self) -> impl Iterator<Item = Owner<'a>> + use<'a> {
        let nearest = self.nearest_owner();
        let next = nearest.and_then(|owner| namesake(owner.kind, owner.name, self.object?));
        nearest.into_iter().chain(next)
    }

    /// The workload that the Pods of this ReplicaSet or Job would pass for those of, if somebody
    /// other than that workload's controller is writing their template.
    pub fn imitation(&self) -> Option<Imitation<'a>> {
        let template_of = |object: Node<'a>| object.at(&["spec", "template"]);
        let is_written = self.operation.writes() && self.subresource.is_empty();
        if !is_written || ![REPLICA_SET, JOB].contains(&(self.kind.group, self.kind.name)) {
            return None;
        }
        let template = template_of(self.object?)?;
        let imitated = namesake(self.kind, self.name?, template)?;
        let is_kept = self.old_object.and_then(template_of) == Some(template);
        let is_genuine = self.requester().is_scan() || self.nearest_owner() == Some(imitated);
        (!is_kept && !is_genuine).then_some(Imitation { owner: imitated, template })
    }

    fn nearest_owner(&self) -> Option<Owner<'a>> {
        let (reference, requester) = (controller_of(self.object?)?, self.requester());
        let text = |key| reference.get(key)?.as_str();
        let group = GroupVersion::of(text("apiVersion")?, "").group;
        let (owner, own) = ((group, text("kind")?), (self.kind.group, self.kind.name));
        let controller =
            CONTROLLERS.iter().find(|it| (it.group, it.kind) == owner && it.makes == own)?;
        // In a stored object a false reference does not last: controllers release or collect it.
        let is_credible = requester.is_scan()
            || match self.operation {
                Operation::Create => requester.acts_as(controller.account),
                _ => requester.is_controller(),
            };
        text("name").filter(|_| is_credible).map(|name| controller.owner(name))
    }
}

/// The Deployment or CronJob after which a ReplicaSet or Job is named. `pod` is one of its Pods, or
/// their template.
fn namesake<'a>(kind: GroupVersion<'_>, name: &'a str, pod: Node<'_>) -> Option<Owner<'a>> {
    let (stem, suffix) = name.rsplit_once('-')?;
    match (kind.group, kind.name) {
        REPLICA_SET => {
            let hash = pod.at(&["metadata", "labels", "pod-template-hash"])?.as_str()?;
            (suffix == hash).then(|| DEPLOYMENTS.owner(stem))
        }
        JOB => MINUTES.contains(&suffix.parse().ok()?).then(|| CRON_JOBS.owner(stem)),
        _ => None,
    }
}
