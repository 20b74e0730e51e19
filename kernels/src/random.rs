//! Drawing a seed from the caller's random number generator.

use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::guard::guarded;

/// Draws `N` bytes from `rng`, passes them to `operation`, and then wipes them. All of this runs
/// inside `guarded`, which afterwards overwrites `WIPED_BYTES` of stack to erase any copies of
/// those bytes.
pub(crate) fn with_seed<const WIPED_BYTES: usize, const N: usize, T>(
    rng: &mut (impl CryptoRng + ?Sized),
    operation: impl FnOnce(&[u8; N]) -> T,
) -> T {
    guarded::<WIPED_BYTES, _>(|| {
        let mut seed = Zeroizing::new([0; N]);
        rng.fill_bytes(&mut *seed);
        operation(&seed)
    })
}
