//! MutatingAdmissionPolicyBinding: runs its policy's mutations, each on the result of the last.

use std::sync::Arc;

use json_patch::Patch;
use postern_core::{Denial, Failure, Outcome, Verdict};
use postern_json::Node;
use serde::Deserialize;

use super::MutatingPolicy;
use super::decoded::Decoded;
use super::mutation::{Fault, Mutation};
use crate::check::{Check, Halt, Mutated, Request};
use crate::formats::admission_policy::cel::{Conditions, Inputs};
use crate::formats::admission_policy::shared::{BindingScope, Fit, MatchResources, ParamRef};

/// The API server's status for a mutating policy that fails.
const FORBIDDEN: u16 = 403;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct BindingSpec {
    #[serde(rename = "policyName")]
    _policy_name: String,
    pub(super) param_ref: Option<ParamRef>,
    #[serde(default)]
    pub(super) match_resources: MatchResources,
}

pub(super) struct MutatingBinding {
    pub(super) policy: Arc<MutatingPolicy>,
    pub(super) scope: BindingScope,
    /// How the API server names the two.
    pub(super) title: String,
}

/// What the policy has done so far, over all its parameter objects.
struct Progress<'a> {
    request: &'a Request<'a>,
    /// The object, once this binding has changed it.
    own: Option<Mutated<'a>>,
    patch: Patch,
    errors: Vec<String>,
}

impl<'a> Progress<'a> {
    fn request(&self) -> Request<'_> {
        Request { mutated: self.own.as_ref().or(self.request.mutated), ..*self.request }
    }

    /// The name of the first match condition that is false for the object so far.
    fn first_false(
        &self,
        conditions: &Conditions,
        params: Option<Node<'_>>,
    ) -> Result<Option<String>, Halt> {
        let now = self.request();
        let decoded = if conditions.is_empty() { None } else { Decoded::of(&now)? };
        let now = Request { mutated: decoded.as_ref().map(|it| &it.object).or(now.mutated), ..now };
        Ok(conditions.first_false(Inputs::new(&now, params))?.map(str::to_owned))
    }

    /// A mutation's change to the object so far.
    fn run(&self, mutation: &Mutation, params: Option<Node<'_>>) -> Result<Patch, Fault> {
        let now = self.request();
        let Some(decoded) = Decoded::of(&now)? else {
            return mutation.run(Inputs::new(&now, params));
        };
        let patch = mutation
            .run(Inputs::new(&Request { mutated: Some(&decoded.object), ..now }, params))?;
        Ok(decoded.translate(&patch)?)
    }

    fn add(&mut self, patch: Patch) -> Result<(), Fault> {
        if let Some(before) = self.request.mutated.filter(|_| !patch.0.is_empty()) {
            let object = self.own.get_or_insert_with(|| before.fork());
            object.apply(&patch).map_err(|error| Halt::Failed(error.to_string()))?;
            self.patch.0.extend(patch.0);
        }
        Ok(())
    }
}

impl MutatingBinding {
    fn failure(&self, cause: String) -> Verdict {
        let cause = match self.scope.ignores_failures() {
            true => cause,
            false => format!("{} denied request: {cause}", self.title),
        };
        Verdict::Failed(Failure { cause, code: Some(FORBIDDEN), in_any_mode: false })
    }

    /// The API server refuses an object that it cannot read back, even under `Ignore`.
    fn broken(&self, cause: &str) -> Verdict {
        Verdict::Denied(Denial {
            messages: vec![format!("Internal error occurred: {} set {cause}", self.title)],
            code: Some(500),
            reason: Some("InternalError".into()),
        })
    }
}

impl Check for MutatingBinding {
    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        let (parameters, warning) = match self.scope.fit(request) {
            Fit::Run { parameters, warning } => (parameters, warning),
            Fit::Skip(reason) => return Ok(Verdict::Skipped(reason.into()).into()),
            Fit::Misconfigured(cause) => return Ok(self.failure(cause).into()),
            Fit::Undecided(halt) => return Err(halt),
        };
        let mut progress =
            Progress { request, own: None, patch: Patch::default(), errors: Vec::new() };
        let (mut has_run, mut skipped) = (false, None);
        for &params in parameters.iter() {
            match progress.first_false(&self.policy.conditions, params) {
                Ok(None) => has_run = true,
                Ok(Some(name)) => {
                    skipped = Some(format!("the match condition `{name}` is false"));
                    continue;
                }
                Err(Halt::Failed(cause)) => {
                    progress.errors.push(cause);
                    continue;
                }
                Err(halt) => return Err(halt),
            }
            for mutation in &self.policy.mutations {
                request.check_time()?;
                match progress.run(mutation, params).and_then(|patch| progress.add(patch)) {
                    Ok(()) => {}
                    Err(Fault::Halt(Halt::Failed(cause))) => progress.errors.push(cause),
                    Err(Fault::Halt(halt)) => return Err(halt),
                    Err(Fault::Breaks(cause)) => return Ok(self.broken(&cause).into()),
                }
            }
        }

        let Progress { patch, errors, .. } = progress;
        let mut warnings = Vec::from_iter(warning);
        // `Ignore` drops only the mutations that failed.
        let keeps_patch = self.scope.ignores_failures() && !patch.0.is_empty();
        let verdict = if !errors.is_empty() && !keeps_patch {
            self.failure(errors.join("; "))
        } else {
            warnings.extend(errors.iter().map(|cause| self.scope.ignored(cause)));
            skipped.filter(|_| !has_run).map_or(Verdict::patched(patch), Verdict::Skipped)
        };
        Ok(Outcome { warnings, ..verdict.into() })
    }
}
