//! The backends for x86-64.
//!
//! Each routine is a naked function, so its bytes are exactly the assembly written here, under
//! any compiler and any flags. All use the System V convention, on Windows too.

#![allow(unsafe_code)]

#[macro_use]
mod assemble;
#[macro_use]
mod calls;

#[macro_use]
mod vector;

mod adx;
mod avx2;
mod baseline;
mod ifma;
mod shared;

backends! { $
    "x86-64-adx": Adx(adx::Adx) = 1,
    // These come after it until they have been timed as faster; see docs/performance.md.
    "x86-64-ifma": Ifma(ifma::Ifma) = 4,
    "x86-64-avx2": Avx2(avx2::Avx2) = 3,
    "x86-64": Baseline(baseline::Baseline) = 2,
}
