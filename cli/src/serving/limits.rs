//! The limits on one review.

use bytesize::ByteSize;
use postern_backend::grpc::ReviewLimits;

use crate::loading::{LimitFlags, bytes};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct ReviewFlags {
    /// The size of an AdmissionReview; gRPC messages may be twice that
    #[arg(long, env = "POSTERN_MAX_REVIEW_SIZE", value_name = "SIZE", default_value = "32MiB")]
    max_review_size: ByteSize,
}

impl ReviewFlags {
    pub fn limits(&self, files: &LimitFlags) -> ReviewLimits {
        ReviewLimits { bytes: bytes(self.max_review_size), nesting: files.limits().nesting }
    }
}
