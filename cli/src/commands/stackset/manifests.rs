//! `postern stackset crds` and `rbac`.

use postern_stackset::Account;
use serde_json::Value;

use super::scope::Scope;
use crate::values::dns_name;

#[derive(clap::Args)]
pub struct RbacFlags {
    /// The controller's ServiceAccount. Its namespace holds the Lease
    #[arg(long, env = "POSTERN_SERVICE_ACCOUNT", value_name = "NS/NAME", value_parser = account)]
    #[arg(default_value = "postern-system/postern-stackset")]
    service_account: Account,

    #[command(flatten)]
    scope: Scope,
}

pub fn rbac(flags: RbacFlags) -> anyhow::Result<String> {
    yaml(&postern_stackset::rbac(
        &flags.scope.settings(),
        flags.scope.namespace(),
        &flags.service_account,
    ))
}

pub fn yaml(objects: &[Value]) -> anyhow::Result<String> {
    objects.iter().map(|object| Ok(format!("---\n{}", serde_saphyr::to_string(object)?))).collect()
}

fn account(text: &str) -> Result<Account, String> {
    let (namespace, name) = text.split_once('/').ok_or("write NAMESPACE/NAME")?;
    Ok(Account { namespace: dns_name(namespace)?, name: dns_name(name)? })
}
