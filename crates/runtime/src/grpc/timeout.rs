//! The `grpc-timeout` header.

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};

static GRPC_TIMEOUT: HeaderName = HeaderName::from_static("grpc-timeout");

/// The protocol allows eight digits.
const LARGEST: u128 = 99_999_999;

/// The time that the caller will wait, if it said so.
pub fn read_timeout(headers: &HeaderMap) -> Option<Duration> {
    let (unit, digits) = headers.get(&GRPC_TIMEOUT)?.as_bytes().split_last()?;
    let count = u64::from(str::from_utf8(digits).ok()?.parse::<u32>().ok()?);
    Some(match unit {
        b'H' => Duration::from_secs(count * 3600),
        b'M' => Duration::from_secs(count * 60),
        b'S' => Duration::from_secs(count),
        b'm' => Duration::from_millis(count),
        b'u' => Duration::from_micros(count),
        b'n' => Duration::from_nanos(count),
        _ => return None,
    })
}

/// Tells the server how long the caller will wait.
pub fn write_timeout(headers: &mut HeaderMap, timeout: Duration) {
    // Whole milliseconds repeat from call to call, so HTTP/2 sends them as one byte.
    let text = format!("{}m", timeout.as_millis().clamp(1, LARGEST));
    if let Ok(value) = HeaderValue::try_from(text) {
        headers.insert(&GRPC_TIMEOUT, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_unit_and_no_garbage() {
        let read = |text| {
            let header = (GRPC_TIMEOUT.clone(), HeaderValue::from_static(text));
            read_timeout(&HeaderMap::from_iter([header]))
        };
        assert_eq!(read("1H"), read("60M"));
        for text in ["2S", "2000m", "2000000u", "2000000000n"] {
            assert_eq!(read(text), Some(Duration::from_secs(2)));
        }
        for text in ["", "S", "5", "-1S", "99999999999999999999H"] {
            assert_eq!(read(text), None);
        }
    }
}
