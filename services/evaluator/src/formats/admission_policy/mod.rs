//! Kubernetes' ValidatingAdmissionPolicy and MutatingAdmissionPolicy, with their bindings.

pub(super) mod cel;
