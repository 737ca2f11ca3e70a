//! An operator for Websites: each gets a ConfigMap with its page, and a status.

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use kube::{CustomResource, CustomResourceExt};
use postern_sdk::{Backend, Capability, Event, EventType, Next, Request, Result, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Decoding an object makes many small allocations, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A page, and the host that serves it.
#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Website", namespaced)]
#[kube(status = "WebsiteStatus")]
struct WebsiteSpec {
    /// Such as `shop.example.com`.
    host: String,
    /// The page.
    #[serde(default = "default_content")]
    content: String,
}

/// What the operator has done.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
struct WebsiteStatus {
    /// Where the page is.
    url: Option<String>,
    /// `Ready` is true once the page is published.
    conditions: Option<Vec<Condition>>,
}

fn default_content() -> String {
    "hello".to_owned()
}

fn websites() -> Capability {
    let mut websites = Capability::new("websites").defines(Website::crd());
    websites
        .when::<Website>()
        .validate(check_host)
        .named("host")
        .reconcile(publish)
        .named("publish")
        .owns::<ConfigMap>()
        .writes_status()
        .finalize(unpublish)
        .named("unpublish")
        .finalizer("example.com/unpublish");
    websites
}

async fn check_host(request: &Request<Website>) -> Result<Verdict> {
    Ok(if request.object().spec.host.ends_with(".example.com") {
        Verdict::approve()
    } else {
        Verdict::deny("the host must end with .example.com")
    })
}

/// Runs when the Website or its ConfigMap changes.
async fn publish(event: &Event<Website>) -> Result<Next> {
    let site = event.object();
    let page = ConfigMap {
        metadata: ObjectMeta { name: site.metadata.name.clone(), ..Default::default() },
        data: Some([("index.html".to_owned(), site.spec.content.clone())].into()),
        ..Default::default()
    };
    event.apply_children([page]).await?;
    event.update_status(json!({"url": format!("https://{}", site.spec.host)})).await?;
    event.set_condition("Ready", true, "Published", "the page is published").await?;
    Ok(Next::Done)
}

/// Runs before the Website goes. Kubernetes deletes the ConfigMap with it.
async fn unpublish(event: &Event<Website>) -> Result<Next> {
    let message = format!("{} is no longer served", event.object().spec.host);
    event.record_event(EventType::Normal, "Unpublished", &message).await?;
    Ok(Next::Done)
}

fn main() -> std::process::ExitCode {
    Backend::new("backend").capability(websites()).run()
}

#[cfg(test)]
mod tests {
    use postern_sdk::testing::Harness;
    use postern_sdk::{Handled, Operation};
    use serde_json::Value;

    use super::*;

    fn website(host: &str) -> Value {
        json!({"apiVersion": "example.com/v1", "kind": "Website",
            "metadata": {"name": "shop", "namespace": "default"}, "spec": {"host": host}})
    }

    #[tokio::test]
    async fn a_website_gets_its_page_and_its_status() -> Result {
        let harness = Harness::new(websites()).await?;
        let results = harness.deliver(Operation::Create, &website("shop.example.com")).await?;
        assert_eq!(results["websites/publish"], Handled::DONE);
        let writes = harness.writes();
        assert_eq!(writes.applied[0]["data"]["index.html"], "hello");
        assert_eq!(writes.condition("Ready").ok_or("no condition")?["status"], "True");
        assert_eq!(writes.status.ok_or("no status")?["url"], "https://shop.example.com");
        Ok(())
    }

    #[tokio::test]
    async fn a_config_map_of_somebody_else_is_left_alone() -> Result {
        let harness = Harness::new(websites()).await?;
        harness.given(&json!({"apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": "shop", "namespace": "default"}}));
        harness.deliver(Operation::Create, &website("shop.example.com")).await?;
        let writes = harness.writes();
        assert_eq!((writes.applied.len(), writes.conflicts.len(), writes.status), (0, 1, None));
        Ok(())
    }

    #[tokio::test]
    async fn a_deletion_is_recorded() -> Result {
        let harness = Harness::new(websites()).await?;
        harness.finalize(&website("shop.example.com")).await?;
        assert_eq!(harness.writes().events[0]["reason"], "Unpublished");
        Ok(())
    }

    #[tokio::test]
    async fn another_domain_is_denied() -> Result {
        let harness = Harness::new(websites()).await?;
        assert!(!harness.create(&website("shop.example.org")).await?.allowed);
        Ok(())
    }
}
