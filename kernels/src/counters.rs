//! Counters of how often each operation has run in this process, with which a test can show that a
//! handshake used these kernels. This module is not part of the stable API.

use core::sync::atomic::AtomicUsize;

pub static KEY_GENERATIONS: AtomicUsize = AtomicUsize::new(0);
pub static AGREEMENTS: AtomicUsize = AtomicUsize::new(0);
pub static SIGNATURES: AtomicUsize = AtomicUsize::new(0);
pub static VERIFICATIONS: AtomicUsize = AtomicUsize::new(0);
