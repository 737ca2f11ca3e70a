//! Postern's model, without I/O: reviews, bindings, matching, exceptions and verdicts.

mod action;
mod binding;
mod decision;
mod draft;
mod exception;
mod glob;
mod handled;
mod handling;
mod matching;
mod mistakes;
mod needs;
mod operator;
mod outcome;
mod review;
mod schedule;
mod settings;
mod severity;

pub use action::{Action, DeletionPolicy, Generates, Phase, Queue, holds_data};
pub use binding::{Binding, Capability, Description, Mode};
pub use decision::{AUDIT_ERRORS, AUDIT_VIOLATIONS, Decision, Finding, clip};
pub use draft::{Changes, Draft, PatchError, Paths};
pub use exception::Exception;
pub use glob::{any_glob_matches, glob_matches};
pub use handled::{Enqueue, Handled};
pub use handling::{Handling, Mark};
pub use matching::{
    ANY, Catalog, Entry, Filter, InvalidDescription, Match, Matcher, Mismatch, Target,
};
pub use matching::{Part, SPARED, Slot, Step, StepKey, is_spared, twin_group};
pub use mistakes::{Obstacle, Term};
pub use needs::{AccessRule, ClusterKind, Needs};
pub use operator::{Child, Condition, Updates, next_status};
pub use outcome::{Denial, Failure, Grounds, Outcome, Verdict};
pub use review::{
    GroupVersion, Imitation, MalformedReview, Operation, Owner, Requester, Review, ReviewBuilder,
    SCAN_USER, SERVER_FIELDS, Subject, controller_of, controller_user, generated_name,
    is_confidential, top_owner,
};
pub use schedule::{Schedule, Timing, parse_cron};
pub use settings::{FailurePolicy, OnError, SYSTEM_NAMESPACE, Settings};
pub use severity::Severity;
