//! Derives two random seeds, one for the netem at each end of an emulated network, from the single
//! seed that the caller gives.
//!
//! The kernel's random generator is linear over XOR and does not mix its seed. Two seeds that
//! differ in a fixed set of bits, such as a seed and its complement or its successor, can therefore
//! lose nearly the same packets. The caller's seed is passed through ChaCha8, so that no pattern in
//! the caller's seeds reaches the kernel.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::End;

pub(super) fn for_sender(path_seed: u64, sender: End) -> u64 {
    let mut random = ChaCha8Rng::seed_from_u64(path_seed);
    random.set_stream(sender as u64);
    random.next_u64()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::platform::independence::{
        Trial, between_directions, between_successive_trials, scattered_seeds,
    };
    use crate::platform::{ENDS, model};

    fn trials(seeds: impl Iterator<Item = u64>, derive: fn(u64, End) -> u64) -> Vec<Trial> {
        let trial = |seed| ENDS.map(|sender| model::losses(derive(seed, sender)));
        seeds.take(4000).map(trial).collect()
    }

    #[test]
    fn losses_are_independent_whatever_pattern_the_seeds_have() {
        for trials in [
            trials(scattered_seeds(), for_sender),
            trials(0.., for_sender),
            trials((0..).map(|number| number << 32), for_sender),
            trials(scattered_seeds().flat_map(|seed| [seed, !seed]), for_sender),
        ] {
            between_directions(&trials).unwrap();
            between_successive_trials(&trials).unwrap();
        }
    }

    #[test]
    fn ends_with_related_seeds_are_rejected() {
        let controls: [fn(u64, End) -> u64; 3] = [
            |seed, _| seed,
            |seed, sender| if sender == End::Client { seed } else { !seed },
            |seed, sender| seed.wrapping_add(sender as u64),
        ];
        for derive in controls {
            let fault = between_directions(&trials(scattered_seeds(), derive)).unwrap_err();
            assert!(fault.contains("packets 0 and 0 together"), "{fault}");
        }
    }

    #[test]
    fn consecutive_seeds_that_reach_one_end_unmixed_are_rejected() {
        let derive = |seed, sender| match sender {
            End::Client => seed,
            End::Server => for_sender(seed, sender),
        };
        let fault = between_successive_trials(&trials(0.., derive)).unwrap_err();
        assert!(fault.contains("packets 0 and 0 together"), "{fault}");
    }

    #[test]
    fn link_that_loses_nothing_is_rejected() {
        assert!(between_directions(&[Trial::default(); 1000]).is_err());
    }
}
