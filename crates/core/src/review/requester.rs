//! Who makes a request, as far as that changes how rules apply.

use postern_json::Node;

/// The user in a scan's reviews, by which a policy can tell them from real requests.
pub const SCAN_USER: &str = "postern:scan";

const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub(super) const SYSTEM_ACCOUNT: &str = "system:serviceaccount:kube-system:";

/// kube-controller-manager's accounts whose names do not end in `-controller`.
const OTHER_CONTROLLERS: [&str; 3] =
    ["generic-garbage-collector", "persistent-volume-binder", "horizontal-pod-autoscaler"];

/// They may delete the webhooks, so no rule can bind them against their will.
const ADMINISTRATORS: [&str; 2] = ["system:masters", "kubeadm:cluster-admins"];

/// The authenticated user of a request. Nothing in an object can forge it.
#[derive(Clone, Copy)]
pub struct Requester<'a> {
    pub(super) request: Option<Node<'a>>,
}

impl<'a> Requester<'a> {
    /// Whether it is one of Kubernetes' own controllers, its scheduler or a kubelet.
    pub fn is_controller(self) -> bool {
        let name = self.name();
        let is_controller =
            |it: &str| it.ends_with("-controller") || OTHER_CONTROLLERS.contains(&it);
        name.strip_prefix(SYSTEM_ACCOUNT).is_some_and(is_controller)
            || matches!(name.strip_prefix("system:"), Some(CONTROLLER_MANAGER | "kube-scheduler"))
            || name.starts_with("system:node:") && self.is_in(&["system:nodes"])
            || self.is_manager_as_administrator()
    }

    /// Whether it may do everything in any cluster that knows its group.
    pub fn is_administrator(self) -> bool {
        self.is_in(&ADMINISTRATORS)
    }

    /// Whether it is a scan. The API server's uids are UUIDs, so no user can pass for one.
    pub fn is_scan(self) -> bool {
        let uid = || self.request?.get("uid")?.as_str();
        self.name() == SCAN_USER && uid().is_some_and(|uid| uid.starts_with("scan-"))
    }

    /// Whether it is the controller with this account. A controller manager may also run them all
    /// as itself, or as an administrator.
    pub(super) fn acts_as(self, account: &str) -> bool {
        self.name().strip_prefix(SYSTEM_ACCOUNT) == Some(account)
            || self.name().strip_prefix("system:") == Some(CONTROLLER_MANAGER)
            || self.is_manager_as_administrator()
    }

    /// Such a controller manager shows only in `managedFields`: its entry alone changes. None does on
    /// a second write within a second, and then it must be the object's only writer.
    fn is_manager_as_administrator(self) -> bool {
        if !self.is_administrator() {
            return false;
        }
        let entries = |object| {
            let list = self.request.and_then(|it| it.at(&[object, "metadata", "managedFields"]));
            list.into_iter().flat_map(Node::items)
        };
        let mut writers: Vec<_> =
            entries("object").filter(|new| entries("oldObject").all(|old| old != *new)).collect();
        if writers.is_empty() {
            writers.extend(entries("object").filter(|it| it.get("subresource").is_none()));
        }
        let is_its = |entry: &Node<'_>| {
            entry.get("manager").and_then(Node::as_str) == Some(CONTROLLER_MANAGER)
        };
        !writers.is_empty() && writers.iter().all(is_its)
    }

    fn name(self) -> &'a str {
        self.request.and_then(|it| it.at(&["userInfo", "username"])?.as_str()).unwrap_or_default()
    }

    fn is_in(self, wanted: &[&str]) -> bool {
        let groups = self
            .request
            .and_then(|it| it.at(&["userInfo", "groups"]))
            .into_iter()
            .flat_map(Node::items);
        groups.filter_map(Node::as_str).any(|group| wanted.contains(&group))
    }
}
