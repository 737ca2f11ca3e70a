//! Deletes what Helm does not, or not soon enough.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use postern_watcher::scan::{ReportApi, module_selector};
use postern_watcher::webhooks::Configurations;
use serde_json::Value;

use crate::cluster::text;
use crate::{Cluster, Release};

const RETRY_DELAY: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A Pod that is still there this long after its grace period is on a node that does not answer.
const OVERDUE: SignedDuration = SignedDuration::from_secs(30);
const RBAC: &str = "apis/rbac.authorization.k8s.io/v1";

/// What the chart can render in the namespace. Helm knows nothing of a release that was applied as
/// manifests, nor of the Secrets that the watcher and `deploy` made.
const NAMESPACED: [(&str, &[&str]); 8] = [
    ("apis/apps/v1", &["deployments", "replicasets"]),
    ("apis/autoscaling/v2", &["horizontalpodautoscalers"]),
    ("apis/cert-manager.io/v1", &["certificates", "issuers"]),
    ("apis/monitoring.coreos.com/v1", &["prometheusrules", "servicemonitors"]),
    ("apis/networking.k8s.io/v1", &["networkpolicies"]),
    ("apis/policy/v1", &["poddisruptionbudgets"]),
    (RBAC, &["rolebindings", "roles"]),
    ("api/v1", &["services", "serviceaccounts", "configmaps", "resourcequotas", "secrets"]),
];

/// Without its roles, the watcher can put back neither a webhook nor a finalizer. The webhooks go
/// before those, which they may gate, and again after.
pub async fn webhooks_and_roles(cluster: &Cluster, release: &Release) -> anyhow::Result<()> {
    webhooks(cluster, release).await?;
    for plural in ["clusterroles", "clusterrolebindings"] {
        sweep(cluster, release, &format!("/{RBAC}/{plural}")).await?;
    }
    webhooks(cluster, release).await
}

pub async fn leftovers(cluster: &Cluster, release: &Release) -> anyhow::Result<()> {
    for (api, plurals) in NAMESPACED {
        for plural in plurals {
            sweep(cluster, release, &release.path(api, plural)).await?;
        }
    }
    Ok(())
}

/// Waits until its Pods have stopped, and names those that have not.
pub async fn pods(
    cluster: &Cluster,
    release: &Release,
    limit: Duration,
    on_wait: impl Fn(),
) -> anyhow::Result<Vec<String>> {
    let (start, mut has_waited) = (Instant::now(), false);
    let is_overdue = |pod: &Value| {
        let end = text(&pod["metadata"]["deletionTimestamp"]).parse::<Timestamp>();
        end.is_ok_and(|end| Timestamp::now().duration_since(end) > OVERDUE)
    };
    loop {
        let pods = cluster.list(&release.path("api/v1", "pods"), &release.selector()).await?;
        if pods.iter().all(is_overdue) || start.elapsed() >= limit {
            return Ok(pods.iter().map(|pod| text(&pod["metadata"]["name"]).to_owned()).collect());
        }
        if !std::mem::replace(&mut has_waited, true) {
            on_wait();
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// The watcher's, and the StackSet controller's unless another one of those still holds it.
pub async fn leases(cluster: &Cluster, release: &Release) -> anyhow::Result<()> {
    let collection = release.path("apis/coordination.k8s.io/v1", "leases");
    let is_idle = |lease: &Value| {
        let renewed = text(&lease["spec"]["renewTime"]).parse::<Timestamp>().unwrap_or_default();
        let term =
            SignedDuration::from_secs(lease["spec"]["leaseDurationSeconds"].as_i64().unwrap_or(0));
        text(&lease["spec"]["holderIdentity"]).is_empty()
            || Timestamp::now().duration_since(renewed) > term
    };
    for lease in cluster.list(&collection, "").await? {
        let name = text(&lease["metadata"]["name"]);
        if name == format!("postern-{}", release.module)
            || (name.starts_with("postern-stackset") && is_idle(&lease))
        {
            cluster.delete(&format!("{collection}/{name}")).await?;
        }
    }
    Ok(())
}

async fn webhooks(cluster: &Cluster, release: &Release) -> anyhow::Result<()> {
    for name in release.webhooks(cluster).await? {
        Configurations::delete(&cluster.client, &name).await?;
    }
    Ok(())
}

async fn sweep(cluster: &Cluster, release: &Release, collection: &str) -> anyhow::Result<()> {
    let is_own = |object: &&Value| {
        let namespace =
            object["metadata"]["annotations"]["meta.helm.sh/release-namespace"].as_str();
        namespace.is_none_or(|namespace| namespace == release.namespace)
    };
    for object in cluster.list(collection, &release.selector()).await?.iter().filter(is_own) {
        let path = format!("{collection}/{}", text(&object["metadata"]["name"]));
        if cluster.delete(&path).await.is_err() {
            // An API server calls a webhook for a moment after it is deleted.
            tokio::time::sleep(RETRY_DELAY).await;
            cluster.delete(&path).await?;
        }
    }
    Ok(())
}

/// Nobody would bring them up to date.
pub async fn reports(cluster: &Cluster, module: &str) -> anyhow::Result<()> {
    let selector = module_selector(module);
    for resource in ReportApi::ALL.iter().flat_map(|api| api.resources()) {
        // A collection is deleted one namespace at a time, and there is a report for each object.
        let mut namespaces = BTreeSet::new();
        let mut pages = cluster.watches.api().pages(&resource, "", &selector);
        loop {
            match pages.next().await {
                Ok(Some(page)) => namespaces.extend(page.into_iter().map(|it| it.key.namespace)),
                Err(error) if error.code != 404 => return Err(cluster.failed(error).into()),
                _ => break,
            }
        }
        for namespace in namespaces {
            let collection = resource.collection_path(&namespace);
            cluster.delete(&format!("{collection}?labelSelector={selector}")).await?;
        }
    }
    Ok(())
}
