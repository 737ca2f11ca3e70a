//! The HTTPS front that turns AdmissionReviews into calls to backends.
