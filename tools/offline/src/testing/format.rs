//! Postern's own test files.

use std::collections::BTreeMap;

use postern_core::Phase;
use postern_module::Event;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Requests, and what the policies must make of them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Test {
    #[serde(rename = "apiVersion")]
    _api_version: String,
    #[serde(rename = "kind")]
    _kind: String,
    /// Its `name` stands before each case's in reports.
    #[serde(default, rename = "metadata")]
    _metadata: Map<String, Value>,
    pub(super) spec: Spec,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TestSpec")]
pub struct Spec {
    /// Modules, or policy files and folders, relative to this file. Default: the module that this file is in.
    #[serde(default)]
    pub policies: Vec<String>,
    /// Cluster objects that every case's policies can read.
    #[serde(default)]
    pub context: Vec<Input>,
    /// Rules get objects without what the API server adds, in every case that does not say otherwise.
    #[serde(rename = "asWritten")]
    pub as_written: Option<bool>,
    #[schemars(length(min = 1))]
    pub cases: Vec<Case>,
}

/// An object, or the path of a file, relative to this one.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "must be an object, or the path of a file")]
#[schemars(rename = "TestInput")]
pub enum Input {
    File(String),
    Inline(
        #[allow(dead_code, reason = "it is read from the document, with its position")]
        Map<String, Value>,
    ),
}

/// One request, and what must become of it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "TestCase")]
pub struct Case {
    pub name: String,
    /// A manifest or an AdmissionReview. Each object in a file must meet the expectation.
    pub object: Input,
    /// The stored object, on an update. Default: the same as `object`.
    pub old_object: Option<Input>,
    /// Default: `update` if there is an `oldObject`, else `create`.
    pub operation: Option<Event>,
    /// Such as `status` or `ephemeralcontainers`.
    pub subresource: Option<String>,
    /// For a namespaced object that names none. Default: `default`.
    pub namespace: Option<String>,
    pub user: Option<User>,
    /// Cluster objects for this case alone.
    #[serde(default)]
    pub context: Vec<Input>,
    /// Run only this phase.
    pub phase: Option<OnlyPhase>,
    /// Rules get the object without what the API server adds.
    pub as_written: Option<bool>,
    pub expect: Expectation,
}

/// One of admission's two phases.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "TestPhase")]
pub enum OnlyPhase {
    Mutate,
    Validate,
}

impl From<OnlyPhase> for Phase {
    fn from(phase: OnlyPhase) -> Self {
        match phase {
            OnlyPhase::Mutate => Self::Mutate,
            OnlyPhase::Validate => Self::Validate,
        }
    }
}

/// Who sends the request.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TestUser")]
pub struct User {
    pub username: Option<String>,
    #[serde(default)]
    pub groups: Vec<String>,
}

/// What must become of the request. Whatever is left out is not checked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "TestExpectation")]
pub struct Expectation {
    pub allowed: bool,
    /// The HTTP status.
    pub code: Option<u16>,
    /// A part of each denial's message, in any order.
    pub messages: Option<Vec<String>>,
    /// A part of each warning, in any order.
    pub warnings: Option<Vec<String>>,
    /// Every rule that refuses the request, as `CAPABILITY/RULE`.
    pub denied_by: Option<Vec<String>>,
    /// What single rules found, whatever their mode.
    #[serde(default)]
    pub rules: BTreeMap<String, RuleResult>,
    /// Whether the object was changed.
    pub mutated: Option<bool>,
    /// Fields of the mutated object. `null` means that the field is absent.
    pub object: Option<Map<String, Value>>,
    /// Fields of each object that `generate` rules make for it, in any order. `[]` means none.
    pub generated: Option<Vec<Map<String, Value>>>,
}

/// What one rule found.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "TestRuleResult")]
pub enum RuleResult {
    Allowed,
    Denied,
    Patched,
    Generated,
    Skipped,
    Exempt,
    Failed,
}

impl RuleResult {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Denied => "denied",
            Self::Patched => "patched",
            Self::Generated => "generated",
            Self::Skipped => "skipped",
            Self::Exempt => "exempt",
            Self::Failed => "failed",
        }
    }
}
