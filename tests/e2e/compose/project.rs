//! Plays Docker Compose. Each service has an address on loopback, which stands for its `0.0.0.0`.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Command;

use postern_tests::*;
use serde_json::Value;
use tempfile::TempDir;

use super::list;

pub struct Project {
    configuration: Value,
    range: Range,
    folder: TempDir,
}

impl Project {
    /// Has Compose check the file, and resolve its anchors.
    pub fn read() -> Self {
        let mut compose = Command::new("docker-compose");
        compose.args(["config", "--format", "json"]).current_dir(workspace_root());
        let configuration = serde_json::from_str(&run(&mut compose, "").exits(0).stdout).unwrap();
        let project =
            Self { configuration, range: Range::reserve(), folder: TempDir::new().unwrap() };
        let hosts =
            project.services().map(|(name, _)| format!("{} {name}\n", project.address(name)));
        std::fs::write(project.at("hosts"), hosts.collect::<String>() + "127.0.0.1 localhost\n")
            .unwrap();
        project
    }

    pub fn services(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.configuration["services"].as_object().unwrap().iter().map(|(name, it)| (&**name, it))
    }

    pub fn address(&self, service: &str) -> Ipv4Addr {
        self.range.pod(self.services().position(|(name, _)| name == service).unwrap())
    }

    pub fn start(&self, name: &str) -> Process {
        let service = &self.configuration["services"][name];
        let mut command = self.sandbox(name);
        for volume in list(&service["volumes"]) {
            let source = self.at(volume["source"].as_str().unwrap());
            std::fs::create_dir_all(&source).unwrap();
            command.arg(if volume["read_only"] == true { "--ro-bind" } else { "--bind" });
            command.arg(source).arg(volume["target"].as_str().unwrap());
        }
        if service["read_only"] == true {
            command.args(["--remount-ro", "/"]);
        }
        for (variable, value) in service["environment"].as_object().into_iter().flatten() {
            command.args(["--setenv", variable, value.as_str().unwrap()]);
        }
        command.arg("--");
        // The entry point of Postern's image.
        if service["build"]["dockerfile"] == "Dockerfile" {
            command.arg(binary());
        }
        let words = list(&service["entrypoint"]).iter().chain(list(&service["command"]));
        let own = self.address(name).to_string();
        Process::spawn(
            command.args(words.map(|word| word.as_str().unwrap().replace("0.0.0.0", &own))),
        )
    }

    /// Runs kubectl on a manifest, with the kubeconfig that the user copies out.
    pub fn kubectl(&self, arguments: &[&str], manifest: &str) -> Output {
        let mut kubectl = Command::new("kubectl");
        kubectl
            .env("KUBECONFIG", self.at("state/admin.kubeconfig"))
            .env("KUBECACHEDIR", self.at("cache"));
        // No port is published here, so it goes to the service's own address.
        let server = format!("--server=https://{}:6443", self.address("apiserver"));
        kubectl.args([&server, "--tls-server-name=127.0.0.1"]).args(arguments);
        run(kubectl.args(["--filename", "-"]), manifest)
    }

    fn sandbox(&self, name: &str) -> Command {
        let (mut command, own) = (Command::new("bwrap"), self.at(&format!("of-{name}")));
        command.args(["--die-with-parent", "--unshare-user", "--unshare-pid", "--chdir", "/"]);
        std::fs::create_dir_all(&own).unwrap();
        share_host(&mut command, &own);
        command.arg("--ro-bind").arg(self.at("hosts")).args(["/etc/hosts", "--tmpfs", "/tmp"]);
        // The checkout and the tools may lie in a folder that is not shared.
        let path = std::env::var("PATH").unwrap();
        for folder in [workspace_root(), binary().parent().unwrap()] {
            command.arg("--ro-bind").args([folder, folder]);
        }
        let tools = std::env::split_paths(&path).filter(|it| it.join("kube-apiserver").exists());
        for prefix in tools.filter_map(|it| Some(it.parent()?.to_owned())) {
            if prefix.parent().is_some() {
                command.arg("--ro-bind").args([&prefix, &prefix]);
            }
        }
        let python = workspace_root().join("sdk/python/.venv/bin");
        command.args(["--clearenv", "--setenv", "PATH", &format!("{}:{path}", python.display())]);
        command
    }

    /// A bind mount's source is absolute, and stays as it is.
    fn at(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}
