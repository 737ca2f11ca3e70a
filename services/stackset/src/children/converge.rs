//! The create, compare and update rule that every kind of child shares.

use kube::ResourceExt;
use serde_json::{Map, Value, json};

use super::{
    Child, Family, Want, Wanted,
    compare::{Values, covers},
};
use crate::{
    api::{Strings, keys},
    object::{
        ANNOTATIONS, Kind, LABELS, Object, POD_ANNOTATIONS, POD_LABELS, Write, at, put, strings,
    },
};

/// Fields that are immutable, or that the API server fills in only on creation.
const PRESERVED: [(Kind, &str); 4] = [
    (Kind::Deployment, "/spec/selector"),
    (Kind::Service, "/spec/clusterIP"),
    (Kind::Service, "/spec/clusterIPs"),
    (Kind::Ingress, "/spec/ingressClassName"),
];

/// What a child needs next.
#[derive(Debug)]
pub enum Action {
    Write(Write),
    /// Read the ConfigMap of this name, and create [`Family::copy`] of it.
    Copy(String),
}

impl Family<'_> {
    /// What brings a child to its wanted state, or why nothing can.
    pub fn action(self, child: &Child) -> Result<Option<Action>, String> {
        let want = self.check(child)?;
        let live = self.owned(child.kind, &child.name);
        let write = match (want, live) {
            // A finalizer holds it. Its removal brings the next pass.
            (_, Some(live)) if live.is_terminating() => None,
            (Want::Untouched, _) | (Want::Absent, None) | (Want::Adopted, Some(_)) => None,
            (Want::Absent, Some(live)) => Some(Write::Delete { uid: live.uid().to_owned() }),
            (Want::Present(wanted), None) => Some(Write::Create(self.create(child, wanted))),
            (Want::Present(wanted), Some(live)) => {
                self.update(child.kind, wanted, live).map(Write::Replace)
            }
            (Want::Adopted, None) => {
                self.observed.get(child.kind, &child.name).map(|object| self.adopt(object))
            }
            (Want::CopyOf(template), None) => return Ok(Some(Action::Copy(template.clone()))),
            (Want::CopyOf(_), Some(live)) => self.relabel(live),
        };
        Ok(write.map(Action::Write))
    }

    /// What is wanted of a child, unless that is known to be impossible.
    pub fn check(self, child: &Child) -> Result<&Want, String> {
        let want = child.want.as_ref().map_err(Clone::clone)?;
        if self.owned(child.kind, &child.name).is_some() {
            return Ok(want);
        }
        let kind = child.kind.name();
        match (want, self.observed.get(child.kind, &child.name)) {
            (Want::Adopted, None) => Err(format!("{kind} {} not found; create it", child.name)),
            (Want::Adopted, Some(object)) if object.owners().is_empty() => Ok(want),
            (Want::Present(_) | Want::Adopted | Want::CopyOf(_), Some(object)) => {
                Err(object.held_by_another())
            }
            (Want::CopyOf(name), None) => match self.observed.get(child.kind, name) {
                None => Err(format!(
                    "{kind} {name}, the template for {}, not found; create it",
                    child.name
                )),
                Some(template) => {
                    let foreign = |kind: &str, uid: &str| {
                        kind == Kind::Stack.name() && uid != self.stack.uid()
                    };
                    match template.owners().iter().find(|owner| foreign(&owner.kind, &owner.uid)) {
                        Some(owner) => Err(format!(
                            "{kind} {name} is owned by Stack {}, so it is no template",
                            owner.name
                        )),
                        None => Ok(want),
                    }
                }
            },
            _ => Ok(want),
        }
    }

    /// Whether a generated child exists for the Stack's present spec, or an unwanted one is gone.
    pub fn is_in_place(self, child: &Child) -> bool {
        let live = self.owned(child.kind, &child.name);
        match &child.want {
            Ok(Want::Absent) => live.is_none(),
            Ok(Want::Present(_)) => {
                live.is_some_and(|live| self.is_current(live) && !live.is_terminating())
            }
            Ok(Want::Adopted | Want::CopyOf(_) | Want::Untouched) => true,
            Err(_) => false,
        }
    }

    /// The immutable copy of a ConfigMap that one Stack keeps.
    pub fn copy(self, name: &str, template: &Object) -> Write {
        let mut annotations = template.strings(ANNOTATIONS);
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        let mut copy = self.blank(Kind::ConfigMap, name, annotations);
        for field in ["/data", "/binaryData"] {
            put(&mut copy, field, template.at(field).clone());
        }
        put(&mut copy, "/immutable", true);
        Write::Create(copy)
    }

    fn create(self, child: &Child, wanted: &Wanted) -> Value {
        let mut object = self.blank(child.kind, &child.name, wanted.annotations.clone());
        put(&mut object, content_field(child.kind), wanted.content.clone());
        object
    }

    /// The live object with our part of it brought up to date, if that changes anything.
    fn update(self, kind: Kind, wanted: &Wanted, live: &Object) -> Option<Value> {
        let mut next = live.json.clone();
        if !self.is_current(live) || has_drifted(kind, &wanted.content, live) {
            put(&mut next, content_field(kind), wanted.content.clone());
            for (_, field) in PRESERVED.iter().filter(|(holder, _)| *holder == kind) {
                put(&mut next, field, live.at(field).clone());
            }
        }
        let mut share = |map, ours: &Strings, unwanted: &[String]| {
            let mut entries = merged(live, map, ours);
            entries.retain(|key, _| ours.contains_key(key) || !unwanted.contains(key));
            put(
                &mut next,
                map,
                if entries == live.strings(map) { live.at(map).clone() } else { json!(entries) },
            );
        };
        share(LABELS, self.stack.labels(), &[]);
        share(ANNOTATIONS, &self.stamped(wanted.annotations.clone()), &wanted.unwanted_annotations);
        if kind == Kind::Deployment {
            for map in [POD_LABELS, POD_ANNOTATIONS] {
                share(map, &strings(at(&wanted.content, map.trim_start_matches("/spec"))), &[]);
            }
            put(&mut next, "/spec/replicas", at(&wanted.content, "/replicas").clone());
        }
        (next != live.json).then_some(next)
    }

    /// Adds only what the object lacks.
    fn adopt(self, object: &Object) -> Write {
        let mut labels = self.stack.labels().clone();
        labels.retain(|key, _| object.entry(LABELS, key).is_none());
        let generation =
            object.entry(ANNOTATIONS, keys::STACK_GENERATION).map_or(self.generation(), Into::into);
        object.patch(json!({"metadata": {
            "ownerReferences": self.owner_references(),
            "labels": labels,
            "annotations": {keys::STACK_GENERATION: generation},
        }}))
    }

    fn relabel(self, live: &Object) -> Option<Write> {
        let (present, wanted) = (live.strings(LABELS), merged(live, LABELS, self.stack.labels()));
        let labels: Map<_, _> = present
            .keys()
            .chain(wanted.keys())
            .map(|key| (key.clone(), json!(wanted.get(key))))
            .collect();
        (present != wanted).then(|| live.patch(json!({"metadata": {"labels": labels}})))
    }
}

/// A live map with `ours` in place of what a controller set before. Others' entries stay.
pub fn merged(live: &Object, map: &str, ours: &Strings) -> Strings {
    let mut entries = live.strings(map);
    entries.retain(|key, _| !live.authorship.keys(map).contains(key));
    entries.extend(ours.clone());
    entries
}

fn content_field(kind: Kind) -> &'static str {
    if kind == Kind::ConfigMap { "/data" } else { "/spec" }
}

/// Whether a current child's content is no longer what the Stack asks for.
fn has_drifted(kind: Kind, wanted: &Value, live: &Object) -> bool {
    let content = live.at(content_field(kind));
    let differs = |field, values| !covers(at(content, field), at(wanted, field), values);
    match kind {
        Kind::ConfigMap => strings(content) != strings(wanted),
        _ if live.authorship.edited => true,
        Kind::Deployment => {
            // With no edit on record, another value is an admission webhook's, such as an image's
            // digest. Writing ours again could restart the Pods.
            let pod = if live.authorship.traceable { Values::Any } else { Values::Same };
            differs("/template/spec", pod)
                || differs("/strategy", Values::Same)
                || differs("/minReadySeconds", Values::Same)
        }
        _ => differs("", Values::Same),
    }
}
