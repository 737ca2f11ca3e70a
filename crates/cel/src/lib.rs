//! Kubernetes' CEL, compiled once and run over JSON in place.
