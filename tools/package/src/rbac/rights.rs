//! What the chart's roles allow, judged as the API server's RBAC judges it.

use postern_core::Description;
use postern_module::Module;
use postern_source::Problems;

use super::{Derived, Rule, derive, of_backend};

/// Everyone who is authenticated may read these, and what lies under them.
const OPEN_PATHS: [&str; 7] = ["api", "apis", "healthz", "livez", "openapi", "readyz", "version"];
const SELF_REVIEWS: [&str; 3] =
    ["selfsubjectaccessreviews", "selfsubjectreviews", "selfsubjectrulesreviews"];

/// A request, as RBAC sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    /// Empty for the core group.
    pub group: String,
    /// Such as `pods` or `pods/log`. One that starts with a slash is a path, and no resource.
    pub resource: String,
    /// Such as `list`.
    pub verb: String,
    /// Empty if the request names no object.
    pub name: String,
}

impl Call {
    /// Whether it is for a path such as `/metrics`.
    pub fn is_for_path(&self) -> bool {
        self.resource.starts_with('/')
    }

    /// Whether it needs no rule.
    pub fn is_open(&self) -> bool {
        match self.resource.strip_prefix('/').and_then(|path| path.split('/').next()) {
            Some(first) => self.verb == "get" && OPEN_PATHS.contains(&first),
            None => self.group.ends_with(".k8s.io") && SELF_REVIEWS.contains(&&*self.resource),
        }
    }
}

/// The rules of one of a module's accounts.
#[derive(Default)]
pub struct Rights(Vec<Rule>);

impl Rights {
    /// The watcher's, for its work on the bindings of these backends and for its record of claims.
    pub fn of_watcher(module: &Module, name: &str, descriptions: &[&Description]) -> Self {
        let Derived { always, scan, claims } =
            derive(module, descriptions, &mut Problems::default());
        let resource_names = vec![format!("postern-{name}-claims")];
        let record = Rule { resource_names, ..Rule::on("", "configmaps", &["get", "update"]) };
        let own = [record, Rule::on("", "configmaps", &["create"])];
        Self(always.into_iter().chain(scan).chain(claims.into_values()).chain(own).collect())
    }

    /// Those of the `index`th of the module's backends.
    pub fn of_backend(module: &Module, index: usize, description: Option<&Description>) -> Self {
        Self(of_backend(module, index, description, &mut Problems::default()))
    }

    /// Keeps what lets the watcher clean up after an `earlier` revision, as an upgrade does.
    pub fn keep_cleaning_up(&mut self, earlier: &Self) {
        let cleans = |rule: &&Rule| {
            ["watch", "patch"].iter().all(|it| rule.verbs.iter().any(|verb| verb == it))
        };
        let kept = earlier.0.iter().filter(cleans).filter(|rule| !self.0.contains(rule));
        self.0.extend(kept.cloned().collect::<Vec<_>>());
    }

    /// Whether the API server would let the call through.
    pub fn allow(&self, call: &Call) -> bool {
        call.is_open() || self.0.iter().any(|rule| covers(rule, call))
    }
}

fn covers(rule: &Rule, Call { group, resource, verb, name }: &Call) -> bool {
    if resource.starts_with('/') {
        let fits = |url: &String| {
            url.strip_suffix('*').map_or(url == resource, |it| resource.starts_with(it))
        };
        return rule.verbs.iter().any(|it| it == verb || it == "*")
            && rule.non_resource_urls.iter().any(fits);
    }
    let of_any = resource.split_once('/').map(|(_, subresource)| format!("*/{subresource}"));
    [Some(resource), of_any.as_ref()].into_iter().flatten().any(|it| rule.allows(group, it, verb))
        && (rule.resource_names.is_empty() || rule.resource_names.contains(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_what_it_would_in_a_cluster() {
        let rights = Rights(vec![
            Rule::on("", "pods", &["list"]),
            Rule::on("apps", "*/scale", &["*"]),
            Rule { resource_names: vec!["a".into()], ..Rule::on("", "secrets", &["get", "list"]) },
            Rule {
                non_resource_urls: vec!["/logs/*".into()],
                verbs: vec!["get".into()],
                ..Rule::default()
            },
        ]);
        let allows = |[group, resource, verb, name]: [&str; 4]| {
            let [group, resource, verb, name] = [group, resource, verb, name].map(String::from);
            rights.allow(&Call { group, resource, verb, name })
        };
        let allowed = [
            ["", "pods", "list", ""],
            ["apps", "deployments/scale", "patch", "a"],
            ["", "secrets", "get", "a"],
            ["", "/logs/a", "get", ""],
            ["", "/apis/apps", "get", ""],
        ];
        let refused = [
            ["", "pods", "get", "a"],
            ["", "pods/log", "list", ""],
            ["apps", "deployments", "patch", "a"],
            ["", "secrets", "get", "b"],
            ["", "secrets", "list", ""],
            ["", "/metrics", "get", ""],
        ];
        assert_eq!((allowed.map(allows), refused.map(allows)), ([true; 5], [false; 6]));
    }
}
