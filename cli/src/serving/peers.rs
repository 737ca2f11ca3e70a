//! How a watcher's replicas reach their leader.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use postern_runtime::grpc::GrpcFlags;
use postern_watcher::Peers;

#[derive(clap::Args)]
#[command(next_help_heading = "Replicas")]
pub struct PeerFlags {
    /// The IP address at which the other replicas reach this one [default: that of --listen, or
    /// else that of the host's name, which in a Pod is the Pod's]
    #[arg(long, env = "POSTERN_ADVERTISE_ADDRESS", value_name = "IP")]
    advertise_address: Option<IpAddr>,

    /// A name in every replica's certificate, which the others check
    #[arg(long, env = "POSTERN_PEER_NAME", value_name = "NAME", default_value = "watcher")]
    peer_name: String,
}

impl PeerFlags {
    pub fn peers(&self, listening: SocketAddr, grpc: &GrpcFlags) -> anyhow::Result<Peers> {
        let bound = Some(listening.ip()).filter(|ip| !ip.is_unspecified());
        let ip = self.advertise_address.or(bound).or_else(|| own_address(listening.ip()));
        if ip.is_none() {
            tracing::warn!("other replicas cannot find this one; give --advertise-address");
        }
        Ok(Peers {
            address: (ip.unwrap_or(Ipv4Addr::LOCALHOST.into()), listening.port()).into(),
            tls_name: grpc.has_certificate().then(|| self.peer_name.clone()),
            dialer: grpc.dialer()?,
        })
    }
}

/// An address of this host on which a listener on `wildcard` can be reached.
fn own_address(wildcard: IpAddr) -> Option<IpAddr> {
    let host = std::env::var("HOSTNAME").ok()?;
    let addresses = (host.as_str(), 0).to_socket_addrs().ok()?.map(|address| address.ip());
    addresses.filter(|ip| ip.is_ipv4() || wildcard.is_ipv6()).min_by_key(IpAddr::is_loopback)
}
