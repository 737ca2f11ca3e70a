use postern_core::Phase;
use schemars::JsonSchema;
use serde::Deserialize;

/// One of admission's two phases.
#[derive(Clone, Copy, Deserialize, JsonSchema, clap::ValueEnum)]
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
