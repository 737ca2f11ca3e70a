//! Tells a leader that was killed from one that is silent, so that its restart need not wait.
//!
//! Each candidate holds a name in Linux's abstract socket namespace, which the kernel frees when
//! the process ends. The containers of a Pod share that namespace across restarts. Nothing is sent.

use std::{fs, io, os::unix::net::UnixDatagram};

use sha1::{Digest, Sha1};

/// Proof that a candidate lives, until it is dropped.
pub struct Presence {
    identity: String,
    _name: Option<UnixDatagram>,
}

impl Presence {
    /// Where no name can be held, the others wait for the Lease to expire.
    pub fn announce(process: &str) -> Self {
        let held = place().and_then(|place| {
            let identity = format!("{process}{place}");
            Ok(Self { _name: Some(hold(&identity)?), identity })
        });
        held.unwrap_or_else(|_| Self { identity: process.to_owned(), _name: None })
    }

    /// What to call this candidate in the Lease.
    pub fn identity(&self) -> &str {
        &self.identity
    }
}

/// Whether a candidate ran where this process does, and has let go of its name.
pub fn has_ended(identity: &str) -> bool {
    place().is_ok_and(|place| identity.ends_with(&place)) && hold(identity).is_ok()
}

/// The end of every identity in this network namespace of this boot of this host.
fn place() -> io::Result<String> {
    let digest = Sha1::new()
        .chain_update(fs::read("/proc/sys/kernel/random/boot_id")?)
        .chain_update(fs::read("/proc/sys/kernel/hostname")?)
        .chain_update(fs::read_link("/proc/self/ns/net")?.as_os_str().as_encoded_bytes());
    Ok(format!("_{:.16}", hex::encode(digest.finalize())))
}

#[cfg(target_os = "linux")]
fn hold(identity: &str) -> io::Result<UnixDatagram> {
    use std::os::{linux::net::SocketAddrExt, unix::net::SocketAddr};

    let name = format!("postern-stackset/{}", hex::encode(Sha1::digest(identity)));
    let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(name)?)?;
    // Nothing reads from it, so let nothing queue up. The name is held either way.
    let _ = socket.shutdown(std::net::Shutdown::Read);
    Ok(socket)
}

#[cfg(not(target_os = "linux"))]
fn hold(_: &str) -> io::Result<UnixDatagram> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use postern_cluster::process_identity;

    use super::*;

    #[test]
    fn only_a_candidate_from_here_that_let_go_has_ended() {
        let process = process_identity();
        let presence = Presence::announce(&process);
        let identity = presence.identity().to_owned();
        assert!(!has_ended(&identity));
        drop(presence);
        assert!(has_ended(&identity));
        assert!(!has_ended(&process), "it never held a name");
        assert!(!has_ended(&format!("{process}_0123456789abcdef")), "it ran elsewhere");
    }
}
