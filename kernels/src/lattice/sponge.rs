//! Four Keccak sponges (FIPS 202) that one vectorized permutation advances together.
//!
//! Each sponge occupies one vector lane, which is one 64-bit element of a SIMD register. So "lane"
//! here selects a sponge. The 25 parts of a state, which FIPS 202 calls lanes, are called words.

/// The parameters of one of the four hash functions of FIPS 202 that ML-KEM uses.
#[derive(Clone, Copy)]
pub(crate) struct Hash {
    /// How many bytes the sponge absorbs or outputs for each permutation.
    pub(crate) rate: usize,
    /// The byte that follows the input. It holds the domain separation bits, which distinguish
    /// SHA-3 from SHAKE, and the first bit of the padding.
    suffix: u8,
}

impl Hash {
    pub(crate) const SHA3_256: Self = Self { rate: 136, suffix: 0x06 };
    pub(crate) const SHA3_512: Self = Self { rate: 72, suffix: 0x06 };
    pub(crate) const SHAKE128: Self = Self { rate: 168, suffix: 0x1f };
    pub(crate) const SHAKE256: Self = Self { rate: 136, suffix: 0x1f };
}

/// The interleaved states of four Keccak sponges. Element `[i][lane]` is word i of sponge `lane`.
#[repr(C, align(32))]
pub(crate) struct Sponges(pub(crate) [[u64; 4]; 25]);

impl Sponges {
    pub(crate) const ZERO: Self = Self([[0; 4]; 25]);

    /// Resets sponge `lane`, and absorbs a complete input with its padding. The input is `seed`
    /// followed by `more`, which has at most seven bytes.
    #[inline]
    pub(crate) fn start(&mut self, lane: usize, hash: Hash, seed: &[u8; 32], more: &[u8]) {
        self.0.iter_mut().for_each(|word| word[lane] = 0);
        self.xor(lane, 0, seed);
        // The word after the seed holds the extra bytes, followed by the suffix.
        let last =
            more.iter().rfold(u64::from(hash.suffix), |high, &byte| high << 8 | u64::from(byte));
        self.0[4][lane] = last;
        self.0[hash.rate / 8 - 1][lane] = 1 << 63;
    }

    /// XORs block `number` of the input `head` followed by `tail` into sponge `lane`, and adds the
    /// padding if that block is the last. The caller runs the permutation between blocks. The
    /// length of each part must be a multiple of 8 bytes.
    #[inline]
    pub(crate) fn absorb(
        &mut self,
        lane: usize,
        hash: Hash,
        [head, tail]: [&[u8]; 2],
        number: usize,
    ) {
        let (start, length) = (number * hash.rate, head.len() + tail.len());
        let end = length.min(start + hash.rate);
        // `head` is shorter than a block, so it lies wholly in the first block.
        let from_head = if number == 0 { head } else { &[] };
        self.xor(lane, 0, from_head);
        self.xor(
            lane,
            from_head.len() / 8,
            &tail[start.saturating_sub(head.len())..end - head.len()],
        );
        if end < start + hash.rate {
            self.0[(end - start) / 8][lane] ^= u64::from(hash.suffix);
            self.0[hash.rate / 8 - 1][lane] ^= 1 << 63;
        }
    }

    /// Copies the start of the state of sponge `lane` to `output`, without permuting. The length of
    /// `output` must be a multiple of 8 bytes, and at most the hash function's rate.
    #[inline]
    pub(crate) fn squeeze(&self, lane: usize, output: &mut [u8]) {
        for (bytes, word) in output.as_chunks_mut().0.iter_mut().zip(&self.0) {
            *bytes = word[lane].to_le_bytes();
        }
    }

    #[inline]
    fn xor(&mut self, lane: usize, first_word: usize, input: &[u8]) {
        for (word, bytes) in self.0[first_word..].iter_mut().zip(input.as_chunks().0) {
            word[lane] ^= u64::from_le_bytes(*bytes);
        }
    }
}

/// Keccak's 24 round constants, which step ι adds. They are computed with the linear feedback shift
/// register of FIPS 202, section 3.2.5.
pub(crate) static ROUND_CONSTANTS: [u64; 24] = {
    let (mut constants, mut register, mut step) = ([0; 24], 1u8, 0);
    while step < 7 * 24 {
        constants[step / 7] |= ((register & 1) as u64) << ((1 << (step % 7)) - 1);
        (register, step) = ((register << 1) ^ ((register >> 7) * 0x71), step + 1);
    }
    constants
};
