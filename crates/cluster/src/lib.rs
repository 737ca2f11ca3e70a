//! The Kubernetes client, leadership and Events.
