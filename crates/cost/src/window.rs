//! How a flight fits into TCP's slow start.

/// What a packet of 1,500 bytes holds, after IPv4 and TCP with time stamps.
pub(crate) const SEGMENT_BYTES: u64 = 1448;

pub(crate) fn segments(bytes: u64) -> u64 {
    bytes.div_ceil(SEGMENT_BYTES)
}

/// The round trips that a flight waits. Each one doubles the window.
pub(crate) fn waits(bytes: u64, initcwnd: u32) -> usize {
    let windows = segments(bytes).div_ceil(initcwnd.into()).max(1);
    windows.ilog2() as usize
}

#[cfg(test)]
mod tests {
    #[test]
    fn windows_of_10_20_and_40_segments_take_a_round_trip_each() {
        let sizes = [0, 14_480, 14_481, 43_440, 43_441, 101_360, 101_361];
        assert_eq!(sizes.map(|bytes| super::waits(bytes, 10)), [0, 0, 1, 1, 2, 2, 3]);
    }
}
