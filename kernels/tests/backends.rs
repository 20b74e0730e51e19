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
    let without_ifma: Vec<_> = names().into_iter().filter(|name| *name != "x86-64-ifma").collect();
    assert_eq!(without_ifma, ["x86-64-adx", "x86-64-avx2", "x86-64", "portable"]);
    #[cfg(target_arch = "x86_64")]
    assert_eq!(names().contains(&"x86-64-ifma"), is_x86_feature_detected!("avx512ifma"));
}
