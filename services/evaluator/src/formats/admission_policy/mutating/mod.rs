//! MutatingAdmissionPolicy.

mod binding;
mod decoded;
mod fields;
mod mutation;
mod operations;

use std::sync::Arc;

use binding::{BindingSpec, MutatingBinding};
use mutation::{Mutation, MutationSpec};
use postern_core::{Binding, Phase};
use postern_source::{Document, FieldPath, Problems};
use serde::Deserialize;

use super::cel::{ConditionSpec, Conditions, with_variables};
use super::shared::{
    BindingScope, FailurePolicy, MatchResources, ParamKind, Parameters, Policy, PolicyScope,
};
use crate::check::Check;
use crate::expression::{Compiler, VariableSpec};
use crate::policies::CompileContext;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct PolicySpec {
    match_constraints: MatchResources,
    param_kind: Option<ParamKind>,
    #[serde(default)]
    failure_policy: FailurePolicy,
    #[serde(default)]
    match_conditions: Vec<ConditionSpec>,
    #[serde(default)]
    variables: Vec<VariableSpec>,
    mutations: Vec<MutationSpec>,
    reinvocation_policy: Reinvocation,
}

#[derive(PartialEq, Eq, Deserialize)]
enum Reinvocation {
    Never,
    IfNeeded,
}

pub(super) struct MutatingPolicy {
    scope: Arc<PolicyScope>,
    conditions: Conditions,
    mutations: Vec<Mutation>,
    reinvoke: bool,
}

impl Policy for MutatingPolicy {
    const KIND: &str = "MutatingAdmissionPolicy";
    type Spec = PolicySpec;
    type BindingSpec = BindingSpec;

    fn compile(
        spec: PolicySpec,
        context: &CompileContext<'_>,
        document: &Document,
        problems: &mut Problems,
    ) -> Self {
        let at = FieldPath::root().key("spec");
        let scope = Arc::new(PolicyScope {
            name: document.name().unwrap_or_default().into(),
            phase: Phase::Mutate,
            constraints: spec.match_constraints,
            param_kind: spec.param_kind,
            failure_policy: spec.failure_policy,
        });
        scope.check(document, problems);
        if spec.mutations.is_empty() {
            problems.push(document.problem(&at.key("mutations"), "`mutations` must not be empty"));
        }

        let environment = scope.environment(context);
        let compiler = &mut Compiler { environment: &environment, document, problems };
        let conditions =
            Conditions::compile(&spec.match_conditions, &at.key("matchConditions"), compiler);
        let environment = with_variables(environment, &spec.variables, document, &at, problems)
            .with_mutation_types();
        let compiler = &mut Compiler { environment: &environment, document, problems };
        let mutations = (spec.mutations.iter().enumerate())
            .filter_map(|(index, it)| {
                Mutation::compile(it, &at.key("mutations").index(index), compiler)
            })
            .collect();
        let reinvoke = spec.reinvocation_policy == Reinvocation::IfNeeded;
        Self { scope, conditions, mutations, reinvoke }
    }

    fn check_binding(spec: &BindingSpec, document: &Document, problems: &mut Problems) {
        let reference = spec.param_ref.as_ref();
        BindingScope::check(Phase::Mutate, &spec.match_resources, reference, document, problems);
    }

    fn bind(
        self: Arc<Self>,
        spec: BindingSpec,
        name: &str,
        parameters: &Parameters<'_>,
    ) -> Option<(Binding, Box<dyn Check>)> {
        let (binding, scope) =
            BindingScope::new(&self.scope, name, spec.match_resources, spec.param_ref, parameters)?;
        let binding = Binding { reinvoke: self.reinvoke, ..binding };
        let title = format!("policy '{}' with binding '{name}'", self.scope.name);
        Some((binding, Box::new(MutatingBinding { policy: self, scope, title })))
    }
}
