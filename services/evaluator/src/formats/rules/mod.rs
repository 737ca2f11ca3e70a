//! Postern's own format: `Capability` documents, with rules in YAML and CEL.

mod existing;
mod generation;
mod mutation;
mod rule;
mod scale;
mod side_doors;
mod spec;
#[cfg(test)]
mod tests;
mod validation;
mod workloads;

use std::collections::HashSet;

use postern_cel::{Environment, Mentions};
use postern_core::{Binding, Capability};
use postern_module::{API_VERSION, Bounds, Manifest, check_label_name, check_subdomain_name};
use postern_source::{Document, FieldPath, Problems};
pub use spec::CapabilitySpec;

use super::{Compiled, Format, Sources};
use crate::check::Handler;
use crate::expression::{rule_environment, with_variables};
use crate::policies::CompileContext;

pub(super) struct Rules;

impl Format for Rules {
    fn claims(&self, document: &Document, _: &Sources<'_>) -> bool {
        document.api_version() == Some(API_VERSION) && document.kind() == Some("Capability")
    }

    fn compile(&self, sources: &Sources<'_>, problems: &mut Problems) -> Vec<Compiled> {
        let documents = sources.documents().filter(|(_, document)| self.claims(document, sources));
        let place = |(position, document)| {
            let compiled = sources.compile(document, problems, compile)?;
            let CompiledRules { capability, bindings, incomplete } = (*compiled).clone();
            Some(Compiled {
                capability,
                bindings,
                incomplete,
                document: document.clone(),
                position,
            })
        };
        documents.filter_map(place).collect()
    }
}

/// What comes of one document, wherever it stands.
#[derive(Clone)]
struct CompiledRules {
    capability: Capability,
    bindings: Vec<(Binding, Handler)>,
    incomplete: bool,
}

/// What a capability's rules are compiled within.
struct Surroundings<'a> {
    document: &'a Document,
    capability: &'a CapabilitySpec,
    context: &'a CompileContext<'a>,
    bounds: Bounds<'a>,
    environment: Environment,
}

fn compile(
    document: &Document,
    context: &CompileContext<'_>,
    problems: &mut Problems,
) -> Option<CompiledRules> {
    let at = FieldPath::root().key("spec");
    check_label_name(document, &FieldPath::root().key("metadata").key("name"), problems);
    // What is sound of it still bounds the rules, and gives them their variables.
    let mut spec: Option<CapabilitySpec> = None;
    let unreadable =
        Manifest::read_spec(document, None, problems, |read, _| spec = Some(read)).is_none();
    let spec = spec.unwrap_or_default();
    let mentions = Mentions::default();
    let surroundings = Surroundings {
        document,
        capability: &spec,
        context,
        bounds: Bounds { namespaces: &spec.namespaces, settings: context.settings },
        environment: with_variables(
            rule_environment(context).noting(&mentions),
            &spec.variables,
            document,
            &at,
            problems,
        ),
    };
    surroundings.bounds.check(document, &at.key("namespaces"), problems);

    let (mut bindings, mut names) = (Vec::new(), HashSet::new());
    // Counted in the document, so that rules are checked even when the fields beside them are wrong.
    let count = at
        .key("rules")
        .find(document.value())
        .and_then(|rules| rules.as_array())
        .map_or(0, Vec::len);
    for at in (0..count).map(|index| at.key("rules").index(index)) {
        check_subdomain_name(document, &at.key("name"), problems);
        let name = at.key("name").find(document.value()).and_then(|name| name.as_str());
        if let Some(name) = name.filter(|name| !names.insert(*name)) {
            problems.push(
                document.problem(
                    &at.key("name"),
                    format!("this capability has two rules named `{name}`"),
                ),
            );
        }
        bindings.extend(rule::compile(&at, &surroundings, problems));
    }
    let name = document.name().unwrap_or_default().to_owned();
    Some(CompiledRules {
        incomplete: unreadable || bindings.len() < count,
        capability: Capability {
            name,
            description: spec.description,
            namespaces: spec.namespaces,
            uses_store: mentions.include("store"),
            ..Capability::default()
        },
        bindings,
    })
}
