//! Hands out ports to programs that cannot listen on port 0.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::sync::Mutex;

/// A loopback TCP port that is free, and that stays free however many test processes run.
///
/// It lies below the range from which the kernel picks ports. The UDP port of the same number is
/// held until this process ends, as a lock that other test processes respect.
pub fn free_port() -> u16 {
    static LOCKS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());
    let reserve = |port| {
        let lock = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        LOCKS.lock().unwrap().push(lock);
        Some(port)
    };
    (0..1000).find_map(|_| reserve(fastrand::u16(20_000..30_000))).expect("a free loopback port")
}
