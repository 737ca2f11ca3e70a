//! The custom resources that the watcher needs.

use std::path::Path;

use crate::{ControlPlane, Postern, eventually};

impl ControlPlane {
    /// Does `postern crds | kubectl apply -f -` with this binary, and waits until they are served.
    #[track_caller]
    pub fn install_definitions(&self, binary: &Path) {
        let definitions = Postern::at(binary).arg("crds").run().exits(0).stdout;
        // Unlike the other kind of apply, it does not race a test that does the same.
        self.kubectl(&["apply", "--server-side", "-f", "-"], definitions).exits(0);
        let entries = "/apis/postern.dev/v1/storeentries?limit=1";
        eventually("the definitions are served", || self.get(entries).is_ok());
    }
}
