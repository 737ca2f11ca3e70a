//! The flags that say what a controller works on. They decide its RBAC too.

use clap::builder::BoolishValueParser;
use postern_stackset::{Settings, Support};

use crate::values::dns_name;

#[derive(clap::Args)]
#[command(next_help_heading = "Scope")]
pub struct Scope {
    /// Work in this namespace only [default: all]
    #[arg(long, env = "POSTERN_NAMESPACE", value_name = "NS", value_parser = namespace_or_all)]
    namespace: Option<String>,

    /// Manage the StackSets whose annotation stackset-controller.zalando.org/controller is this
    #[arg(long, env = "POSTERN_CONTROLLER_ID", value_name = "ID")]
    controller_id: Option<String>,

    /// Write RouteGroups
    #[arg(long, env = "POSTERN_ENABLE_ROUTEGROUP_SUPPORT", value_parser = BoolishValueParser::new())]
    enable_routegroup_support: bool,

    /// Adopt, copy and create the ConfigMaps in configurationResources
    #[arg(long, env = "POSTERN_ENABLE_CONFIGMAP_SUPPORT", value_parser = BoolishValueParser::new())]
    enable_configmap_support: bool,

    /// Adopt the Secrets in configurationResources
    #[arg(long, env = "POSTERN_ENABLE_SECRET_SUPPORT", value_parser = BoolishValueParser::new())]
    enable_secret_support: bool,

    /// Create the PlatformCredentialsSets in configurationResources
    #[arg(long, env = "POSTERN_ENABLE_PCS_SUPPORT", value_parser = BoolishValueParser::new())]
    enable_pcs_support: bool,

    /// Forward new Stacks of a StackSet annotated zalando.org/forward-backend
    #[arg(long, env = "POSTERN_ENABLE_FORWARD_SUPPORT", value_parser = BoolishValueParser::new())]
    enable_forward_support: bool,
}

impl Scope {
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|namespace| !namespace.is_empty())
    }

    pub fn settings(&self) -> Settings {
        let support = Support {
            route_groups: self.enable_routegroup_support,
            config_maps: self.enable_configmap_support,
            secrets: self.enable_secret_support,
            credentials_sets: self.enable_pcs_support,
            forwarding: self.enable_forward_support,
        };
        Settings {
            controller_id: self.controller_id.clone().unwrap_or_default(),
            support,
            ..Settings::default()
        }
    }
}

fn namespace_or_all(text: &str) -> Result<String, String> {
    if text.is_empty() { Ok(String::new()) } else { dns_name(text) }
}
