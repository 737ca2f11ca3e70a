//! Admission policies, from their documents to the pipeline's decision.
