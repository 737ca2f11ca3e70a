//! The flags that name a module and bound its files.

use std::path::PathBuf;

use bytesize::ByteSize;
use postern_source::Limits;

#[derive(clap::Args)]
pub struct PolicyFlags {
    /// A module folder, or a policy file or folder (may be repeated)
    #[arg(short = 'p', long, env = "POSTERN_POLICIES", value_name = "PATH", default_value = ".")]
    policies: Vec<PathBuf>,

    #[command(flatten)]
    pub limits: LimitFlags,
}

impl PolicyFlags {
    pub fn paths(&self) -> Vec<PathBuf> {
        split_paths(&self.policies)
    }

    pub fn limits(&self) -> Limits {
        self.limits.limits()
    }
}

/// A variable holds several paths as `PATH` does. A path that exists is taken whole.
pub fn split_paths(given: &[PathBuf]) -> Vec<PathBuf> {
    let split = |path: &PathBuf| match std::env::split_paths(path).collect::<Vec<_>>() {
        parts if !path.exists() && parts.first().is_some_and(|first| first.exists()) => parts,
        _ => vec![path.clone()],
    };
    given.iter().flat_map(split).collect()
}

#[derive(clap::Args)]
pub struct LimitFlags {
    /// Levels of nesting in JSON and YAML
    #[arg(long, env = "POSTERN_MAX_DEPTH", value_name = "N", help_heading = "Limits")]
    #[arg(default_value_t = Limits::default().nesting as u16)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    max_depth: u16,

    /// The memory that YAML aliases may add to a file
    #[arg(long, env = "POSTERN_MAX_ALIAS_SIZE", value_name = "SIZE", help_heading = "Limits")]
    #[arg(default_value_t = ByteSize(Limits::default().alias_bytes as u64))]
    max_alias_size: ByteSize,

    /// The size of a file
    #[arg(long, env = "POSTERN_MAX_FILE_SIZE", value_name = "SIZE", help_heading = "Limits")]
    #[arg(default_value_t = ByteSize(Limits::default().file_bytes as u64))]
    max_file_size: ByteSize,
}

impl LimitFlags {
    pub fn limits(&self) -> Limits {
        Limits {
            nesting: self.max_depth.into(),
            alias_bytes: bytes(self.max_alias_size),
            file_bytes: bytes(self.max_file_size),
        }
    }
}

/// The evaluator's bounds, for the commands that run one.
#[derive(clap::Args)]
pub struct WorkFlags {
    /// The cost of one CEL expression, in the API server's units; a rule may use ten times that
    #[arg(long, env = "POSTERN_MAX_CEL_COST", value_name = "N", help_heading = "Limits")]
    #[arg(default_value_t = postern_evaluator::Limits::default().cel_cost)]
    max_cel_cost: u64,

    /// The steps that one Gatekeeper constraint's Rego may take
    #[arg(long, env = "POSTERN_MAX_REGO_STEPS", value_name = "N", help_heading = "Limits")]
    #[arg(default_value_t = postern_evaluator::Limits::default().rego_steps)]
    max_rego_steps: u64,
}

impl WorkFlags {
    pub fn limits(&self) -> postern_evaluator::Limits {
        postern_evaluator::Limits { cel_cost: self.max_cel_cost, rego_steps: self.max_rego_steps }
    }
}

/// A size from a flag, as a length.
pub fn bytes(size: ByteSize) -> usize {
    size.as_u64().try_into().unwrap_or(usize::MAX)
}
