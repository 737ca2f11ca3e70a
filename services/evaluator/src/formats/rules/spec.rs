//! A `Capability` as it is written.

use postern_core::{DeletionPolicy, Mode, OnError, Severity};
use postern_module::When;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::expression::VariableSpec;
use crate::formats::pod_security::PodSecuritySpec;

/// A named group of rules.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CapabilitySpec {
    /// For people.
    #[serde(default)]
    pub(super) description: String,
    /// For the rules that have none.
    pub(super) severity: Option<Severity>,
    /// For the rules that have none.
    pub(super) category: Option<String>,
    /// Bounds every rule. Empty means all.
    #[serde(default)]
    pub(super) namespaces: Vec<String>,
    /// Named expressions for every rule, read as `variables.NAME`.
    #[serde(default)]
    pub(super) variables: Vec<VariableSpec>,
    /// Mutations run in this order, and denials are listed in it.
    #[schemars(with = "Vec<RuleSpec>")]
    #[allow(
        dead_code,
        reason = "each is read apart, so that a fault in one hides none in another"
    )]
    rules: Vec<IgnoredAny>,
}

/// A rule has one of `validate`, `mutate` and `generate`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct RuleSpec {
    /// An RFC 1123 name, unique in the capability.
    pub(super) name: String,
    /// For people.
    #[serde(default)]
    pub(super) description: String,
    /// How much its findings matter. Reports show it, and no verdict depends on it.
    pub(super) severity: Option<Severity>,
    /// The heading under which reports list it, such as `Pod Security`.
    pub(super) category: Option<String>,
    /// The requests that it is for.
    pub(super) when: When,
    #[serde(default)]
    pub(super) mode: Mode,
    /// What an error in this rule does to a request. The default is the Module's.
    pub(super) on_error: Option<OnError>,
    /// Make no allowance for an object that is older than the rule: refuse its every update while it
    /// fails a validation, or while a mutation would change an immutable field.
    #[serde(default)]
    pub(super) strict: bool,
    /// Named expressions for this rule, read as `variables.NAME`.
    #[serde(default)]
    pub(super) variables: Vec<VariableSpec>,
    pub(super) validate: Option<ValidateSpec>,
    pub(super) mutate: Option<MutateSpec>,
    pub(super) generate: Option<GenerateSpec>,
}

/// Keeps an object in the cluster for as long as the one that `when` matches exists.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct GenerateSpec {
    /// The object, with a literal `apiVersion` and `kind`. Elsewhere, `${…}` in a string is CEL.
    pub(super) object: Map<String, Value>,
    /// Where it may be written, beside the trigger's own namespace. `""` is the cluster's scope.
    #[serde(default)]
    pub(super) namespaces: Vec<String>,
    /// Take over an object of this name that exists, unless another rule has it.
    #[serde(default)]
    pub(super) adopt: bool,
    /// For when the object is no longer asked for. The default is `keep` for a Namespace, a volume, a claim or a CRD, else `delete`.
    pub(super) deletion_policy: Option<DeletionPolicy>,
}

/// Judges the object.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct ValidateSpec {
    /// CEL that must be true for the request to be allowed.
    pub(super) expression: Option<String>,
    /// The denial. `${…}` in it is CEL.
    pub(super) message: Option<String>,
    /// The denial's HTTP status, from 400 to 599. The default is 422.
    pub(super) code: Option<u16>,
    /// A Pod Security Standard, in place of `expression`. A `message` comes before its findings.
    pub(super) pod_security: Option<PodSecuritySpec>,
}

/// Changes the object. The steps run in the order below; `${…}` in a string is CEL.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct MutateSpec {
    /// A JSON Patch (RFC 6902). If a `test` in it fails, the rule changes nothing.
    pub(super) patch: Vec<PatchStep>,
    /// Paths to remove if they exist, such as `/metadata/labels/tier` or `/spec/volumes/name=host`.
    pub(super) remove: Vec<String>,
    /// Fields to set. A list keeps its items and gains these, but `args` and `command` are replaced.
    pub(super) merge: Option<Map<String, Value>>,
    /// Fields to set where they are absent.
    pub(super) defaults: Option<Map<String, Value>>,
    /// Changes to the Pod, or to a workload's Pod template.
    pub(super) pod: Option<EditSpec>,
    /// Changes to each container: regular, init and ephemeral. CEL sees it as `container`.
    pub(super) containers: Option<EditSpec>,
    /// Run again after a later change, such as another webhook's sidecar. It must be idempotent.
    pub(super) reinvoke: bool,
}

impl MutateSpec {
    /// Whether its `merge` or its `patch` names the field at `path`.
    pub(super) fn sets(&self, path: &[&str]) -> bool {
        let pointer = format!("/{}", path.join("/"));
        let merged = self.merge.clone().map(Value::Object).unwrap_or_default();
        merged.pointer(&pointer).is_some()
            || self.patch.iter().any(|step| step.op != PatchOp::Test && step.path == pointer)
    }

    /// Whether its `patch` names any field but the one at `path`.
    pub(super) fn patches_beside(&self, path: &[&str]) -> bool {
        let is_it = |pointer: &String| pointer.split('/').skip(1).eq(path.iter().copied());
        !self.patch.iter().flat_map(|step| step.from.iter().chain([&step.path])).all(is_it)
    }
}

/// Changes to a part of the object.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct EditSpec {
    /// CEL that must be true for these changes to be made.
    pub(super) condition: Option<String>,
    /// Paths to remove if they exist.
    pub(super) remove: Vec<String>,
    /// Fields to set.
    pub(super) merge: Option<Map<String, Value>>,
    /// Fields to set where they are absent.
    pub(super) defaults: Option<Map<String, Value>>,
}

/// One operation of a JSON Patch.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PatchStep {
    pub(super) op: PatchOp,
    /// A JSON Pointer. Within a key, write `/` as `~1` and `~` as `~0`.
    pub(super) path: String,
    /// For `move` and `copy`.
    pub(super) from: Option<String>,
    /// For `add`, `replace` and `test`.
    #[serde(default, rename = "value")]
    _value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum PatchOp {
    Add,
    Remove,
    Replace,
    Move,
    Copy,
    Test,
}
