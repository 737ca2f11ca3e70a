//! The object of the release that stands for all of it.

use std::collections::BTreeMap;

use k8s_openapi::api::rbac::v1::ClusterRole;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::{Api, Client, Resource};

use super::Fault;

/// The watcher's ClusterRole. What the watcher makes goes with it, by garbage collection.
#[derive(Default)]
pub(crate) struct Owner(Option<ClusterRole>);

impl Owner {
    /// Fails once the release is being removed. Without a name, nothing has an owner.
    pub(crate) async fn read(client: &Client, name: Option<&str>) -> Result<Self, Fault> {
        let Some(name) = name else { return Ok(Self(None)) };
        let role = Api::<ClusterRole>::all(client.clone()).get_opt(name).await?;
        let role = role.filter(|role| role.metadata.deletion_timestamp.is_none());
        role.map(|role| Self(Some(role))).ok_or_else(|| {
            Fault::Other(format!("the ClusterRole {name} is gone, so the module is being removed"))
        })
    }

    /// Makes it an object's owner, in place of any earlier namesake.
    pub(crate) fn adopt(&self, metadata: &mut ObjectMeta) {
        let Some(own) = self.0.as_ref().and_then(|role| role.owner_ref(&())) else { return };
        let owners = metadata.owner_references.get_or_insert_default();
        if !owners.iter().any(|other| other.uid == own.uid) {
            owners
                .retain(|OwnerReference { kind, name, .. }| (kind, name) != (&own.kind, &own.name));
            owners.push(own);
        }
    }

    /// Its labels that say whose it is. One that changes with an upgrade would make Helm's
    /// server-side apply conflict with the watcher.
    pub(crate) fn labels(&self) -> BTreeMap<String, String> {
        const LASTING: [&str; 3] =
            ["app.kubernetes.io/instance", "app.kubernetes.io/part-of", "postern.dev/module"];
        self.pick(|metadata| &metadata.labels, |key| LASTING.contains(&key))
    }

    /// The metadata of an object that the chart rendered, by which Helm knows it for its own.
    pub(crate) fn as_rendered(&self, name: &str) -> ObjectMeta {
        let mut labels = self.labels();
        labels.extend(self.pick(|it| &it.labels, |key| key == "app.kubernetes.io/managed-by"));
        ObjectMeta {
            name: Some(name.to_owned()),
            labels: Some(labels),
            annotations: Some(
                self.pick(|it| &it.annotations, |key| key.starts_with("meta.helm.sh/")),
            ),
            ..ObjectMeta::default()
        }
    }

    fn pick(
        &self,
        map: impl Fn(&ObjectMeta) -> &Option<BTreeMap<String, String>>,
        wanted: impl Fn(&str) -> bool,
    ) -> BTreeMap<String, String> {
        let mut all =
            self.0.as_ref().and_then(|role| map(&role.metadata).clone()).unwrap_or_default();
        all.retain(|key, _| wanted(key));
        all
    }
}
