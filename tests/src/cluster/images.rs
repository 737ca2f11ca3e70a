//! What stands in for container images.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::binary;

const POSTERN: &str = "/image/postern";

/// The host's programs and libraries, with some files on top.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// What runs where the container has no `command`.
    pub entry_point: Vec<String>,
    /// Where it runs. The default is `/`.
    pub working_folder: Option<String>,
    /// Files or folders of the host, each with its place in the image.
    pub files: Vec<(PathBuf, String)>,
}

impl Image {
    /// Postern's image: the binary under test.
    pub fn postern() -> Self {
        Self { entry_point: vec![POSTERN.into()], ..Self::default() }.with(binary(), POSTERN)
    }

    /// Adds a file or a folder, as `COPY` does.
    #[must_use]
    pub fn with(mut self, source: impl Into<PathBuf>, place: &str) -> Self {
        self.files.push((source.into(), place.into()));
        self
    }
}

pub(super) fn pull(pushed: &HashMap<String, Image>, name: &str) -> Option<Image> {
    let repository = name.rsplit('/').next()?.split([':', '@']).next()?;
    pushed.get(name).cloned().or_else(|| (repository == "postern").then(Image::postern))
}
