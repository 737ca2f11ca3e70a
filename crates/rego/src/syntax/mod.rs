//! From a module's text to regorus's syntax tree.

mod repair;
mod tokens;

use std::num::{NonZeroU32, NonZeroUsize};

use regorus::unstable::{Module, Parser, Source};
pub(crate) use repair::CHAINED;

use crate::CompileError;

/// The edition of the language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    /// Before OPA 1.0: `if`, `in`, `every` and `contains` are keywords only once imported.
    #[default]
    V0,
    /// From OPA 1.0.
    V1,
}

pub(crate) fn parse(text: &str, module: usize, version: Version) -> Result<Module, CompileError> {
    let tokens = tokens::split(text).map_err(|(line, message)| CompileError {
        module,
        line,
        message: message.into(),
    })?;
    // OPA limits neither lines nor files, and whoever read the file has bounded its size.
    let parse = || {
        let source = Source::from_contents_with_limits(
            module.to_string(),
            repair::repair(&tokens, version),
            NonZeroUsize::MAX,
            NonZeroUsize::MAX,
        )?;
        let mut parser = Parser::new(&source)?;
        parser.set_max_col(NonZeroU32::MAX);
        if version == Version::V1 {
            parser.enable_rego_v1()?;
        }
        parser.parse()
    };
    parse().map_err(|error| CompileError::of_parser(module, &error))
}
