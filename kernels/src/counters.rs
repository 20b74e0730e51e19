//! How often each operation has run in this process, so that a test can show that a handshake
//! used these kernels. Not part of the stable interface.

use core::sync::atomic::AtomicUsize;

pub static KEY_GENERATIONS: AtomicUsize = AtomicUsize::new(0);
pub static AGREEMENTS: AtomicUsize = AtomicUsize::new(0);
pub static SIGNATURES: AtomicUsize = AtomicUsize::new(0);
pub static VERIFICATIONS: AtomicUsize = AtomicUsize::new(0);
