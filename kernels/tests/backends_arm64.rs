//! Tests that an Arm64 core with slow integer multiplication prefers the Karatsuba backend, and
//! that a core with fast multiplication prefers the schoolbook backend.

#![cfg(all(target_arch = "aarch64", target_os = "linux", target_endian = "little"))]

use keyshare_kernels::Backend;

fn names() -> Vec<&'static str> {
    Backend::available().map(Backend::name).collect()
}

#[test]
#[ignore = "needs a core such as Neoverse N1; `cargo xtask test` emulates some"]
fn slow_multiplier_prefers_karatsuba() {
    assert_eq!(names(), ["arm64-karatsuba", "arm64-schoolbook", "portable"]);
}

#[test]
#[ignore = "needs a core such as Neoverse V1; `cargo xtask test` emulates some"]
fn fast_multiplier_prefers_schoolbook() {
    assert_eq!(names(), ["arm64-schoolbook", "arm64-karatsuba", "portable"]);
}
