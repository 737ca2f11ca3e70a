//! The command line that runs one container under bubblewrap.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::api::{items, text};
use super::network::NAMES;
use super::volumes::Volumes;
use super::{Image, Machine};
use crate::share_host;

type Variables = BTreeMap<String, String>;

/// A Pod, as its containers need it.
pub(super) struct Sandbox<'a> {
    pub machine: &'a Machine,
    pub pod: &'a Value,
    pub address: Ipv4Addr,
    pub folder: PathBuf,
    pub volumes: Volumes,
}

impl Sandbox<'_> {
    /// Bubblewrap passes no signal on, so it writes the container's process id in the file `info`.
    pub fn command(&self, container: &Value, image: &Image, info: &Path) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec bwrap --info-fd 3 "$@" 3>"$0""#]).arg(info);
        command.args(["--die-with-parent", "--unshare-user", "--unshare-pid", "--as-pid-1"]);
        command.args(["--unshare-uts", "--hostname", text(&self.pod["metadata"]["name"])]);
        for (flag, field) in [("--uid", "runAsUser"), ("--gid", "runAsGroup")] {
            let id = [container, &self.pod["spec"]]
                .iter()
                .find_map(|it| it["securityContext"][field].as_u64());
            command.args([flag, &id.unwrap_or(0).to_string()]);
        }
        self.mount(&mut command, container, image);

        let variables = self.variables(container);
        command
            .arg("--clearenv")
            .args(variables.iter().flat_map(|(name, value)| ["--setenv", name, value]));
        command.args(["--chdir", image.working_folder.as_deref().unwrap_or("/"), "--"]);
        if !container["command"].is_array() {
            command.args(&image.entry_point);
        }
        let words = items(&container["command"]).chain(items(&container["args"]));
        command.args(words.map(|word| self.expand(text(word), &variables)));
        command
    }

    fn mount(&self, command: &mut Command, container: &Value, image: &Image) {
        share_host(command, &self.folder);
        command.arg("--ro-bind").arg(self.machine.folder.path().join(NAMES)).arg("/etc/names");
        command.args(["--symlink", "names/hosts", "/etc/hosts"]);
        for (source, place) in &image.files {
            command.arg("--ro-bind").arg(source).arg(place);
        }
        for mount in items(&container["volumeMounts"]) {
            assert!(mount["subPath"].is_null(), "no kubelet here mounts a subPath");
            command.arg(if mount["readOnly"] == true { "--ro-bind" } else { "--bind" });
            command.arg(self.volumes.path(text(&mount["name"]))).arg(text(&mount["mountPath"]));
        }
        if container["securityContext"]["readOnlyRootFilesystem"] == true {
            command.args(["--remount-ro", "/"]);
        }
    }

    fn variables(&self, container: &Value) -> Variables {
        let (metadata, address) = (&self.pod["metadata"], self.address.to_string());
        let server = self.machine.api.url.trim_start_matches("https://").split_once(':').unwrap();
        let path = std::env::var("PATH").unwrap();
        let given = [
            ("PATH", path.as_str()),
            ("HOSTNAME", text(&metadata["name"])),
            ("KUBERNETES_SERVICE_HOST", server.0),
            ("KUBERNETES_SERVICE_PORT", server.1),
        ];
        let mut variables: Variables =
            given.map(|(name, value)| (name.into(), value.into())).into();
        for entry in items(&container["env"]) {
            let value = match text(&entry["valueFrom"]["fieldRef"]["fieldPath"]) {
                "status.podIP" => address.clone(),
                "metadata.name" => text(&metadata["name"]).into(),
                _ if entry["valueFrom"].is_null() => self.expand(text(&entry["value"]), &variables),
                _ => panic!("no kubelet here sets {entry}"),
            };
            variables.insert(text(&entry["name"]).into(), value);
        }
        variables
    }

    /// Expands `$(NAME)` and `$$`, and keeps listeners to the Pod's own address.
    fn expand(&self, text: &str, variables: &Variables) -> String {
        let expand = |part: &str| {
            let with = |text: String, (name, value): (&String, &String)| {
                text.replace(&format!("$({name})"), value)
            };
            variables.iter().fold(part.to_owned(), with)
        };
        let parts: Vec<_> = text.split("$$").map(expand).collect();
        parts.join("$").replace("0.0.0.0", &self.address.to_string())
    }
}
