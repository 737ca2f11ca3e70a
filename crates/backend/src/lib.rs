//! A policy backend as its callers see it, in process or over gRPC.
