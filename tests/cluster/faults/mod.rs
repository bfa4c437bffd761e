//! Failures that users of similar systems reported.
