//! What a binding found, to the wire and back.

use postern_core::{Denial, Failure, Grounds, Outcome, Verdict};
use postern_proto::v1;
use postern_proto::v1::outcome::Verdict as Wire;

pub(crate) fn encode_outcome(outcome: Outcome) -> v1::Outcome {
    let failure = |cause, code: Option<u16>, in_any_mode| {
        Wire::Failure(v1::Failure {
            cause,
            code: code.unwrap_or(0).into(),
            in_any_mode,
            permanent: false,
        })
    };
    let verdict = match outcome.verdict {
        Verdict::Allowed => Wire::Allow(v1::Allow {}),
        Verdict::Denied(Denial { messages, code, reason }) => Wire::Deny(v1::Deny {
            messages,
            code: code.unwrap_or(0).into(),
            reason: reason.unwrap_or_default(),
        }),
        Verdict::Patched(patch) => match serde_json::to_vec(&patch) {
            Ok(json) => Wire::Patch(v1::Patch { json_patch: json.into() }),
            Err(error) => failure(format!("its patch cannot be written: {error}"), None, false),
        },
        Verdict::Skipped(reason) => Wire::Skip(v1::Skip { reason }),
        Verdict::Exempt(exception) => Wire::Exempt(v1::Exempt { exception }),
        Verdict::Failed(Failure { cause, code, in_any_mode }) => failure(cause, code, in_any_mode),
    };
    let grounds = match outcome.grounds {
        Grounds::Unknown => v1::Grounds::Unspecified,
        Grounds::Object => v1::Grounds::Object,
        Grounds::Request => v1::Grounds::Request,
        Grounds::Unchanged => v1::Grounds::Unchanged,
    };
    v1::Outcome {
        verdict: Some(verdict),
        grounds: grounds.into(),
        warnings: outcome.warnings,
        audit_annotations: outcome.audit_annotations.into_iter().collect(),
    }
}

/// Whatever cannot be understood is that binding's failure, never its consent.
pub fn decode_outcome(message: v1::Outcome) -> Outcome {
    let verdict = match message.verdict {
        Some(Wire::Allow(_)) => Verdict::Allowed,
        Some(Wire::Deny(v1::Deny { messages, code, reason })) => Verdict::Denied(Denial {
            messages,
            code: error_code(code),
            reason: Some(reason).filter(|reason| !reason.is_empty()),
        }),
        Some(Wire::Patch(patch)) => decode_patch(patch),
        Some(Wire::Skip(skip)) => Verdict::Skipped(skip.reason),
        Some(Wire::Exempt(exempt)) => Verdict::Exempt(exempt.exception),
        Some(Wire::Failure(v1::Failure { cause, code, in_any_mode, .. })) => {
            Verdict::Failed(Failure { cause, code: error_code(code), in_any_mode })
        }
        None => Verdict::failed("the backend gave no verdict"),
    };
    let grounds = match v1::Grounds::try_from(message.grounds) {
        Ok(v1::Grounds::Unspecified) => Grounds::Unknown,
        Ok(v1::Grounds::Object) => Grounds::Object,
        Ok(v1::Grounds::Request) | Err(_) => Grounds::Request,
        Ok(v1::Grounds::Unchanged) => Grounds::Unchanged,
    };
    Outcome {
        verdict,
        grounds,
        warnings: message.warnings,
        audit_annotations: message.audit_annotations.into_iter().collect(),
    }
}

fn decode_patch(patch: v1::Patch) -> Verdict {
    match serde_json::from_slice(&patch.json_patch) {
        Ok(patch) => Verdict::patched(patch),
        // serde_json stops at 128 levels, and an object may nest deeper than that.
        Err(_) => postern_json::Document::parse_with_depth(patch.json_patch, usize::MAX)
            .ok()
            .and_then(|document| serde_json::from_value(document.root().to_value()).ok())
            .map_or_else(|| Verdict::failed("its patch is not a JSON Patch"), Verdict::patched),
    }
}

fn error_code(code: u32) -> Option<u16> {
    u16::try_from(code).ok().filter(|code| (400..600).contains(code))
}
