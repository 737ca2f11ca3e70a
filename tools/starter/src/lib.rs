//! The files of a new module: a template from `templates/`, and a copy of its language's SDK.

mod folder;
mod manifests;

use std::collections::BTreeMap;
use std::io::{self, Read};

use flate2::read::GzDecoder;
pub use folder::{WriteError, write_module};

/// Where a module keeps its SDK.
pub const SDK_FOLDER: &str = "postern-sdk";

/// The module's name in the templates.
const PLACEHOLDER: &str = "my-module";
/// Ends the name of a template that tools would otherwise take for a file of this checkout.
const DISGUISE: &str = ".in";

/// Texts by relative path.
pub type Files = BTreeMap<String, String>;

/// What a module's rules are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Rules in YAML and CEL
    Yaml,
    /// A backend on the Rust SDK
    Rust,
    /// A backend on the TypeScript SDK
    Typescript,
    /// A backend on the Python SDK
    Python,
    /// A backend on the Go SDK
    Go,
}

/// What a new module does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Template {
    /// It mutates and validates Pods.
    Policy,
    /// It defines a kind, and reconciles its objects. Only code can.
    Operator,
}

macro_rules! packed {
    ($language:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $language, ".tar.gz"))
    };
}

impl Language {
    /// The command that installs what the module needs, if `postern test` cannot do without.
    pub fn setup(self) -> Option<&'static str> {
        match self {
            Self::Python => Some("python3 -m venv .venv && .venv/bin/pip install ./postern-sdk"),
            Self::Typescript => Some("npm install"),
            Self::Yaml | Self::Rust | Self::Go => None,
        }
    }

    /// The command that runs an operator's unit tests. YAML has no operator.
    pub fn unit_tests(self) -> Option<&'static str> {
        match self {
            Self::Yaml => None,
            Self::Rust => Some("cargo test"),
            Self::Typescript => Some("npm test"),
            Self::Python => Some(".venv/bin/python -m unittest"),
            Self::Go => Some("go test ./..."),
        }
    }

    /// A module with this name, which must be an RFC 1123 label.
    pub fn files(self, template: Template, name: &str) -> io::Result<Files> {
        let folder = if template == Template::Operator { "operator/" } else { "policy/" };
        let mut files = Files::new();
        for entry in tar::Archive::new(GzDecoder::new(self.archive())).entries()? {
            let (mut entry, mut text) = (entry?, String::new());
            entry.read_to_string(&mut text)?;
            let path = entry.path()?.to_string_lossy().into_owned();
            if path.starts_with(SDK_FOLDER) {
                files.insert(path, text);
            } else if let Some(path) = path.strip_prefix(folder) {
                let text = text.replace("UNIT_TESTS", self.unit_tests().unwrap_or_default());
                let setup = self.setup().map(|line| format!("{line}\n")).unwrap_or_default();
                let text = text.replace("SETUP\n", &setup).replace(PLACEHOLDER, name);
                files.insert(path.trim_end_matches(DISGUISE).to_owned(), text);
            }
        }
        manifests::complete(self, &mut files)?;
        Ok(files)
    }

    fn archive(self) -> &'static [u8] {
        match self {
            Self::Yaml => packed!("yaml"),
            Self::Rust => packed!("rust"),
            Self::Typescript => packed!("typescript"),
            Self::Python => packed!("python"),
            Self::Go => packed!("go"),
        }
    }
}
