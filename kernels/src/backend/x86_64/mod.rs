//! The assembly backends for x86-64.
//!
//! Each routine is a naked function, so its bytes are exactly the assembly written here, under
//! any compiler and any flags. Every routine uses the System V calling convention, even on Windows,
//! so its arguments arrive in rdi, rsi, rdx, rcx and r8.
//!
//! `cargo xtask assembly BACKEND ROUTINE` prints a routine with every macro expanded.

#![allow(unsafe_code)]

#[macro_use]
mod assemble;
#[macro_use]
mod calls;

#[macro_use]
mod vector;

mod adx;
mod adx_avx2;
mod adx_avx512;
mod avx2;
mod baseline;
mod detect;
pub(crate) mod guard;
mod ifma;
mod lattice;
mod shared;

pub(super) use detect::identify;
pub(crate) use lattice::shapes_of_routine;

backends! { $
    "x86-64-ifma": Ifma(ifma::Ifma) = 4,
    "x86-64-adx-avx512": AdxAvx512(adx_avx512::AdxAvx512) = 6,
    "x86-64-adx": Adx(adx::Adx) = 1,
    "x86-64-adx-avx2": AdxAvx2(adx_avx2::AdxAvx2) = 5,
    "x86-64-avx2": Avx2(avx2::Avx2) = 3,
    "x86-64": Baseline(baseline::Baseline) = 2,
}
