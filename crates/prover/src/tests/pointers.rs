use dashu_int::IBig;
use rand::{RngExt, SeedableRng};

use crate::controls::{Random, edge_word};
use crate::machine::{Algebra, Bitwise, PAGE, Taint, Words};

const FILED_AT: u64 = 1 << 32;
const SIZE: u64 = 256;
const ALIGNMENT: u64 = 16;

/// Applies a random sequence of arithmetic and bitwise operations to a pointer and to earlier
/// results, and returns all the values. The same seed gives the same operations for every
/// representation of words `W`.
fn chain<W: Words>(words: &mut W, pointer: W::Word, seed: u64) -> Vec<W::Word> {
    let (mut random, mut values) = (Random::seed_from_u64(seed), vec![pointer]);
    for _ in 0..6 {
        let [a, b] = [(); 2].map(|()| values[random.random_range(0..values.len())].clone());
        let distances =
            [8, 15, 16, 32, PAGE - 1, PAGE, PAGE + SIZE - 1, PAGE + SIZE, edge_word(&mut random)];
        let distance = distances[random.random_range(0..distances.len())];
        let number =
            words.constant(if random.random() { distance } else { distance.wrapping_neg() });
        let (other, bit) = (
            if random.random_bool(0.7) { number } else { b },
            words.constant(random.random_range(0..2)),
        );
        let operation = [Bitwise::And, Bitwise::Or, Bitwise::Xor][random.random_range(0..3)];
        match random.random_range(0..6) {
            0 => values.extend(words.add(&a, &other, &bit, 64)),
            1 => values.extend(words.sub(&a, &other, &bit, 64)),
            2 => values.extend(words.sub(&other, &a, &bit, 64)),
            3 => values.push(words.bitwise(operation, &a, &other)),
            4 => values.extend(words.split(&a, [0, 4, 5, 32, 63, 64][random.random_range(0..6)])),
            _ => values.push(words.is_zero(&a)),
        }
    }
    values
}

/// Derives random values from a symbolic pointer, in the representation of words `W`. Wherever `W`
/// reports a constant or an offset from the pointer, the test checks that against concrete
/// pointers, including the lowest and the highest. Returns how many of the values `W` recognised as
/// pointers.
fn check_domain<W: Words + Default>(seed: u64) -> usize {
    let mut words = W::default();
    let pointer = words.pointer(FILED_AT..FILED_AT + SIZE, ALIGNMENT);
    let results = chain(&mut words, pointer, seed);
    for start in [PAGE, PAGE + 16, 0x7fff_1234_5670, (PAGE + SIZE).wrapping_neg()] {
        let mut plain = Taint::default();
        let pointer = plain.constant(start);
        for (word, real) in results.iter().zip(chain(&mut plain, pointer, seed)) {
            assert!(words.known(word).is_none_or(|known| known == real.value), "seed {seed}");
            if let Some(address) = words.address(word) {
                assert_eq!(
                    IBig::from(address) - FILED_AT,
                    IBig::from(real.value) - start,
                    "seed {seed}"
                );
            }
        }
    }
    results.iter().filter(|word| words.address(word).is_some()).count()
}

#[test]
fn nothing_that_is_known_of_a_pointer_depends_on_where_it_points() {
    const CHAINS: u64 = 3000;
    for check in [check_domain::<Taint>, check_domain::<Algebra>] {
        let derived: usize = (0..CHAINS).map(|seed| check(seed) - 1).sum();
        assert!(derived > 1000, "only {derived} results were pointers");
    }
}
