//! The chart of `charts/postern`, with a module put in.

use std::io;
use std::path::Path;

use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use crate::package::POLICIES;
use crate::{DEFAULT_IMAGE, Files, Package, output};

static CHART: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../charts/postern");

const LEFT_OUT: [&str; 3] = ["check", ".helmignore", "files/starter.yaml"];
const DEFAULT_VERSION: &str = "0.1.0";

impl Package {
    /// The chart's files.
    pub fn chart(&self) -> io::Result<Files> {
        let mut files = Files::new();
        collect(&CHART, &mut files);
        let mut take = |path| String::from_utf8(files.remove(path).unwrap_or_default());
        let (values, about) = (take("values.yaml"), take("Chart.yaml"));

        let image = |image: &str| format!("\nimage: {image}\n");
        let chosen = image(&Value::from(self.options.image.as_str()).to_string());
        let values = values.map_err(io::Error::other)?.replacen(&image(DEFAULT_IMAGE), &chosen, 1);

        let about = about.map_err(io::Error::other)?;
        let mut about: Value = serde_saphyr::from_str(&about).map_err(io::Error::other)?;
        about["name"] = json!(self.title());
        about["version"] = json!(self.chart_version());
        about["appVersion"] = json!(self.version());
        if !self.description.is_empty() {
            about["description"] = json!(self.description);
        }

        files.insert("values.yaml".into(), values.into());
        files.insert("Chart.yaml".into(), yaml(&about)?);
        files.insert("files/module.json".into(), format!("{:#}\n", self.plan).into());
        for (name, content) in &self.definitions {
            files.insert(format!("charts/payload/module-definitions/{name}"), content.clone());
        }
        for (payload, archive) in self.in_objects() {
            let packed = || Files::from([("module.tar.gz".into(), archive.bytes.clone())]);
            let text = self.text.clone().filter(|_| payload == POLICIES);
            for (path, content) in text.unwrap_or_else(packed) {
                files.insert(format!("charts/payload/module/{payload}/{path}"), content);
            }
        }
        Ok(files)
    }

    /// Writes the chart into a folder that is new or empty.
    pub fn write_chart(&self, folder: &Path) -> io::Result<()> {
        self.chart()?
            .iter()
            .try_for_each(|(path, content)| output::write(&folder.join(path), content))
    }

    pub(crate) fn version(&self) -> &str {
        self.app_version.as_deref().filter(|it| !it.is_empty()).unwrap_or(DEFAULT_VERSION)
    }

    /// Helm takes nothing but a semantic version.
    pub(crate) fn chart_version(&self) -> String {
        let version = self.version().trim_start_matches('v');
        let completed = ["", ".0", ".0.0"].map(|rest| format!("{version}{rest}"));
        let valid = completed.into_iter().find(|it| semver::Version::parse(it).is_ok());
        valid.unwrap_or(DEFAULT_VERSION.into())
    }
}

pub(crate) fn yaml(value: &Value) -> io::Result<Vec<u8>> {
    serde_saphyr::to_string(value).map(Into::into).map_err(io::Error::other)
}

fn collect(folder: &Dir, files: &mut Files) {
    for file in folder.files() {
        let path = file.path().to_string_lossy();
        if !LEFT_OUT.contains(&&*path) {
            files.insert(path.into(), file.contents().into());
        }
    }
    folder.dirs().for_each(|folder| collect(folder, files));
}
