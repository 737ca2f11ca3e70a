//! Rust types and gRPC stubs compiled from `proto/postern/v1`.

/// The package `postern.v1`.
#[allow(missing_docs, clippy::too_many_lines, clippy::doc_overindented_list_items)]
pub mod v1 {
    tonic::include_proto!("postern.v1");
}

/// The encoded `FileDescriptorSet`, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
