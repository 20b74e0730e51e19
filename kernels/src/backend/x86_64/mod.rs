//! The backends for x86-64.

mod adx;

backends! { $
    "x86-64-adx": Adx(adx::Adx) = 1,
}
