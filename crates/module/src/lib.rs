//! A module's files: finding them, and its Module and Exception documents.
