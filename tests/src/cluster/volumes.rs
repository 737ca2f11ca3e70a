//! A Pod's volumes, laid out as a kubelet does it.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::api::{Api, items, text};

type Content = BTreeMap<String, Vec<u8>>;

pub(super) struct Volumes {
    folder: PathBuf,
    /// What each mounted volume was last made from.
    versions: HashMap<String, Value>,
}

impl Volumes {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, versions: HashMap::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Brings each up to date, and says whether all are mounted. One whose source goes stays as it is.
    pub fn refresh(&mut self, api: &Api, pod: &Value) -> bool {
        let volumes = items(&pod["spec"]["volumes"]);
        for volume in volumes.clone() {
            let name = text(&volume["name"]);
            if let Some((version, content)) = fetch(api, pod, volume, self.versions.get(name)) {
                fs::create_dir_all(self.path(name)).unwrap();
                if let Some(content) = content {
                    swap(&self.path(name), &content);
                }
                self.versions.insert(name.into(), version);
            }
        }
        volumes.count() == self.versions.len()
    }
}

/// A volume's version and files, if they are to be had and are news.
fn fetch(
    api: &Api,
    pod: &Value,
    volume: &Value,
    known: Option<&Value>,
) -> Option<(Value, Option<Content>)> {
    let namespace = text(&pod["metadata"]["namespace"]);
    let within = format!("/api/v1/namespaces/{namespace}");
    if let Some(name) = volume["secret"]["secretName"].as_str() {
        let path = format!("{within}/secrets/{name}");
        api.version_of(&path).filter(|version| Some(version) != known)?;
        let secret = api.get(&path)?;
        let data = secret["data"].as_object().into_iter().flatten();
        let content =
            data.map(|(key, value)| (key.clone(), BASE64_STANDARD.decode(text(value)).unwrap()));
        return Some((secret["metadata"]["resourceVersion"].clone(), Some(content.collect())));
    }
    if known.is_some() {
        return None;
    }
    if volume["emptyDir"].is_object() {
        return Some((Value::Null, None));
    }
    assert!(
        text(&volume["name"]).starts_with("kube-api-access-"),
        "no kubelet here mounts {volume}"
    );
    let bound =
        json!({"kind": "Pod", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
    let path =
        format!("{within}/serviceaccounts/{}/token", text(&pod["spec"]["serviceAccountName"]));
    let answer = api.send("POST", &path, &json!({"spec": {"boundObjectRef": bound}}))?;
    let files = [
        ("token", text(&answer["status"]["token"])),
        ("ca.crt", &api.authority),
        ("namespace", namespace),
    ];
    Some((Value::Null, Some(files.map(|(name, content)| (name.into(), content.into())).into())))
}

/// Each file is a link through `..data`, which moves to a new folder in one step.
fn swap(volume: &Path, content: &Content) {
    let (fresh, former) =
        (format!("..{}", fastrand::u64(..)), fs::read_link(volume.join("..data")));
    fs::create_dir(volume.join(&fresh)).unwrap();
    content
        .iter()
        .for_each(|(name, bytes)| fs::write(volume.join(&fresh).join(name), bytes).unwrap());
    symlink(&fresh, volume.join("..data_tmp")).unwrap();
    fs::rename(volume.join("..data_tmp"), volume.join("..data")).unwrap();
    for name in content.keys().filter(|name| !volume.join(name).is_symlink()) {
        symlink(Path::new("..data").join(name), volume.join(name)).unwrap();
    }
    let entries = fs::read_dir(volume).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| !path.exists()).for_each(|dangling| fs::remove_file(dangling).unwrap());
    if let Ok(former) = former {
        fs::remove_dir_all(volume.join(former)).unwrap();
    }
}
