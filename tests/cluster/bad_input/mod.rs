//! Bytes and files that are damaged, hostile or untidy.
