//! Turns a fuzzer's bytes into values that chance alone would never reach.

/// Reads as zeros past its end, so that every input means something.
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

    /// A field element near 0, p, 2^255 or 2^256, where encodings stop being canonical.
    pub fn edge(&mut self) -> [u8; 32] {
        let (fill, top) = [(0, 0), (0, 0x80), (0xff, 0x7f), (0xff, 0xff)][self.below(4)];
        let mut bytes = [fill; 32];
        (bytes[0], bytes[31]) = (self.bytes::<1>()[0], top);
        bytes
    }

    /// Leaves `honest` alone, resizes it, or writes the rest of the input over a part or all of it.
    pub fn spoil(&mut self, honest: &[u8]) -> Vec<u8> {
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
