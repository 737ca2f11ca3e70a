//! Installs and upgrades a module's CustomResourceDefinitions. Nothing here deletes one.

use std::sync::Arc;
use std::time::Duration;

use postern_module::is_definition;
use serde_json::Value;

use crate::Context;
use crate::watches::{Api, backoff, escape};

const PATH: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How often a definition is looked at before it counts as not served.
const LOOKS: u32 = 12;

/// Applies a definition over whatever another tool has written, and waits until it is served.
pub async fn install_definition(api: &Api, definition: &Value) -> Result<(), String> {
    let name = definition["metadata"]["name"].as_str().unwrap_or_default();
    let path = format!("{PATH}/{}?fieldManager=postern&force=true", escape(name));
    let fault = |cause: &str| format!("cannot install the definition {name}: {cause}");
    for looks in 1..=LOOKS {
        let stored = api.apply(&path, definition).await.map_err(|error| fault(&error.message))?;
        let stored: Value = serde_json::from_slice(&stored).unwrap_or_default();
        let conditions = stored["status"]["conditions"].as_array().into_iter().flatten();
        for condition in conditions {
            match (condition["type"].as_str(), condition["status"] == "True") {
                (Some("Established"), true) => return Ok(()),
                (Some("NamesAccepted"), false) => {
                    return Err(fault(condition["message"].as_str().unwrap_or_default()));
                }
                _ => {}
            }
        }
        tokio::time::sleep(backoff(looks, Duration::from_secs(2))).await;
    }
    Err(fault("the API server does not serve it yet"))
}

/// Applies those that the flags name, once in each term.
pub(crate) async fn upgrade_definitions(context: Arc<Context>) {
    let module = context.module.borrow().clone();
    let upgrade = async |name: &String| {
        let mut documents = module.documents.iter().filter(|it| is_definition(it.value()));
        let Some(document) = documents.rfind(|it| it.name() == Some(name)) else {
            return tracing::error!(
                name,
                "--upgrade-crds names a definition that the module lacks"
            );
        };
        let mut failures = 0;
        while let Err(cause) = install_definition(context.watches.api(), document.value()).await {
            failures += 1;
            tracing::warn!(cause, "cannot upgrade a definition; trying again");
            tokio::time::sleep(backoff(failures, LONGEST_PAUSE)).await;
        }
        tracing::info!(name, "upgraded a definition");
    };
    let upgrades: Vec<_> = context.config.upgraded_definitions.iter().map(upgrade).collect();
    futures::future::join_all(upgrades).await;
}
