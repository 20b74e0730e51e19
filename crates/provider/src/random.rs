//! Draws the random bytes for a key exchange from the generator of aws-lc-rs.

use rustls::Error;
use zeroize::Zeroizing;

/// Returns `N` random bytes. A key exchange should draw all of its bytes in one call, because the
/// fixed cost of a call is far larger than the cost of each byte.
pub(crate) fn bytes<const N: usize>() -> Result<Zeroizing<[u8; N]>, Error> {
    let mut bytes = Zeroizing::new([0; N]);
    aws_lc_rs::rand::fill(&mut *bytes).map_err(|_| Error::FailedToGetRandomBytes)?;
    Ok(bytes)
}

/// Splits random bytes into two parts that do not overlap, one for each half of a hybrid exchange.
pub(crate) fn split<const N: usize, const FIRST: usize, const SECOND: usize>(
    bytes: &[u8; N],
) -> (&[u8; FIRST], &[u8; SECOND]) {
    const { assert!(FIRST + SECOND == N) };
    bytes.first_chunk().zip(bytes.last_chunk()).expect("each part is shorter than the whole")
}

#[cfg(test)]
mod tests {
    #[test]
    fn halves_of_a_draw_share_no_byte() {
        assert_eq!(super::split(&[1, 2, 3, 4, 5]), (&[1, 2, 3], &[4, 5]));
    }
}
