//! The other tests run on `Backend::available()`, so they are only as good as that list.

use keyshare_kernels::Backend;

fn names() -> Vec<&'static str> {
    Backend::available().map(Backend::name).collect()
}

#[test]
fn default_is_the_first_backend_and_portable_the_last() {
    assert_eq!(names().first(), Some(&Backend::detect().name()));
    assert_eq!(names().last(), Some(&"portable"));
}

#[test]
#[ignore = "needs a CPU with ADX, BMI2 and AVX2; `cargo xtask test` runs it on one"]
fn assembly_backend_is_available_and_preferred() {
    assert_eq!(names(), ["x86-64-adx", "x86-64-avx2", "x86-64", "portable"]);
}
