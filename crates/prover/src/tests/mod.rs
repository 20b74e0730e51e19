//! Tests that give each trusted part of the prover something false, which it must reject.

mod algebra;
mod arrays;
mod callers;
mod certificates;
mod encodings;
mod fixture;
mod hull;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod model;
mod outlined;
mod pointers;
mod routines;
