//! Keeps the module's CustomResourceDefinitions installed while it is edited.

use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use postern_module::Definitions;
use postern_source::{Problems, printable};
use postern_watcher::watches::Api;
use postern_watcher::{Context, install_definition};

use crate::{Cluster, Progress};

const RETRY_INTERVAL: Duration = Duration::from_secs(10);

/// Installs them with the user's own rights, and from then on each that changes.
pub async fn keep_definitions(
    context: Arc<Context>,
    cluster: &Cluster,
    progress: Progress,
) -> anyhow::Result<()> {
    let (mut module, mut described) = (context.module.clone(), context.backends.described());
    let (api, mut installed) = (cluster.watches.api().clone(), Definitions::new());
    install(&context, &api, &mut installed, progress)
        .await
        .map_err(|it| anyhow!("{}", printable(&it)))?;
    tokio::spawn(async move {
        let mut last_fault = None;
        loop {
            tokio::select! {
                Ok(()) = module.changed() => {}
                Ok(()) = described.changed() => {}
                () = tokio::time::sleep(RETRY_INTERVAL) => {}
            }
            let fault = install(&context, &api, &mut installed, progress).await.err();
            if let Some(fault) = fault.as_ref().filter(|_| fault != last_fault) {
                progress(&format!("error: {}", printable(fault)));
            }
            last_fault = fault;
        }
    });
    Ok(())
}

async fn install(
    context: &Context,
    api: &Api,
    installed: &mut Definitions,
    progress: Progress,
) -> Result<(), String> {
    let catalogs: Vec<_> = context.backends.all().filter_map(|it| it.catalog()).collect();
    let (module, mut problems) = (context.module.borrow().clone(), Problems::default());
    let wanted = module.definitions(catalogs.iter().map(|it| it.description()), &mut problems);
    let mut outcome = if problems.has_errors() { Err(problems.render(false)) } else { Ok(()) };
    for (name, definition) in wanted {
        if installed.get(&name) != Some(&definition) {
            match install_definition(api, &definition).await {
                Ok(()) => {
                    progress(&format!(
                        "Installed the definition {name}. It stays when this stops."
                    ));
                    installed.insert(name, definition);
                }
                Err(fault) => outcome = Err(fault),
            }
        }
    }
    outcome
}
