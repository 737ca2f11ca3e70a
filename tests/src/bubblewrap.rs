//! What stands in for a container's image: the host's own programs.

use std::path::Path;
use std::process::Command;

/// The top folders that a container does not share with the host.
const OWN: [&str; 7] = ["dev", "etc", "proc", "run", "sys", "tmp", "var"];
const SHARED_SETTINGS: [&str; 3] = ["/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl"];
/// Names come from /etc/hosts alone, so no query leaves the machine.
const RESOLVER: [(&str, &str); 2] =
    [("nsswitch.conf", "hosts: files\n"), ("host.conf", "multi on\n")];

/// Adds the arguments of `bwrap` that show the host's programs, read-only, under an empty root.
/// `folder` gets a few files. The caller mounts `/etc/hosts`.
pub fn share_host(command: &mut Command, folder: &Path) {
    for path in std::fs::read_dir("/").unwrap().map(|entry| entry.unwrap().path()) {
        if let Ok(target) = path.read_link() {
            command.arg("--symlink").args([target, path]);
        } else if path.is_dir() && !OWN.iter().any(|own| path.ends_with(own)) {
            command.arg("--ro-bind").args([&path, &path]);
        }
    }
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    command.args(SHARED_SETTINGS.into_iter().flat_map(|path| ["--ro-bind-try", path, path]));
    for (name, content) in RESOLVER {
        std::fs::write(folder.join(name), content).unwrap();
        command.arg("--ro-bind").arg(folder.join(name)).arg(format!("/etc/{name}"));
    }
}
