//! MUL with one carry chain, and SSE2 to scan tables.

use crate::backend::Detect;

/// Proof that SSE2 may be used, which only an operating system's kernel forbids.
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
    own_routines!();
}
