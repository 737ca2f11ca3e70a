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

/// A constraint's strongest action in each place, or `None` where it is not enforced.
#[derive(Clone, Copy)]
pub(super) struct Modes {
    pub(super) admission: Option<Mode>,
    pub(super) scans: Option<Mode>,
}

impl Modes {
    pub(super) fn of(
        action: Action,
        scoped: &[ScopedAction],
        here: EnforcementPoint,
        is_cel: bool,
    ) -> Self {
        let is_webhook = here == EnforcementPoint::Webhook;
        let admits = |point: &Point| match point.name {
            PointName::All => true,
            PointName::Webhook => is_webhook,
            // Gatekeeper has the API server run a CEL template. Postern runs it in that place.
            PointName::AdmissionPolicy => is_cel && is_webhook,
            PointName::Gator => here == EnforcementPoint::Gator,
            PointName::Audit => false,
        };
        let audits =
            |point: &Point| is_webhook && matches!(point.name, PointName::All | PointName::Audit);
        Self { admission: mode(action, scoped, &admits), scans: mode(action, scoped, &audits) }
    }
}

fn mode(action: Action, scoped: &[ScopedAction], is_here: &dyn Fn(&Point) -> bool) -> Option<Mode> {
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
