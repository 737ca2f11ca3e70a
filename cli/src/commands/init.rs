//! `postern init`: a new module, with a passing test.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use postern_package::{check_name, fallback_name};
use postern_source::printable;
use postern_starter::{Template, WriteError, write_module};

use crate::terminal::Stdout;
use crate::values::shell_word;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    /// Rules in YAML and CEL
    Yaml,
    /// A backend on the Rust SDK
    Rust,
    /// A backend on the TypeScript SDK
    #[value(alias = "ts")]
    Typescript,
    /// A backend on the Python SDK
    Python,
    /// A backend on the Go SDK
    Go,
}

impl From<Language> for postern_starter::Language {
    fn from(language: Language) -> Self {
        match language {
            Language::Yaml => Self::Yaml,
            Language::Rust => Self::Rust,
            Language::Typescript => Self::Typescript,
            Language::Python => Self::Python,
            Language::Go => Self::Go,
        }
    }
}

#[derive(clap::Args)]
pub struct Flags {
    /// The module's folder. It is created if need be, and no file in it is replaced
    #[arg(default_value = ".", value_name = "DIR")]
    folder: PathBuf,

    /// What the rules are written in
    #[arg(short, long, env = "POSTERN_LANGUAGE", default_value = "yaml", ignore_case = true)]
    language: Language,

    /// Start an operator: a custom kind, and code that reconciles it. It needs --language
    #[arg(long, env = "POSTERN_OPERATOR", value_parser = clap::builder::BoolishValueParser::new())]
    operator: bool,

    /// The module's name [default: the folder's]
    #[arg(long, env = "POSTERN_NAME", value_parser = check_name)]
    name: Option<String>,
}

pub fn run(Flags { folder, language, operator, name }: Flags) -> anyhow::Result<ExitCode> {
    let language = postern_starter::Language::from(language);
    let unit_tests = language.unit_tests().filter(|_| operator);
    if operator && unit_tests.is_none() {
        bail!("an operator is written in code; add --language rust, typescript, python or go");
    }
    let shown = printable(&folder.to_string_lossy()).into_owned();
    fs::create_dir_all(&folder).with_context(|| format!("cannot make the folder {shown}"))?;
    let name = name.unwrap_or_else(|| fallback_name(std::slice::from_ref(&folder)));
    let template = if operator { Template::Operator } else { Template::Policy };
    let files = language.files(template, &name).context("this binary's templates are damaged")?;
    let kept = match write_module(&folder, files) {
        Err(WriteError::Exists(path)) => {
            bail!("{shown} already has {path}, so nothing was written; give another folder")
        }
        outcome => outcome.with_context(|| format!("cannot write to {shown}"))?,
    };

    let mut stdout = Stdout::for_people();
    stdout.print(|out| {
        kept.iter().try_for_each(|path| writeln!(out, "Kept your {path}."))?;
        writeln!(out, "Started the module {name}. Next:\n")?;
        if folder != Path::new(".") {
            writeln!(out, "  cd {}", shell_word(&folder.to_string_lossy()))?;
        }
        language
            .setup()
            .into_iter()
            .chain(unit_tests)
            .chain(["postern test"])
            .try_for_each(|it| writeln!(out, "  {it}"))
    });
    stdout.finish().context("cannot write to standard output")?;
    Ok(ExitCode::SUCCESS)
}
