//! `podSecurity` as it is written.

use schemars::JsonSchema;
use serde::Deserialize;

use super::controls::CONTROLS;
use super::standard::Level;

/// Holds a Pod, or a workload's Pod template, to a Pod Security Standard.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PodSecuritySpec {
    pub(super) level: Level,
    /// `latest`, the default, or the Kubernetes release whose standard applies, such as `v1.34`.
    #[schemars(regex(pattern = r"^(latest|v1\.(0|[1-9][0-9]*))$"))]
    pub(super) version: Option<String>,
    /// Controls to leave out.
    #[serde(default)]
    pub(super) exclude: Vec<ExcludeSpec>,
}

/// Leaves out one control.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ExcludeSpec {
    /// The name that a denial gives.
    #[schemars(extend("enum" = CONTROLS.map(|control| control.name)))]
    pub(super) control: String,
    /// Only for containers with these images, in which `*` is any text and `?` any character.
    /// A field of the Pod is left out only if every container matches. The default is all images.
    pub(super) images: Option<Vec<String>>,
}
