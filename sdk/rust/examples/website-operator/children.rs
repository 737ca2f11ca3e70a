//! The objects that serve a Website.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use postern_sdk::Result;
use serde_json::{from_value, json};

use crate::website::Website;

/// The page, and the web server that mounts it.
pub fn of(site: &Website) -> Result<(ConfigMap, Deployment)> {
    let metadata = json!({"name": site.name_any()});
    let page = json!({"metadata": metadata, "data": {"index.html": site.spec.page}});
    let labels = json!({"example.postern.dev/website": site.uid()});
    let server = json!({"metadata": metadata, "spec": {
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
    Ok((from_value(page)?, from_value(server)?))
}
