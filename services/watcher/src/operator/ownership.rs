//! Whose a child is. No I/O.

use postern_core::Child;
use serde_json::{Value, json};

use crate::watches::Object;

/// Its owner's uid, by which an owner's children are listed.
pub(super) const OWNER_LABEL: &str = "postern.dev/owner";
/// `MODULE/CAPABILITY/BINDING`: what applied it.
const APPLIER: &str = "postern.dev/applied-by";

/// A subject, and the binding that applies its children.
pub(super) struct Owner {
    /// The reference that its children carry.
    pub(super) reference: Value,
    pub(super) module: String,
    pub(super) binding: String,
}

impl Owner {
    /// The object to apply.
    pub(super) fn claim(&self, Child { kind, name, object, .. }: &Child) -> Result<Value, String> {
        let mut object = object.clone();
        let others = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
        let mut owners: Vec<_> =
            others.filter(|it| it["uid"] != self.reference["uid"]).cloned().collect();
        if owners.iter().any(|it| it["controller"] == true) {
            return Err(format!(
                "the {kind} {name} names another controlling owner; leave that out"
            ));
        }
        owners.insert(0, self.reference.clone());
        let marks = json!({"metadata": {
            "labels": {OWNER_LABEL: self.reference["uid"]},
            "annotations": {APPLIER: self.mark()},
            "ownerReferences": owners,
        }});
        json_patch::merge(&mut object, &marks);
        Ok(object)
    }

    /// Who else holds an object, in words. `exists` says whether the module still has a binding.
    pub(super) fn rival(&self, live: &Object, exists: impl Fn(&str) -> bool) -> Option<String> {
        let Some(controller) = live.controller() else { return Some("has no owner".to_owned()) };
        if controller["uid"] != self.reference["uid"] {
            let [kind, name] =
                ["kind", "name"].map(|it| controller[it].as_str().unwrap_or_default());
            let is_namesake =
                ["kind", "name"].iter().all(|it| controller[it] == self.reference[it]);
            let which = if is_namesake { "an earlier" } else { "the" };
            return Some(format!("belongs to {which} {kind} {name}"));
        }
        let applier = applier(live).filter(|it| *it != self.mark())?;
        match applier.split_once('/') {
            // The binding was renamed.
            Some((module, binding)) if module == self.module && !exists(binding) => None,
            _ => Some(format!("is applied by {applier}, as its annotation {APPLIER} says")),
        }
    }

    /// Whether this very binding applied an object for this very subject.
    pub(super) fn has_applied(&self, live: &Object) -> bool {
        live.controller().is_some_and(|it| it["uid"] == self.reference["uid"])
            && applier(live) == Some(self.mark())
    }

    fn mark(&self) -> String {
        format!("{}/{}", self.module, self.binding)
    }
}

fn applier(object: &Object) -> Option<String> {
    let head = object.head().ok()?;
    head.root().at(&["metadata", "annotations", APPLIER])?.as_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::watches::tests::widgets;

    fn owner(uid: &str, module: &str, binding: &str) -> Owner {
        let reference = json!({"kind": "Site", "name": "a", "uid": uid, "controller": true});
        Owner { reference, module: module.into(), binding: binding.into() }
    }

    fn child(metadata: Value) -> Child {
        let json = json!({"apiVersion": "v1", "kind": "Widget", "metadata": metadata});
        Child::read(json.to_string().as_bytes(), "shop").unwrap()
    }

    #[test]
    fn only_what_this_binding_applied_for_this_subject_is_its_own() {
        let own = owner("1", "shop", "c/sync");
        let judge = |applier: Owner| {
            let json = applier.claim(&child(json!({"name": "w"}))).unwrap().to_string();
            let live = Object::read(&widgets(), &json).unwrap();
            (own.has_applied(&live), own.rival(&live, |id| id != "c/gone").unwrap_or_default())
        };
        assert_eq!(judge(owner("1", "shop", "c/sync")), (true, String::new()));
        assert_eq!(judge(owner("1", "shop", "c/gone")), (false, String::new()));
        assert_eq!(
            judge(owner("2", "shop", "c/sync")),
            (false, "belongs to an earlier Site a".into())
        );
        for (module, binding) in [("shop", "c/other"), ("bank", "c/gone")] {
            let (is_own, rival) = judge(owner("1", module, binding));
            assert!(!is_own && rival.starts_with(&format!("is applied by {module}/{binding}")));
        }
    }

    #[test]
    fn a_child_cannot_name_another_controller() {
        let owned = json!({"name": "w", "ownerReferences": [{"uid": "2", "controller": true}]});
        assert!(owner("1", "shop", "c/sync").claim(&child(owned.clone())).is_err());
        assert!(owner("2", "shop", "c/sync").claim(&child(owned)).is_ok());
    }
}
