//! The CustomResourceDefinitions that a module brings, from its files and from its backends.

use std::collections::BTreeMap;

use postern_core::Description;
use postern_schema::Kinds;
use postern_source::{FieldPath, Problem, Problems};
use serde_json::{Value, json};

use crate::Module;

/// By name, each as it is to be applied.
pub type Definitions = BTreeMap<String, Value>;

/// Whether an object is a CustomResourceDefinition.
pub fn is_definition(object: &Value) -> bool {
    object["kind"] == "CustomResourceDefinition"
}

impl Module {
    /// Those that its `crds` name, and those in the descriptions of its backends.
    pub fn definitions<'d>(
        &self,
        descriptions: impl IntoIterator<Item = &'d Description>,
        problems: &mut Problems,
    ) -> Definitions {
        let mut all = Definitions::new();
        for document in &self.crds {
            if let Err(fault) = add(&mut all, document.value()) {
                problems.push(document.problem(&FieldPath::root(), fault));
            }
        }
        for json in descriptions.into_iter().flat_map(|it| &it.definitions) {
            if let Err(fault) = add(&mut all, &serde_json::from_slice(json).unwrap_or_default()) {
                problems
                    .push(Problem::general(format!("a backend's definition is refused: {fault}")));
            }
        }
        all
    }

    /// The kinds that it knows, and those of `definitions`.
    pub fn kinds_with(&self, definitions: &Definitions) -> Kinds {
        let mut kinds = self.kinds.clone();
        // Each has been read before.
        definitions.values().for_each(|definition| drop(kinds.add_crd(definition)));
        kinds
    }
}

fn add(all: &mut Definitions, given: &Value) -> Result<(), String> {
    let (api_version, kind) = ("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    if given["apiVersion"] != api_version || !is_definition(given) {
        return Err(format!("it must be a {kind} of {api_version}"));
    }
    Kinds::builtin().add_crd(given).map_err(|error| error.to_string())?;
    let (spec, metadata) = (&given["spec"], &given["metadata"]);
    let [plural, group] =
        [&spec["names"]["plural"], &spec["group"]].map(|it| it.as_str().unwrap_or_default());
    let name = format!("{plural}.{group}");
    let is_dns =
        |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || matches!(it, '-' | '.');
    if metadata["name"] != name || !name.chars().all(is_dns) || plural.contains('.') {
        return Err(format!("its name must be {name:?}, and a lower-case DNS name"));
    }
    if group == "postern.dev" {
        return Err(format!("{name} is in Postern's own group; choose another"));
    }
    // Generators add a status and a creation time, which an apply would claim.
    let mut definition =
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
    for key in ["labels", "annotations"].into_iter().filter(|key| metadata[key].is_object()) {
        definition["metadata"][key] = metadata[key].clone();
    }
    if all.entry(name.clone()).or_insert(definition)["spec"] != *spec {
        return Err(format!("the module defines {name} twice, and not alike; keep one"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use postern_source::Limits;

    use super::*;

    fn definition(plural: &str, scope: &str) -> Value {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.example.com"), "creationTimestamp": null},
            "spec": {
                "group": "example.com", "names": {"kind": plural.to_uppercase(), "plural": plural},
                "scope": scope, "versions": [{"name": "v1"}],
            },
            "status": {},
        })
    }

    fn load(crds: Value, described: &[Value]) -> (Definitions, Module, String) {
        let folder = tempfile::tempdir().unwrap();
        let module = json!({"apiVersion": "postern.dev/v1", "kind": "Module", "metadata": {"name": "m"}, "spec": {"crds": crds}});
        for (path, content) in [
            ("postern.yaml", module),
            ("policies/known.yaml", definition("known", "Cluster")),
            ("policies/both.yaml", definition("both", "Cluster")),
            ("crds/own.yaml", definition("own", "Cluster")),
            (
                "crds/other.yaml",
                json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}),
            ),
        ] {
            let path = folder.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content.to_string()).unwrap();
        }
        let mut problems = Problems::default();
        let module = Module::load(&[folder.path().into()], &[], &Limits::default(), &mut problems);
        let definitions = described.iter().map(|it| it.to_string().into()).collect();
        let all =
            module.definitions([&Description { definitions, ..<_>::default() }], &mut problems);
        (all, module, problems.render(false))
    }

    #[test]
    fn only_what_crds_and_backends_name_is_installed_and_all_is_known() {
        let described = [definition("typed", "Cluster"), definition("own", "Cluster")];
        let (all, module, problems) = load(json!(["crds", "policies/both.yaml"]), &described);
        assert_eq!(problems, "");
        assert!(all.keys().eq(["both.example.com", "own.example.com", "typed.example.com"]));
        assert_eq!(all["own.example.com"]["metadata"], json!({"name": "own.example.com"}));
        assert_eq!(module.documents.len(), 3);
        let kinds = module.kinds_with(&all);
        assert!(["KNOWN", "OWN", "TYPED"].iter().all(|kind| kinds.named(kind).count() == 1));
    }

    #[test]
    fn what_could_not_be_installed_is_refused() {
        for (crds, described, words) in [
            ("absent", definition("a", "Cluster"), "there is no file or folder"),
            ("crds/other.yaml", definition("a", "Cluster"), "holds no definition"),
            ("crds", definition("own", "Namespaced"), "twice, and not alike"),
            ("crds", definition("../a", "Cluster"), "a lower-case DNS name"),
            ("crds", json!([]), "must be a CustomResourceDefinition"),
        ] {
            let problems = load(json!([crds]), &[described]).2;
            assert!(problems.contains(words), "{problems}");
        }
    }
}
