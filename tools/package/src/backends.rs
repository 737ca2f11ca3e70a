//! What the chart is told of each backend.

use std::collections::BTreeSet;
use std::path::Path;

use postern_core::Description;
use postern_module::{BackendSpec, Module};
use postern_source::{FieldPath, Problem, Problems};
use serde::Serialize;

use crate::images::node_variant;
use crate::metadata::{Texts, literal, problem_in, spec_path, variables};
use crate::rbac::{self, Rule};
use crate::{Options, check_image};

const OWN_NAMES: [&str; 5] = ["admin", "evaluator", "gateway", "stackset", "watcher"];
/// These compile before they run, which a Pod cannot. Their image's entry point runs instead.
const COMPILERS: [&str; 2] = ["cargo", "go"];

#[derive(Default, Serialize)]
pub(crate) struct Planned {
    pub(crate) name: String,
    pepr: bool,
    /// By it `destroy` knows which objects a Pepr module holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    uuid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    command: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replicas: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
    /// For the certificate of a backend that runs elsewhere.
    hosts: BTreeSet<String>,
    env: Texts,
    rules: Vec<Rule>,
}

impl Planned {
    pub(crate) fn new(
        module: &Module,
        index: usize,
        spec: &BackendSpec,
        description: Option<&Description>,
        options: &Options,
        problems: &mut Problems,
    ) -> Self {
        let at = spec_path().key("backends").index(index);
        check(spec, module, &at, options).into_iter().for_each(|problem| problems.push(problem));
        let rules = rbac::of_backend(module, index, description, problems);
        if spec.pepr.is_some() && rules.is_empty() {
            let message = format!("the Pepr backend `{}` gets no access to the cluster", spec.name);
            let help = "each call of K8s() will be refused. To find what they need, run `postern dev`, \
                use the module, and stop it: it prints the rules to put under `pepr.rbac` in package.json";
            problems.push(Problem::general(message).with_help(help).as_warning());
        }
        let command = spec.command.as_deref().filter(|command| !compiles(command));
        Self {
            name: spec.name.clone(),
            pepr: spec.pepr.is_some(),
            uuid: module.pepr.get(&spec.name).map(|package| package.uuid.clone()),
            image: spec.image.clone(),
            command: command.into_iter().flatten().map(|word| literal(word)).collect(),
            replicas: spec.replicas,
            address: spec.address.as_deref().map(|it| it.split_whitespace().collect()),
            hosts: spec.address.iter().flat_map(|urls| urls.split(',')).filter_map(host).collect(),
            env: variables(&spec.env, module, &at, problems),
            rules,
        }
    }

    /// The image of its Pods, if it has any, where Postern's own is `main`.
    pub(crate) fn image(&self, main: &str) -> Option<String> {
        let own = self.image.clone().filter(|_| self.address.is_none());
        own.or_else(|| node_variant(main).filter(|_| self.pepr))
    }
}

fn check(
    spec: &BackendSpec,
    module: &Module,
    at: &FieldPath,
    options: &Options,
) -> Option<Problem> {
    let name = &spec.name;
    let fault = |message: &str, help: &str| {
        let message = format!("the backend `{name}` {message}");
        Some(problem_in(module, at, message).with_help(help.to_owned()))
    };
    let watches_for = name.strip_suffix("-watch").is_some_and(|it| module.pepr.contains_key(it));
    if OWN_NAMES.contains(&name.as_str()) || watches_for {
        return fault("has the name of one of Postern's own workloads", "give it another");
    }
    match (&spec.address, &spec.image) {
        (Some(address), _) if !address.trim_start().starts_with("https://") => fault(
            "has no https:// address, so Pods will refuse to call it",
            "serve it over mutual TLS, or put POSTERN_GRPC_INSECURE in the Module's `env`",
        )
        .map(Problem::as_warning),
        (Some(_), _) => fault(
            "runs elsewhere, so no RBAC is derived for its bindings",
            "list the kinds that the watcher must watch or scan for it in the Module's `rbac`",
        )
        .map(Problem::as_warning),
        (None, Some(image)) => fault("has an invalid `image`", &check_image(image).err()?),
        (None, None) if spec.pepr.is_none() => {
            fault("needs an `image` to run in a cluster", "build one that holds its code")
        }
        (None, None) if node_variant(&options.image).is_none() => fault(
            "needs an `image`, since one with a digest has no -node variant",
            "name the image with Node.js there, or give --image a tag",
        ),
        (None, None) => None,
    }
}

fn compiles(command: &[String]) -> bool {
    let program = command.first().and_then(|program| Path::new(program).file_name());
    program.is_some_and(|program| COMPILERS.iter().any(|known| program == *known))
}

fn host(url: &str) -> Option<String> {
    let authority = url.trim().rsplit("://").next()?.trim_end_matches('/');
    let host = match authority.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => authority.split(':').next(),
    };
    host.filter(|host| !host.is_empty()).map(str::to_ascii_lowercase)
}
