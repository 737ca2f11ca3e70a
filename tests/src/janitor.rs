//! Cleans up after the test process when destructors do not run: it was killed, or held a static.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// A shell that waits for this process's end to close its input, and then runs a command.
/// Dropping it calls the command off.
pub(crate) struct Janitor(Child);

impl Janitor {
    pub fn kills(process_id: u32) -> Self {
        Self::new(r#"kill -KILL "$1""#, process_id.to_string().as_ref())
    }

    fn new(command: &str, argument: &OsStr) -> Self {
        let shell = Command::new("sh")
            .args(["-c", &format!("read -r _; {command}"), "janitor"])
            .arg(argument)
            // A group of its own, so that it outlives Ctrl-C.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Self(shell.expect("sh starts"))
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A temporary folder that is removed even if it is never dropped.
pub(crate) struct Folder {
    folder: TempDir,
    _janitor: Janitor,
}

impl Folder {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("postern-test-").expect("a temporary folder");
        // The pause lets other janitors kill what still writes there.
        let janitor = Janitor::new(r#"sleep 1; rm -rf -- "$1""#, folder.path().as_os_str());
        Self { folder, _janitor: janitor }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file, and gives its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path().join(name);
        std::fs::write(&path, content).expect("a temporary file");
        path.to_str().expect("the temporary folder's name is UTF-8").into()
    }
}
