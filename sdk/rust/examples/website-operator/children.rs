//! The objects that serve a Website.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, Patch, PatchParams};
use kube::core::NamespaceResourceScope;
use kube::{Client, Resource, ResourceExt};
use postern_sdk::{Object, Result};
use serde_json::{Value, json};

use crate::website::Website;

/// Creates or repairs the children, and gives the number of Pods that are ready.
pub async fn apply(client: &Client, site: &Website) -> Result<i32> {
    apply_child::<ConfigMap>(client, site, json!({"data": {"index.html": site.spec.page}})).await?;
    let labels = json!({"example.postern.dev/website": site.uid()});
    let spec = json!({"spec": {
        "replicas": site.spec.replicas,
        "selector": {"matchLabels": labels},
        "template": {
            "metadata": {"labels": labels},
            "spec": {
                "containers": [{
                    "name": "web",
                    "image": "nginx:1.29",
                    "volumeMounts": [{"name": "page", "mountPath": "/usr/share/nginx/html"}],
                }],
                "volumes": [{"name": "page", "configMap": {"name": site.name_any()}}],
            },
        },
    }});
    let deployment = apply_child::<Deployment>(client, site, spec).await?;
    Ok(deployment.status.and_then(|status| status.ready_replicas).unwrap_or(0))
}

/// The Website owns the child, so Kubernetes deletes them together.
async fn apply_child<K>(client: &Client, site: &Website, mut child: Value) -> Result<K>
where
    K: Object<DynamicType = (), Scope = NamespaceResourceScope> + Clone + std::fmt::Debug,
{
    let name = site.name_any();
    let api = Api::<K>::namespaced(client.clone(), &site.namespace().unwrap_or_default());
    let is_ours = |child: &K| {
        child.owner_references().iter().any(|owner| Some(&owner.uid) == site.metadata.uid.as_ref())
    };
    if api.get_opt(&name).await?.is_some_and(|present| !is_ours(&present)) {
        return Err(format!("the {} {name} is not this Website's; rename one", K::kind(&())).into());
    }
    child["apiVersion"] = K::api_version(&()).into();
    child["kind"] = K::kind(&()).into();
    child["metadata"] = json!({"name": name, "ownerReferences": [site.controller_owner_ref(&())]});
    let manager = PatchParams::apply("website-operator").force();
    Ok(api.patch(&name, &manager, &Patch::Apply(child)).await?)
}
