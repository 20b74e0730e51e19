//! The specification of the permutation Keccak-f on 1,600 bits, as in section 3 of FIPS 202.

use keyshare_prover::machine::Bitwise::{And, Xor};
use keyshare_prover::machine::Words;
use keyshare_prover::verify::{Array, ArrayContract, Postcondition};

const SPONGES: usize = 4;
const STATES_BYTES: usize = 25 * 8 * SPONGES;

pub(crate) fn on_avx2() -> ArrayContract {
    four_permutations("keccak_on_avx2").scratch(STATES_BYTES)
}

pub(crate) fn on_avx512() -> ArrayContract {
    four_permutations("keccak_on_avx512")
}

/// Returns the pre- and postconditions of a routine that permutes four Keccak states, which are
/// interleaved word by word.
fn four_permutations(name: &'static str) -> ArrayContract {
    let states =
        Array { length: 25 * SPONGES, bits: 64, range: i64::MIN..=i64::MAX, bytes: STATES_BYTES };
    let postcondition = Postcondition::Bits(|circuit, words| {
        let state = |sponge: usize| words[sponge..].iter().step_by(SPONGES).cloned().collect();
        let states = Vec::from_iter((0..SPONGES).map(|sponge| permute(circuit, state(sponge))));
        (0..words.len()).map(|at| states[at % SPONGES][at / SPONGES].clone()).collect()
    });
    ArrayContract::of(name, postcondition).updates(states)
}

/// Applies the 24 rounds of Keccak-f to a state. Word x + 5 y is at position (x, y) in FIPS 202.
fn permute<W: Words>(words: &mut W, state: Vec<W::Word>) -> Vec<W::Word> {
    (0..24).fold(state, |state, round| {
        let state = theta(words, &state);
        let state = pi(&rho(words, state));
        let mut state = chi(words, &state);
        let constant = words.constant((0..7).map(|j| rc(j + 7 * round) << ((1 << j) - 1)).sum());
        state[0] = words.bitwise(Xor, &state[0], &constant);
        state
    })
}

fn at(x: usize, y: usize) -> usize {
    x % 5 + 5 * (y % 5)
}

fn rotated<W: Words>(words: &mut W, word: &W::Word, by: usize) -> W::Word {
    words.funnel(word, word, 64 - by % 64, 64)
}

fn theta<W: Words>(words: &mut W, a: &[W::Word]) -> Vec<W::Word> {
    let c = Vec::from_iter(
        (0..5).map(|x| (1..5).fold(a[x].clone(), |sum, y| words.bitwise(Xor, &sum, &a[at(x, y)]))),
    );
    let d = Vec::from_iter((0..5).map(|x| {
        let right = rotated(words, &c[(x + 1) % 5], 1);
        words.bitwise(Xor, &c[(x + 4) % 5], &right)
    }));
    (0..25).map(|i| words.bitwise(Xor, &a[i], &d[i % 5])).collect()
}

fn rho<W: Words>(words: &mut W, mut a: Vec<W::Word>) -> Vec<W::Word> {
    let (mut x, mut y) = (1, 0);
    for t in 0..24 {
        a[at(x, y)] = rotated(words, &a[at(x, y)], (t + 1) * (t + 2) / 2);
        (x, y) = (y, (2 * x + 3 * y) % 5);
    }
    a
}

fn pi<Word: Clone>(a: &[Word]) -> Vec<Word> {
    (0..25).map(|i| a[at(i % 5 + 3 * (i / 5), i % 5)].clone()).collect()
}

fn chi<W: Words>(words: &mut W, a: &[W::Word]) -> Vec<W::Word> {
    let word = |i: usize| {
        let not_next = words.not(&a[at(i + 1, i / 5)], 64);
        let product = words.bitwise(And, &not_next, &a[at(i + 2, i / 5)]);
        words.bitwise(Xor, &a[i], &product)
    };
    (0..25).map(word).collect()
}

/// Returns the bit rc(t) of FIPS 202's algorithm 5, from which the round constants are made. It is
/// the constant term of x^t mod the LFSR's polynomial.
fn rc(t: usize) -> u64 {
    const POLYNOMIAL: u64 = 1 << 8 | 1 << 6 | 1 << 5 | 1 << 4 | 1;
    (0..t).fold(1, |power, _| (power << 1) ^ ((power >> 7) * POLYNOMIAL)) & 1
}

#[cfg(test)]
mod tests {
    use keyshare_prover::machine::{Taint, Words};

    /// Checks the specification against NIST's example of SHA3-256 on the empty message.
    #[test]
    fn specification_gives_the_known_digest() {
        let (mut numbers, mut state) = (Taint::default(), [0; 25]);
        (state[0], state[16]) = (0x06, 1 << 63);
        let state = state.map(|word| numbers.constant(word)).into();
        let state = super::permute(&mut numbers, state);
        let digest = state[..4].iter().flat_map(|word| numbers.known(word).unwrap().to_le_bytes());
        assert_eq!(
            hex::encode(Vec::from_iter(digest)),
            "a7ffc6f8bf1ed76651c14756a061d662f580ff4de43b49fa82d80a4b80f8434a"
        );
    }
}
