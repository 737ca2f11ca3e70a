//! Rust types and gRPC stubs compiled from proto/postern/v1.
