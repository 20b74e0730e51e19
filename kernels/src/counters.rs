//! Counts this process's X25519 key generations and agreements, and its Ed25519 signatures and
//! verifications. A test can use the counts to show that a handshake used this crate. This module
//! is not part of the stable API.

use core::sync::atomic::AtomicUsize;

pub static KEY_GENERATIONS: AtomicUsize = AtomicUsize::new(0);
pub static AGREEMENTS: AtomicUsize = AtomicUsize::new(0);
pub static SIGNATURES: AtomicUsize = AtomicUsize::new(0);
pub static VERIFICATIONS: AtomicUsize = AtomicUsize::new(0);
