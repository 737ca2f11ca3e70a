//! Metrics and logs of certificates. Neither ever holds a key or a token.

use std::sync::LazyLock;
use std::time::Duration;

use postern_pki::{Slot, Stored, expiry_of};
use postern_runtime::Throttle;
use postern_runtime::metrics::registered;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use crate::install::Fault;

static EXPIRY: LazyLock<Family<[(&str, String); 1], Gauge>> = LazyLock::new(|| {
    let help = "When the certificate in each Secret expires, in Unix time";
    registered("certificate_expiry_timestamp_seconds", help, Family::default())
});
static ERRORS: LazyLock<Counter> = LazyLock::new(|| {
    registered("certificate_errors", "Failed attempts to keep the Secrets", Counter::default())
});
static COMPLAINTS: Throttle = Throttle::new(Duration::from_secs(10));

pub(super) fn seen(slot: &Slot, stored: &Stored) {
    LazyLock::force(&ERRORS);
    let name = match slot {
        Slot::Authority => "ca",
        Slot::Leaf(name) => name,
        Slot::Token => return,
    };
    if let Some(expiry) = expiry(stored) {
        EXPIRY.get_or_create(&[("certificate", name.to_owned())]).set(expiry.as_second());
    }
}

pub(super) fn written(secret: &str, stored: &Stored) {
    let (phase, expires) = (stored.notes.get("phase"), expiry(stored).map(|it| it.to_string()));
    tracing::info!(secret, phase, expires, "wrote a Secret");
}

pub(super) fn failed(fault: &Fault) {
    if let Fault::Other(cause) = fault {
        ERRORS.inc();
        if COMPLAINTS.allows() {
            tracing::warn!(cause, "cannot keep the certificates");
        }
    }
}

fn expiry(stored: &Stored) -> Option<jiff::Timestamp> {
    expiry_of(stored.data.get("tls.crt")?)
}
