//! Gatekeeper's format. A ConstraintTemplate is a capability, and each of its Constraints a binding.

mod audit;
mod cel;
mod config;
mod constraint;
mod enforcement;
mod exemptions;
mod inventory;
mod matching;
mod operations;
mod parameters;
mod rego;
mod sync;
mod targets;
mod template;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use config::Config;
use exemptions::Exemptions;
use inventory::Inventory;
use postern_core::Capability;
use postern_source::{Document, FieldPath, Problem, Problems, nearest};
use template::Template;

use super::{Compiled, Format, Sources, rating};
use crate::EnforcementPoint;

const VERSIONS: [&str; 3] = ["v1", "v1beta1", "v1alpha1"];

pub(super) struct Gatekeeper;

impl Format for Gatekeeper {
    fn claims(&self, document: &Document, _: &Sources<'_>) -> bool {
        is_template(document)
            || is_constraint(document)
            || Config::claims(document)
            || sync::is_sync_set(document)
    }

    fn compile(&self, sources: &Sources<'_>, problems: &mut Problems) -> Vec<Compiled> {
        let (mut compiled, mut templates, mut readers) = (Vec::new(), Vec::new(), Vec::new());
        for (position, document) in sources.documents().filter(|(_, it)| is_template(it)) {
            let template = sources.compile(document, problems, Template::compile);
            if template.as_deref().and_then(Template::rego).is_some_and(rego::reads_inventory) {
                readers.push(document);
            }
            let description = document.value().pointer("/metadata/annotations/description");
            compiled.push(Compiled {
                capability: Capability {
                    name: document.name().unwrap_or_default().to_owned(),
                    description: description.and_then(|it| it.as_str()).unwrap_or_default().into(),
                    ..Capability::default()
                },
                bindings: Vec::new(),
                incomplete: template.is_none(),
                document: document.clone(),
                position,
            });
            templates.push(template);
        }
        let programs = templates.iter().flatten().filter_map(|template| template.rego());
        let config = Config::read(sources, problems);
        let synced = sync::kinds(&readers, &config, sources, problems);
        let inventory = Inventory::new(synced, config.excluded_from("sync"));
        let exemptions = (sources.options.enforcement_point == EnforcementPoint::Webhook)
            .then(|| Arc::new(Exemptions::new(&config, sources)));
        let shared =
            Arc::new(rego::Shared::new(programs, sources.options.enforcement_point, inventory));
        let kinds: Vec<_> =
            compiled.iter().map(|it| template::kind_of(&it.document).to_owned()).collect();

        let mut seen = HashMap::new();
        for (_, document) in sources.documents().filter(|(_, it)| is_constraint(it)) {
            let Some(index) = kinds.iter().position(|kind| Some(&**kind) == document.kind()) else {
                problems.push(without_template(document, &kinds));
                continue;
            };
            if let Some(first) = seen.insert((index, document.name()), document) {
                let at = FieldPath::root().key("metadata").key("name");
                let problem =
                    document.problem(&at, "there are two constraints of this kind and name");
                problems.push(problem.with_help(format!(
                    "the other is at {}:{}",
                    first.file_name(),
                    first.line()
                )));
            }
            let Some(template) = &templates[index] else { continue };
            match constraint::compile(
                document,
                template,
                &shared,
                exemptions.as_ref(),
                sources,
                problems,
            ) {
                Some((mut binding, handler)) => {
                    rating::inherit(&mut binding, &[document, &compiled[index].document]);
                    compiled[index].bindings.push((binding, handler));
                }
                None => compiled[index].incomplete = true,
            }
        }
        let idle = compiled.iter().filter(|it| it.bindings.is_empty() && !it.incomplete);
        problems.extend(idle.map(without_constraints));
        let first = compiled.iter().find(|it| !it.bindings.is_empty());
        let guard = exemptions.zip(first).map(|(it, first)| guard(it, first.document.clone()));
        compiled.extend(guard);
        compiled
    }
}

/// It comes after every capability that the module declares.
fn guard(exemptions: Arc<Exemptions>, document: Document) -> Compiled {
    let (capability, binding) = exemptions.guard();
    let position = usize::MAX;
    Compiled { capability, bindings: vec![binding], incomplete: false, document, position }
}

fn is_in(document: &Document, group: &str) -> bool {
    let parts = document.api_version().and_then(|it| it.split_once('/'));
    parts.is_some_and(|(own, version)| own == group && VERSIONS.contains(&version))
}

fn is_template(document: &Document) -> bool {
    is_in(document, "templates.gatekeeper.sh") && document.kind() == Some("ConstraintTemplate")
}

fn is_constraint(document: &Document) -> bool {
    is_in(document, "constraints.gatekeeper.sh")
}

fn without_constraints(template: &Compiled) -> Problem {
    let name = &template.capability.name;
    let message = format!("the template `{name}` has no constraints, so it does nothing");
    template.document.problem(&FieldPath::root().key("metadata").key("name"), message).as_warning()
}

fn without_template(document: &Document, kinds: &[String]) -> Problem {
    let kind = document.kind().unwrap_or_default();
    let message = format!("no ConstraintTemplate defines the kind `{kind}`");
    let help = match nearest(kind, kinds.iter().map(String::as_str)) {
        Some(known) => format!("did you mean `{known}`?"),
        None => "give its template among the policies".to_owned(),
    };
    document.problem(&FieldPath::root().key("kind"), message).with_help(help)
}
