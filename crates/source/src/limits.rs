/// Bounds on what one file may hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Levels of mappings and lists within each other.
    pub nesting: usize,
    /// Bytes of memory that YAML aliases may add to a file, beyond ten times its own size.
    pub alias_bytes: usize,
    /// The size of a file.
    pub file_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { nesting: 256, alias_bytes: 64 << 20, file_bytes: 256 << 20 }
    }
}
