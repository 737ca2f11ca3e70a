//! What the entries of `when.kind` stand for.

use postern_core::{ANY, Target};
use postern_schema::{Kind, Kinds, WORKLOADS};
use postern_source::nearest;

use super::{Purpose, Site, When};

const WORKLOADS_WORD: &str = "workloads";

/// One kind of one group, or a wildcard.
pub(super) struct Named<'k> {
    /// Without a subresource or operations.
    pub(super) target: Target,
    /// Empty for a wildcard, or where no definition is at hand.
    pub(super) versions: Vec<&'k Kind>,
    pub(super) among_workloads: bool,
}

impl Named<'_> {
    pub(super) fn includes_pod(&self) -> bool {
        let Target { group, version, kind, .. } = &self.target;
        matches!((&**group, &**version, &**kind), ("" | ANY, "" | "v1", "Pod" | ANY))
    }

    fn undefined(group: &str, version: &str, kind: &str, plural: &str) -> Self {
        let (group, version, kind, resource) =
            (group.into(), version.into(), kind.into(), plural.into());
        let target = Target { group, version, kind, resource, ..Target::default() };
        Self { target, versions: Vec::new(), among_workloads: false }
    }
}

pub(super) fn resolve<'k>(
    when: &When,
    purpose: Purpose,
    kinds: &'k Kinds,
    site: &mut Site<'_>,
) -> Vec<Named<'k>> {
    let at = site.at.key("kind");
    let entries = match &when.kind {
        None if purpose == Purpose::Exception => return vec![Named::undefined(ANY, "", ANY, ANY)],
        Some(entries) if !entries.is_empty() => entries,
        _ => {
            site.never_matches(
                &at,
                "it names no kind",
                "add `kind`, such as `Pod`, `workloads` or `\"*\"`",
            );
            return Vec::new();
        }
    };
    if when.plural.is_some() && entries.len() > 1 {
        site.report(
            &site.at.key("plural"),
            "`plural` can name only one kind",
            "write a rule for each kind",
        );
    }
    let mut named = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        match resolve_entry(entry, when.plural.as_deref().filter(|_| entries.len() == 1), kinds) {
            Ok(found) => named.extend(found),
            Err((message, help)) => site.report(&at.index(index), message, help),
        }
    }
    named
}

/// An error is a message and its help.
fn resolve_entry<'k>(
    entry: &str,
    plural: Option<&str>,
    kinds: &'k Kinds,
) -> Result<Vec<Named<'k>>, (String, String)> {
    if entry == WORKLOADS_WORD {
        let workload = |versions: Option<&'k Kind>| {
            Some(Named { among_workloads: true, ..defined("", vec![versions?])? })
        };
        let builtin =
            WORKLOADS.iter().filter_map(|it| workload(kinds.get(it.group, it.version, it.kind)));
        let custom = kinds.custom_workloads().iter().map(|it| Named {
            versions: kinds.named(&it.kind).filter(|known| known.group == it.group).collect(),
            among_workloads: true,
            ..Named::undefined(&it.group, "", &it.kind, &it.plural)
        });
        return Ok(builtin.chain(custom).collect());
    }
    let (group, version, kind) = match entry.split('/').collect::<Vec<_>>()[..] {
        [kind] if !kind.is_empty() => (ANY, ANY, kind),
        [version, kind] if is_version(version) && !kind.is_empty() => ("", version, kind),
        [group, version, kind] if is_version(version) && !kind.is_empty() => (group, version, kind),
        _ => {
            return Err((
                format!("`{entry}` is not a kind"),
                "write `Pod`, `v1/Pod` or `group/version/Kind`".into(),
            ));
        }
    };
    let version = if version == ANY { "" } else { version };
    if kind == ANY {
        return Ok(vec![Named::undefined(group, version, ANY, ANY)]);
    }
    let fits = |it: &&Kind| {
        (group == ANY || it.group == group) && (version.is_empty() || it.version == version)
    };
    let mut found: Vec<&Kind> = kinds.named(kind).filter(fits).collect();
    // A custom kind that shares a built-in's name, as Knative's Service does, must give its group.
    let is_builtin = |it: &&Kind| Kinds::builtin().get(&it.group, &it.version, &it.kind).is_some();
    if found.iter().any(is_builtin) {
        found.retain(is_builtin);
    }
    match (found.first(), plural) {
        (None, Some(plural)) => Ok(vec![Named::undefined(group, version, kind, plural)]),
        (None, None) => Err((format!("unknown kind `{entry}`"), advice(kind, kinds))),
        (Some(known), Some(plural)) if known.plural != plural => Err((
            format!("the plural of `{kind}` is `{}`, not `{plural}`", known.plural),
            "remove `plural`".into(),
        )),
        (Some(_), _) => Ok(found
            .chunk_by(|a, b| a.group == b.group)
            .filter_map(|it| defined(version, it.into()))
            .collect()),
    }
}

fn defined<'k>(version: &str, versions: Vec<&'k Kind>) -> Option<Named<'k>> {
    let first = versions.first()?;
    Some(Named {
        versions: versions.clone(),
        ..Named::undefined(&first.group, version, &first.kind, &first.plural)
    })
}

/// Tells `v1/Pod` from `apps/Deployment`, which lacks its version.
fn is_version(word: &str) -> bool {
    word == ANY
        || word
            .strip_prefix('v')
            .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}

fn advice(kind: &str, kinds: &Kinds) -> String {
    const CUSTOM: &str = "a custom kind needs its CustomResourceDefinition among the policies or the context, or `plural`";
    if let Some(known) = kinds.named(kind).next() {
        return format!("did you mean `{}/{kind}`? Otherwise, {CUSTOM}", known.api_version());
    }
    let by_plural = kinds
        .all()
        .find(|known| known.plural.eq_ignore_ascii_case(kind))
        .map(|known| known.kind.as_str());
    match by_plural.or_else(|| {
        nearest(kind, kinds.all().map(|known| known.kind.as_str()).chain([WORKLOADS_WORD]))
    }) {
        Some(known) => format!("did you mean `{known}`? Otherwise, {CUSTOM}"),
        None => CUSTOM.into(),
    }
}
