//! `validate`.

use postern_cel::{Evaluation, Program};
use postern_core::{Denial, Outcome, Verdict};
use postern_module::Selector;
use postern_schema::Kinds;
use postern_source::FieldPath;

use super::spec::ValidateSpec;
use super::workloads;
use crate::check::{Check, Halt, Request};
use crate::expression::{Compiler, Run, Scope, TextTemplate};
use crate::formats::pod_security::PodSecurity;

pub(super) fn compile(
    spec: &ValidateSpec,
    selector: &Selector,
    kinds: &Kinds,
    at: &FieldPath,
    compiler: &mut Compiler<'_>,
) -> Option<Box<dyn Check>> {
    let document = compiler.document;
    if spec.code.is_some_and(|code| !(400..600).contains(&code)) {
        compiler.problems.push(
            document.problem(&at.key("code"), "`code` must be an HTTP status from 400 to 599"),
        );
    }
    // What only the message reads has no part in the verdict.
    let environment = &compiler.environment.clone().tracing(None);
    let mut untraced = Compiler { environment, document, problems: compiler.problems };
    let message = (spec.message.as_ref())
        .map(|text| TextTemplate::compile(text, &at.key("message"), &mut untraced));
    if let Some(standard) = &spec.pod_security {
        let at = at.key("podSecurity");
        if spec.expression.is_some() {
            let problem = document
                .problem_at_key(&at, "`validate` cannot have both `expression` and `podSecurity`");
            compiler.problems.push(problem.with_help("write two rules"));
        }
        let standard =
            PodSecurity::compile(standard, selector, kinds, document, &at, compiler.problems);
        return Some(Box::new(Standard { standard, message, code: spec.code }));
    }
    let Some(source) = &spec.expression else {
        compiler
            .problems
            .push(document.problem(at, "`validate` needs an `expression` or `podSecurity`"));
        return None;
    };
    let expression = compiler.condition(source, &at.key("expression"))?;
    Some(Box::new(Validation {
        expression,
        message,
        code: spec.code,
        names_workloads: selector.names_workloads,
    }))
}

struct Validation {
    expression: Program,
    message: Option<TextTemplate>,
    code: Option<u16>,
    names_workloads: bool,
}

impl Check for Validation {
    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        if self.names_workloads && workloads::lacks_template(request) {
            return Ok(Verdict::Skipped("it has no Pod template".into()).into());
        }
        if self.names_workloads && workloads::is_being_retired(request) {
            return Ok(Verdict::Skipped("its controller is scaling it down".into()).into());
        }
        let (scope, mut budget) = (Scope::current(request), request.cel_budget());
        let mut run = Run { evaluation: Evaluation::new(&scope), budget: &mut budget };
        if run.test(&self.expression)? {
            return Ok(Verdict::Allowed.into());
        }
        let message = match &self.message {
            Some(message) => message.render_leniently(&mut run)?,
            None => format!("failed expression: {}", self.expression.source().trim()),
        };
        Ok(Verdict::Denied(Denial { messages: vec![message], code: self.code, reason: None })
            .into())
    }
}

/// A Pod Security Standard, with the rule's own `message` and `code`.
struct Standard {
    standard: PodSecurity,
    message: Option<TextTemplate>,
    code: Option<u16>,
}

impl Check for Standard {
    fn run(&self, request: &Request<'_>) -> Result<Outcome, Halt> {
        let mut outcome = self.standard.run(request)?;
        if let Verdict::Denied(denial) = &mut outcome.verdict {
            denial.code = self.code;
            if let Some(message) = &self.message {
                let (scope, mut budget) = (Scope::current(request), request.cel_budget());
                let mut run = Run { evaluation: Evaluation::new(&scope), budget: &mut budget };
                denial.messages.insert(0, message.render_leniently(&mut run)?);
            }
        }
        Ok(outcome)
    }
}
