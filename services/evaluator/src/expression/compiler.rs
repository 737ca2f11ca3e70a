use std::ops::Range;

use postern_cel::{CompileError, Environment, Program, Type};
use postern_source::{Document, FieldPath, Problem, Problems};

/// Compiles a document's expressions, and points at the fault within each.
pub(crate) struct Compiler<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) document: &'a Document,
    pub(crate) problems: &'a mut Problems,
}

impl Compiler<'_> {
    /// Compiles the expression that is the string at `at`.
    pub(crate) fn expression(&mut self, source: &str, at: &FieldPath) -> Option<Program> {
        let compiled = self.environment.compile(source);
        self.problems.extend(Self::problems(self.document, at, 0, compiled.as_ref()));
        compiled.ok()
    }

    /// Compiles an expression that must be true or false.
    pub(crate) fn condition(&mut self, source: &str, at: &FieldPath) -> Option<Program> {
        let program = self.expression(source, at)?;
        if !program.can_return(&Type::Bool) {
            let message =
                format!("this expression must give a bool, but gives {}", program.result_type());
            self.problems.push(self.document.problem(at, message));
        }
        Some(program)
    }

    /// Places the errors or warnings of an expression that starts `offset` bytes into the string at `at`.
    pub(crate) fn problems(
        document: &Document,
        at: &FieldPath,
        offset: usize,
        compiled: Result<&Program, &Vec<CompileError>>,
    ) -> Vec<Problem> {
        let place = |CompileError { message, span: Range { start, end } }: &CompileError| {
            document.problem_within(at, offset + start..offset + end, format!("bad CEL: {message}"))
        };
        let warn = |fault| place(fault).with_help("this fails whenever it is run").as_warning();
        match compiled {
            Ok(program) => program.warnings().iter().map(warn).collect(),
            Err(errors) => errors.iter().map(place).collect(),
        }
    }
}
