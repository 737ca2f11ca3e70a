//! Why a service could not start.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// A fault in a service's configuration or surroundings.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {address}: {cause}; choose another address")]
    Listen {
        /// What was asked for.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// A certificate, key or CA bundle cannot be used.
    #[error("{}: {problem}", path.display())]
    Pem {
        /// The file at fault.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// TLS could not be set up, through no fault of one file.
    #[error("cannot set up TLS: {0}")]
    Tls(String),
    /// A gRPC URL cannot be used.
    #[error("{url:?} {problem}")]
    Url {
        /// What was given.
        url: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// Plain gRPC would leave the machine.
    #[error(
        "{0} is not on loopback, so gRPC needs mutual TLS (an https:// URL, and --grpc-cert, \
         --grpc-key and --grpc-ca), or --grpc-insecure to go without"
    )]
    Insecure(String),
    /// The descriptors for gRPC reflection do not decode.
    #[error("cannot offer gRPC reflection: {0}")]
    Reflection(String),
    /// The system refused a thread or a signal handler.
    #[error("cannot start: {0}")]
    System(io::Error),
}

/// An error and its causes on one line. Transport errors say little without their causes.
pub fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
