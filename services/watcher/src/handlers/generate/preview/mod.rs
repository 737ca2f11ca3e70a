//! What generating bindings would write, worked out from reads alone.

mod trigger;
mod versions;
mod whose;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use postern_core::{Binding, Catalog, ClusterKind, Generates, Mode};

use self::versions::Triggers;
pub(crate) use self::whose::Whose;
use super::Output;
use super::mark::Mark;
use super::retirement::{Disposition, Retirement};
use crate::effect::{Change, Effect, Named};
use crate::handlers::claims;
use crate::watches::{Api, DiscoveryError, Key, Resource, Watches};

/// A trigger's group, kind, namespace and name, as marks give them.
type TriggerName = [String; 4];

pub(crate) struct Preview {
    watches: Watches,
    whose: Whose,
    rules: HashMap<Arc<str>, Rule>,
    generated: HashMap<TriggerName, Generated>,
}

struct Rule {
    mode: Mode,
    generates: Generates,
    /// The kind that it generates, or why that cannot be read.
    resource: Result<Arc<Resource>, String>,
    /// The kinds of its triggers, in the versions in which the watcher follows them.
    triggers: BTreeSet<Arc<Resource>>,
}

/// What there is for one trigger.
#[derive(Default)]
struct Generated {
    outputs: Vec<Output>,
    is_visited: AtomicBool,
}

impl Preview {
    /// Reads what the `wanted` bindings have generated in `namespaces`, or anywhere if there are
    /// none. With it come the reasons for which it may be incomplete.
    pub(crate) async fn read(
        watches: &Watches,
        whose: Whose,
        catalogs: &[Arc<Catalog>],
        wanted: fn(&Binding) -> bool,
        namespaces: &[String],
    ) -> (Self, Vec<String>) {
        let mut rules = Vec::new();
        for entry in catalogs.iter().flat_map(|catalog| catalog.entries()) {
            let generates = entry.binding.action.generates().filter(|_| wanted(&entry.binding));
            rules.extend(generates.map(|it| (entry, it.clone())));
        }
        let mut kinds: BTreeSet<_> = rules.iter().map(|(_, it)| it.kind.clone()).collect();
        // Only the module's record tells of the kinds of rules that are gone.
        if let Whose::Module(module) = &whose {
            for claim in claims::of_every_install(watches.api(), module).await {
                let is_known =
                    kinds.iter().any(|it| it.group == claim.group && it.kind == claim.kind);
                if claim.finalizer.is_none() && !is_known {
                    kinds.insert(claim.target().kind);
                }
            }
        }
        let (watches, mut gaps, mut resources) = (watches.clone(), Vec::new(), HashMap::new());
        let mut preview = Self { watches, whose, rules: HashMap::new(), generated: HashMap::new() };
        for kind in kinds {
            let resource = preview.read_kind(&kind, namespaces).await.unwrap_or_else(|cause| {
                let gap = format!("cannot list the generated {} objects: {cause}", kind.kind);
                gaps.push(gap.clone());
                Err(gap)
            });
            resources.insert(kind, resource);
        }
        let mut known = Triggers::default();
        for (entry, generates) in rules {
            let Some(resource) = resources.get(&generates.kind).cloned() else { continue };
            let triggers = known.of(&preview.watches, &entry.binding, &mut gaps).await;
            let rule = Rule { mode: entry.binding.mode, generates, resource, triggers };
            preview.rules.insert(entry.id.clone(), rule);
        }
        (preview, gaps)
    }

    /// The inner error is for a kind that the cluster does not serve.
    async fn read_kind(
        &mut self,
        kind: &ClusterKind,
        namespaces: &[String],
    ) -> Result<Result<Arc<Resource>, String>, String> {
        let resource = match self.watches.discover(kind).await.map(|it| it.into_iter().next()) {
            Ok(Some(resource)) => resource,
            Err(DiscoveryError::Unreachable(error)) => return Err(error.message),
            _ => return Ok(Err(format!("the cluster does not serve the kind {}", kind.kind))),
        };
        for namespace in resource.places(namespaces) {
            let mut pages = self.watches.api().pages(&resource, namespace, &self.whose.selector());
            while let Some(page) = pages.next().await.map_err(|error| error.message)? {
                for object in page {
                    let mark = Mark::on(&resource, &object);
                    let Some(mark) = mark.filter(|it| self.whose.owns(it) && !it.released) else {
                        continue;
                    };
                    let outputs = &mut self.generated.entry(mark.trigger).or_default().outputs;
                    // Two rules may name two versions of one kind.
                    if outputs.iter().all(|it| it.object.uid != object.uid) {
                        outputs.push(Output { resource: resource.clone(), object: object.into() });
                    }
                }
            }
        }
        Ok(Ok(resource))
    }

    pub(crate) fn api(&self) -> &Api {
        self.watches.api()
    }

    /// The mode of a binding that is previewed.
    pub(crate) fn mode_of(&self, rule: &str) -> Option<Mode> {
        self.rules.get(rule).map(|rule| rule.mode)
    }

    /// What would become of the objects whose triggers no scan has come by, since they are gone or
    /// no rule names their kind. `was_covered` says by group, kind and namespace where it has looked.
    pub(crate) fn leftovers(&self, was_covered: impl Fn(&str, &str, &str) -> bool) -> Vec<Effect> {
        let mut effects = Vec::new();
        for ([group, kind, namespace, name], generated) in &self.generated {
            if !generated.is_visited.load(Ordering::Relaxed) && was_covered(group, kind, namespace)
            {
                let key = Key::new(namespace, name);
                let trigger = Named { api_version: String::new(), kind: kind.clone(), key };
                let outputs = generated.outputs.iter();
                effects.extend(outputs.filter_map(|output| self.retire(output, &trigger, true)));
            }
        }
        effects.sort_by(|a, b| (&a.rule, &a.target.key).cmp(&(&b.rule, &b.target.key)));
        effects
    }

    /// What becomes of an object that no rule asks for.
    fn retire(&self, output: &Output, trigger: &Named, is_trigger_gone: bool) -> Option<Effect> {
        let id = output.mark().rule;
        let rule = self.rules.get(&*id);
        // Only a whole module says that a rule is gone.
        if output.object.terminating || rule.is_none() && !matches!(self.whose, Whose::Module(_)) {
            return None;
        }
        let generates = rule.map(|rule| rule.generates.clone());
        let retirement = Retirement { successors: Vec::new(), generates, is_trigger_gone };
        let change = match retirement.disposition(output) {
            Disposition::Delete => Change::Delete,
            Disposition::Release => Change::Release,
            _ => return None,
        };
        Some(Effect {
            rule: id.into(),
            mode: rule.map_or(Mode::Enforce, |rule| rule.mode),
            trigger: trigger.clone(),
            target: Named::new(&output.resource, &output.object.key),
            change,
        })
    }
}
