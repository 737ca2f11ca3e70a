//! The calls that an account has made, as rules to paste. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use postern_package::{Call, Rights};
use serde_json::{Value, json};

/// Past this many calls, the names of further objects are not told apart.
const MOST_NAMED: usize = 4096;

#[derive(Default)]
pub(super) struct Usage(BTreeSet<Call>);

impl Usage {
    pub(super) fn note(&mut self, call: &Call) {
        if !call.is_open() && !self.0.contains(call) {
            let name = if self.0.len() < MOST_NAMED { call.name.clone() } else { String::new() };
            self.0.insert(Call { name, ..call.clone() });
        }
    }

    /// The rules that the calls needed, one a line: those that `rights` have, then the others.
    pub(super) fn rules(&self, rights: &Rights) -> [Vec<String>; 2] {
        let (given, lacking): (Vec<_>, Vec<_>) = self.0.iter().partition(|call| rights.allow(call));
        [given, lacking].map(|calls| {
            let mut verbs = BTreeMap::<_, (&Call, BTreeSet<_>)>::new();
            for call in calls {
                let entry = verbs.entry((&call.group, &call.resource));
                entry.or_insert((call, BTreeSet::new())).1.insert(&*call.verb);
            }
            verbs.into_values().map(|(call, verbs)| rule(call, verbs)).collect()
        })
    }
}

/// In JSON, which is YAML too.
pub(super) fn rule<'v>(call: &Call, verbs: impl IntoIterator<Item = &'v str>) -> String {
    let verbs = verbs.into_iter().map(|verb| Value::from(verb).to_string());
    let (verbs, resource) = (verbs.collect::<Vec<_>>().join(", "), json!([call.resource]));
    if call.is_for_path() {
        return format!(r#"{{"nonResourceURLs": {resource}, "verbs": [{verbs}]}}"#);
    }
    let group = json!([call.group]);
    format!(r#"{{"apiGroups": {group}, "resources": {resource}, "verbs": [{verbs}]}}"#)
}

/// Where the rules of an account are written.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Module,
    Backend,
    PeprPackage,
}

/// Tells of the account `who`, unless it has needed nothing.
pub(super) fn report(who: &str, place: Place, [given, lacking]: &[Vec<String>; 2]) -> Vec<String> {
    let mut lines = Vec::new();
    if !given.is_empty() {
        lines.push(format!("The calls of {who} needed these rules, which the chart gives:"));
        lines.extend(given.iter().map(|rule| format!("    {rule}")));
    }
    if lacking.is_empty() {
        return lines;
    }
    let at = match place {
        Place::Module => "`spec.rbac` in postern.yaml",
        Place::Backend => "its `rbac` in postern.yaml",
        Place::PeprPackage => "`pepr.rbac` in package.json",
    };
    lines.push(format!(
        "The calls of {who} needed these rules, which the chart lacks. Add them to {at}:"
    ));
    if let Place::PeprPackage = place {
        lines.push(format!("  \"rbac\": [\n    {}\n  ]", lacking.join(",\n    ")));
    } else {
        lines.extend(lacking.iter().map(|rule| format!("  - {rule}")));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_pepr_module_lacks_is_json_for_its_package() {
        let mut usage = Usage::default();
        for (resource, verb) in
            [("pods", "list"), ("pods", "get"), ("/metrics", "get"), ("/version", "get")]
        {
            usage.note(&Call { resource: resource.into(), verb: verb.into(), ..Call::default() });
        }
        let lines = report("it", Place::PeprPackage, &usage.rules(&Rights::default()));
        let pasted: Value = serde_json::from_str(&format!("{{{}}}", lines[1])).unwrap();
        let rules = json!([
            {"nonResourceURLs": ["/metrics"], "verbs": ["get"]},
            {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]},
        ]);
        assert_eq!(pasted["rbac"], rules);
    }
}
