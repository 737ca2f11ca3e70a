//! `enforcementAction` and `scopedEnforcementActions`.

use postern_core::Mode;
use serde::Deserialize;

use super::EnforcementPoint;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    #[default]
    #[serde(alias = "")]
    Deny,
    Warn,
    Dryrun,
    Scoped,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct ScopedAction {
    action: PlainAction,
    enforcement_points: Vec<Point>,
}

/// From the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum PlainAction {
    Deny,
    Warn,
    Dryrun,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Point {
    name: PointName,
}

#[derive(Deserialize)]
enum PointName {
    #[serde(rename = "validation.gatekeeper.sh")]
    Webhook,
    #[serde(rename = "gator.gatekeeper.sh")]
    Gator,
    #[serde(rename = "audit.gatekeeper.sh")]
    Audit,
    #[serde(rename = "vap.k8s.io")]
    AdmissionPolicy,
    #[serde(rename = "*")]
    All,
}

/// The strongest action at this point, or `None` if the constraint is not enforced there.
pub(super) fn mode(
    action: Action,
    scoped: &[ScopedAction],
    here: EnforcementPoint,
    is_cel: bool,
) -> Option<Mode> {
    let is_here = |point: &Point| match point.name {
        PointName::All => true,
        PointName::Webhook => here == EnforcementPoint::Webhook,
        // Gatekeeper has the API server run a CEL template. Postern runs it in that place.
        PointName::AdmissionPolicy => is_cel && here == EnforcementPoint::Webhook,
        PointName::Gator => here == EnforcementPoint::Gator,
        PointName::Audit => false,
    };
    let action = match action {
        Action::Deny => PlainAction::Deny,
        Action::Warn => PlainAction::Warn,
        Action::Dryrun => PlainAction::Dryrun,
        Action::Scoped => scoped
            .iter()
            .filter(|it| it.enforcement_points.iter().any(is_here))
            .map(|it| it.action)
            .min()?,
    };
    Some(match action {
        PlainAction::Deny => Mode::Enforce,
        PlainAction::Warn => Mode::Warn,
        PlainAction::Dryrun => Mode::Audit,
    })
}
