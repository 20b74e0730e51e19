//! What all x86-64 backends have in common.

pub(super) mod routines;
