//! Levels and versions.

use postern_source::nearest;
use schemars::JsonSchema;
use serde::Deserialize;

/// How strict the standard is. Each level includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "PodSecurityLevel")]
pub(super) enum Level {
    /// Allows everything.
    Privileged,
    /// Refuses the known ways out of a container.
    Baseline,
    /// Also demands hardening, such as a user other than root.
    Restricted,
}

impl Level {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

/// The `N` of Kubernetes `v1.N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version(pub(super) u32);

impl Version {
    pub(super) const LATEST: Self = Self(u32::MAX);

    /// An error is a message and its help.
    pub(super) fn parse(text: &str) -> Result<Self, (String, String)> {
        if text == "latest" {
            return Ok(Self::LATEST);
        }
        let minor = minor_in(text);
        if let Some(minor) = minor.filter(|minor| text == format!("v1.{minor}")) {
            return Ok(Self(minor));
        }
        let guess = minor.map(|minor| format!("v1.{minor}"));
        let help = match guess.as_deref().or_else(|| nearest(text, ["latest"])) {
            Some(known) => format!("did you mean `{known}`?"),
            None => "write `latest`, or a Kubernetes release such as `v1.34`".into(),
        };
        Err((format!("unknown Pod Security version `{text}`"), help))
    }
}

/// The minor version in anything like `v1.30`, `1.30` or `v1.30.2`.
fn minor_in(text: &str) -> Option<u32> {
    let rest = text.trim().trim_start_matches(['v', 'V']).strip_prefix("1.")?;
    rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
