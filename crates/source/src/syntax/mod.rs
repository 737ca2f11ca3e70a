//! From text to values with positions, by kubectl's rules.

mod dialect;
mod encoding;
mod json;
mod lists;
mod node;
mod scalar;
mod tree;
mod within;
mod yaml;

use std::sync::Arc;

pub(crate) use encoding::decode;
pub(crate) use node::{Node, Place};
pub(crate) use within::locate_within;
pub(crate) use yaml::sections;

use crate::file::File;
use crate::{Limits, Problems};
use tree::TreeBuilder;

/// The documents of `file` that are not empty, with Lists unpacked.
pub(crate) fn parse(file: &Arc<File>, limits: &Limits, problems: &mut Problems) -> Vec<Node> {
    let as_yaml = || {
        let mut tree = TreeBuilder::new(file, limits);
        yaml::parse(&mut tree);
        tree.finish()
    };
    let (documents, found) = if file.text.trim_start().starts_with('{') {
        let mut tree = TreeBuilder::new(file, limits);
        let is_json = json::parse(&mut tree);
        // YAML can begin with a brace too. If it is neither, JSON's complaint is the likelier help.
        let yaml = (!is_json)
            .then(as_yaml)
            .filter(|(documents, problems)| !problems.has_errors() || documents.len() > 1);
        yaml.unwrap_or_else(|| tree.finish())
    } else {
        as_yaml()
    };
    problems.extend(found);
    let mut unpacked = Vec::with_capacity(documents.len());
    for document in documents.into_iter().filter(|node| !node.value.is_null()) {
        lists::unpack(document, &mut unpacked);
    }
    unpacked
}
