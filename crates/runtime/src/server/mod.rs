//! Accepts connections, and serves HTTP on them until the service has drained.

mod connection;
mod listener;

pub use connection::Peer;
pub use listener::Listener;
