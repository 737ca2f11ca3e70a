//! Runtimes for work that must neither delay requests nor wait for them.

use tokio::runtime::{Builder, Handle};

use crate::Error;

/// Starts a runtime on a thread of its own, which lasts as long as the process.
pub(crate) fn runtime(name: &str) -> Result<Handle, Error> {
    let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::System)?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .name(name.to_owned())
        .spawn(move || runtime.block_on(std::future::pending::<()>()))
        .map_err(Error::System)?;
    Ok(handle)
}
