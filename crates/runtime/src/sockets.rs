//! How every TCP connection is set up.

use std::io;

use tokio::io::BufReader;
use tokio::net::TcpStream;

/// rustls asks for 4 KiB at a time, which would be twenty system calls for a large Pod.
const READ_BYTES: usize = 32 << 10;

/// Sends at once, and reads ahead.
pub(crate) fn tuned(stream: TcpStream) -> io::Result<BufReader<TcpStream>> {
    stream.set_nodelay(true)?;
    Ok(BufReader::with_capacity(READ_BYTES, stream))
}
