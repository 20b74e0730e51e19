//! The assembly that all x86-64 backends share.

pub(super) mod routines;
