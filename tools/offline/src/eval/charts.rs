//! Finds the file that a Helm `# Source:` line names. Helm begins it with the chart's name, which
//! need not be the name of the chart's folder.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use postern_source::{Document, Limits, Problems, read_file};
use walkdir::WalkDir;

/// How far below the current folder a chart is looked for.
const DEEPEST_CHART: usize = 8;

/// The charts under the current folder, which is searched once if it is needed.
#[derive(Default)]
pub struct Charts {
    folders: Option<HashMap<String, Vec<PathBuf>>>,
}

impl Charts {
    /// The template that `document` was rendered from. If that file is at hand, this is its path
    /// and the line that has the object's kind.
    pub fn template_of(&mut self, document: &Document) -> Option<(String, usize)> {
        let named = document.helm_template()?;
        if !Path::new(named).components().all(|part| matches!(part, Component::Normal(_))) {
            return None;
        }
        let (chart, within) = named.split_once('/')?;
        let folders = self.folders.get_or_insert_with(search).get(chart).into_iter().flatten();
        let Some(file) = folders.map(|folder| folder.join(within)).find(|it| it.is_file()) else {
            return Some((named.to_owned(), 1));
        };
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        let kinds = text.lines().map(|line| line.strip_prefix("kind:").map(str::trim));
        let line = kinds.into_iter().position(|kind| kind == document.kind()).unwrap_or(0);
        Some((file.to_string_lossy().into_owned(), line + 1))
    }
}

/// The folders of each chart's name, the shallowest first.
fn search() -> HashMap<String, Vec<PathBuf>> {
    let is_searched =
        |name: &str| !name.starts_with('.') && !matches!(name, "node_modules" | "target");
    let walk = WalkDir::new(".").max_depth(DEEPEST_CHART + 1).sort_by_file_name().into_iter();
    let entries =
        walk.filter_entry(|it| it.depth() == 0 || is_searched(&it.file_name().to_string_lossy()));
    let mut files: Vec<_> = entries.flatten().filter(|it| it.file_name() == "Chart.yaml").collect();
    files.sort_by_key(walkdir::DirEntry::depth);
    let mut folders = HashMap::<_, Vec<_>>::new();
    for file in &files {
        let documents = read_file(file.path(), &Limits::default(), &mut Problems::default());
        if let Some(name) = documents.first().and_then(|it| it.value()["name"].as_str()) {
            folders
                .entry(name.to_owned())
                .or_default()
                .extend(file.path().parent().map(Path::to_owned));
        }
    }
    folders
}
