//! gRPC between Postern's processes: mutual TLS, or plain on loopback.

mod batching;
mod channel;
mod endpoints;
mod security;
mod server;
mod target;
mod timeout;

pub use channel::{Channel, is_unavailable};
pub use endpoints::Endpoints;
pub use security::{Dialer, GrpcFlags};
pub use server::Server;
pub use target::Target;
pub use timeout::{read_timeout, write_timeout};
