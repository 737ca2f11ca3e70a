//! Finds policies and bindings among a module's documents, and pairs them.

use std::sync::Arc;

use indexmap::IndexMap;
use postern_core::{Binding, Capability};
use postern_module::check_subdomain_name;
use postern_source::{Document, FieldPath, Problem, Problems, nearest};
use serde::de::DeserializeOwned;

use super::{Parameters, confinement};
use crate::check::Check;
use crate::formats::{Compiled, Sources, envelope, rating};
use crate::policies::CompileContext;

pub(super) const GROUP: &str = "admissionregistration.k8s.io";
const VERSIONS: [&str; 3] = ["v1", "v1beta1", "v1alpha1"];

/// One kind of admission policy, compiled. Its bindings' kind is its own, with `Binding`.
pub(crate) trait Policy: Sized + Send + Sync + 'static {
    const KIND: &str;
    type Spec: DeserializeOwned;
    type BindingSpec: DeserializeOwned;

    fn compile(
        spec: Self::Spec,
        context: &CompileContext<'_>,
        document: &Document,
        problems: &mut Problems,
    ) -> Self;

    /// Reports what is wrong with a binding, whichever policy it names.
    fn check_binding(spec: &Self::BindingSpec, document: &Document, problems: &mut Problems);

    /// `None` where the two have no request in common.
    fn bind(
        self: Arc<Self>,
        spec: Self::BindingSpec,
        name: &str,
        parameters: &Parameters<'_>,
    ) -> Option<(Binding, Box<dyn Check>)>;

    /// Whether a document is such a policy, or a binding of one.
    fn owns(document: &Document) -> bool {
        is_of(document, Self::KIND, "") || is_of(document, Self::KIND, "Binding")
    }
}

fn is_of(document: &Document, kind: &str, suffix: &str) -> bool {
    let served = |(group, version)| group == GROUP && VERSIONS.contains(&version);
    document.kind().and_then(|own| own.strip_prefix(kind)) == Some(suffix)
        && document.api_version().and_then(|it| it.split_once('/')).is_some_and(served)
}

/// A document of one kind, and what could be read of it.
struct Found<'d, T> {
    position: usize,
    document: &'d Document,
    content: Option<T>,
}

/// The documents of the kind `P`, with `suffix`, by name.
fn find<'d, P: Policy, T>(
    sources: &'d Sources<'_>,
    suffix: &str,
    problems: &mut Problems,
    read: impl Fn(&Document, &mut Problems) -> Option<T>,
) -> IndexMap<&'d str, Found<'d, T>> {
    let mut found = IndexMap::<_, Found<'_, T>>::new();
    for (position, document) in sources.documents().filter(|(_, it)| is_of(it, P::KIND, suffix)) {
        let content = read(document, problems);
        let Some(name) = document.name() else { continue };
        if let Some(Found { document: first, .. }) = found.get(name) {
            let message = format!("this is a second {}{suffix} named `{name}`", P::KIND);
            let help = format!("the first is at {}:{}; keep one", first.file_name(), first.line());
            problems.push(document.problem(&name_path(), message).with_help(help));
        } else {
            found.insert(name, Found { position, document, content });
        }
    }
    found
}

fn compile_policy<P: Policy>(
    document: &Document,
    context: &CompileContext<'_>,
    problems: &mut Problems,
) -> Option<P> {
    envelope::read_spec(document, problems)
        .map(|spec| P::compile(spec, context, document, problems))
}

/// Compiles each policy of one kind into a capability.
pub(crate) fn compile<P: Policy>(
    sources: &Sources<'_>,
    parameters: &Parameters<'_>,
    problems: &mut Problems,
) -> Vec<Compiled> {
    let mut policies = IndexMap::new();
    let found = find::<P, _>(sources, "", problems, |document, problems| {
        sources.compile(document, problems, compile_policy::<P>)
    });
    for (name, Found { position, document, content: policy }) in found {
        let compiled = Compiled {
            capability: Capability { name: name.into(), ..Capability::default() },
            bindings: Vec::new(),
            incomplete: policy.is_none(),
            document: document.clone(),
            position,
        };
        policies.insert(name, (policy, compiled));
    }

    let at = FieldPath::root().key("spec").key("policyName");
    let found = find::<P, _>(sources, "Binding", problems, envelope::read_spec);
    for (name, Found { document, content: spec, .. }) in found {
        check_subdomain_name(document, &at, problems);
        spec.iter().for_each(|spec| P::check_binding(spec, document, problems));
        let Some(wanted) = at.find(document.value()).and_then(|it| it.as_str()) else { continue };
        let Some((policy, compiled)) = policies.get_mut(wanted) else {
            let problem = document.problem(&at, format!("there is no {} `{wanted}`", P::KIND));
            let help = match nearest(wanted, policies.keys().copied()) {
                Some(known) => format!("this binding does nothing; did you mean `{known}`?"),
                None => "this binding does nothing until that policy is given too".into(),
            };
            problems.push(problem.with_help(help).as_warning());
            continue;
        };
        match policy.clone().zip(spec).map(|(policy, spec)| policy.bind(spec, name, parameters)) {
            Some(Some((mut binding, check))) => {
                let policy = &compiled.document;
                rating::inherit(&mut binding, &[document, policy]);
                problems.extend(confinement::report(policy, document, &binding.filter, sources));
                compiled.bindings.push((binding, check.into()));
            }
            unbound => {
                compiled.incomplete = true;
                problems.extend(unbound.map(|_| never_matches(document)));
            }
        }
    }

    let compiled: Vec<_> = policies.into_values().map(|(_, compiled)| compiled).collect();
    for idle in compiled.iter().filter(|it| it.bindings.is_empty() && !it.incomplete) {
        let message = format!("`{}` has no binding, so it does nothing", idle.capability.name);
        let help = format!("add a {}Binding with this `policyName`", P::KIND);
        problems.push(idle.document.problem(&name_path(), message).with_help(help).as_warning());
    }
    compiled
}

fn never_matches(binding: &Document) -> Problem {
    let problem = binding.problem(&name_path(), "this binding does nothing");
    problem.with_help("no request can match both its resource rules and its policy's").as_warning()
}

fn name_path() -> FieldPath {
    FieldPath::root().key("metadata").key("name")
}
