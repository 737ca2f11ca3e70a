//! What Kubernetes knows of each kind: names, scope, merge keys and atomic fields.
