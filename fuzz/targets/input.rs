//! Decodes the fuzzer's bytes into test values, including edge cases that random bytes would miss.

/// The fuzzer's bytes that have not been read yet. Reading past the end yields zeros, so an input
/// of any length is usable.
pub struct Input<'a>(pub &'a [u8]);

impl Input<'_> {
    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let (taken, rest) = self.0.split_at(N.min(self.0.len()));
        let mut bytes = [0; N];
        bytes[..taken.len()].copy_from_slice(taken);
        self.0 = rest;
        bytes
    }

    pub fn below(&mut self, limit: usize) -> usize {
        usize::from(u16::from_le_bytes(self.bytes())) % limit
    }

    /// Returns a 32-byte integer near 0, p = 2^255 - 19, 2^255 or 2^256. These values lie at the
    /// boundaries between canonical and non-canonical encodings of a field element.
    pub fn edge(&mut self) -> [u8; 32] {
        let (fill, top) = [(0, 0), (0, 0x80), (0xff, 0x7f), (0xff, 0xff)][self.below(4)];
        let mut bytes = [fill; 32];
        (bytes[0], bytes[31]) = (self.bytes::<1>()[0], top);
        bytes
    }

    /// Returns a copy of `honest` that the input may have corrupted. The copy is unchanged,
    /// resized, partly overwritten by the unread input, or replaced by the unread input.
    pub fn corrupt(&mut self, honest: &[u8]) -> Vec<u8> {
        let mut bytes = honest.to_vec();
        match self.below(4) {
            0 => {}
            1 => bytes.resize(self.below(2 * honest.len()), 0),
            2 => {
                let start = self.below(honest.len());
                bytes[start..].iter_mut().zip(self.0).for_each(|(old, new)| *old = *new);
            }
            _ => bytes = self.0.to_vec(),
        }
        bytes
    }
}
