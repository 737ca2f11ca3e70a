//! Configuration that lives and dies with a Stack.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Strings;

/// One object. Set exactly one field.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("maxProperties" = 1))]
pub struct ConfigurationResource {
    /// A ConfigMap of any name to adopt.
    pub name: Option<String>,
    /// A ConfigMap to adopt if its name starts with the Stack's, else to copy for the Stack.
    pub config_map_ref: Option<Reference>,
    /// A Secret to adopt. Its name starts with the Stack's.
    pub secret_ref: Option<Reference>,
    /// A ConfigMap to create. Its name starts with the Stack's.
    pub config_map: Option<InlineConfigMap>,
    /// A PlatformCredentialsSet to create.
    pub platform_credentials_set: Option<CredentialsSet>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Reference {
    pub name: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InlineConfigMap {
    pub name: String,
    pub data: Strings,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CredentialsSet {
    pub name: String,
    pub tokens: Option<BTreeMap<String, Token>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Token {
    pub privileges: Vec<String>,
}
