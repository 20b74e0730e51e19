//! The `x86-64` backend runs on any x86-64 CPU. It multiplies with MUL and one carry chain, and
//! uses SSE2 for table lookups.

use crate::backend::Detect;

/// A token that proves that SSE2 may be used. Every x86-64 CPU has SSE2, but a target such as an
/// operating system's kernel may forbid it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Baseline(());

impl Detect for Baseline {
    #[inline]
    fn detect() -> Option<Self> {
        cfg!(target_feature = "sse2").then_some(Self(()))
    }
}

arithmetic!(Baseline, routines;);

mod routines {
    backend_routines!();
}
