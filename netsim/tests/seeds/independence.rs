//! Statistical tests of whether seeded packet losses are independent. The crate's unit tests
//! include this file too.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use statrs::distribution::{Binomial, DiscreteCDF};

/// The probability of packet loss that every trial must use.
pub(crate) const LOSS: f64 = 0.1;
/// How many packets each end sends in a trial. Correlation between related seeds is strongest in
/// the first few packets.
pub(crate) const PACKETS: usize = 8;
/// A test fails if the probability of a count at least as extreme as the observed count is below
/// this value.
const SIGNIFICANCE_LEVEL: f64 = 1e-6;

/// Whether each packet was lost under one seed. The client's packets are at index 0, and the
/// server's at index 1.
pub(crate) type Trial = [[bool; PACKETS]; 2];

/// Returns pseudorandom seeds, like those that decide the packet losses when Keyshare times
/// connections on an emulated network.
pub(crate) fn scattered_seeds() -> impl Iterator<Item = u64> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    std::iter::repeat_with(move || random.next_u64())
}

/// Fails if the client's losses are correlated with the server's: that is, if the client's packet i
/// and the server's packet j are both lost in too many or too few of the trials.
pub(crate) fn between_directions(trials: &[Trial]) -> Result<(), String> {
    compare(trials, "the two directions")
}

/// Fails if the packets lost under one seed are correlated with those lost under the next seed in
/// `trials`. A trial records, for one seed, which packets were lost in each direction. Each
/// direction of the earlier trial is compared with each direction of the later one.
pub(crate) fn between_successive_trials(trials: &[Trial]) -> Result<(), String> {
    [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().try_for_each(|(earlier, later)| {
        let pairs = trials.chunks_exact(2).map(|pair| [pair[0][earlier], pair[1][later]]);
        compare(&Vec::from_iter(pairs), "two successive trials")
    })
}

/// Each element of `pairs` records which packets were lost in two sequences of packets. Checks that
/// losses in the first sequence are independent of losses in the second, and that every position is
/// lost at the rate `LOSS`.
fn compare(pairs: &[[[bool; PACKETS]; 2]], streams: &str) -> Result<(), String> {
    let expect = |what: String, chance: f64, lost: usize| {
        let (lost, total) = (lost as u64, pairs.len() as u64);
        let at_most = |count, chance| Binomial::new(chance, total).unwrap().cdf(count);
        if at_most(lost, chance).min(at_most(total - lost, 1.0 - chance)) < SIGNIFICANCE_LEVEL {
            let expected = chance * total as f64;
            return Err(format!("{what} in {lost} of {total} cases, and not about {expected:.0}"));
        }
        Ok(())
    };
    for (first, second) in (0..PACKETS).flat_map(|a| (0..PACKETS).map(move |b| (a, b))) {
        let both = pairs.iter().filter(|[one, other]| one[first] && other[second]).count();
        expect(format!("{streams} lost packets {first} and {second} together"), LOSS * LOSS, both)?;
    }
    // Without this, a link that lost nothing could pass where the trials are few.
    for (stream, packet) in (0..2).flat_map(|s| (0..PACKETS).map(move |p| (s, p))) {
        let alone = pairs.iter().filter(|pair| pair[stream][packet]).count();
        expect(format!("one of {streams} lost packet {packet}"), LOSS, alone)?;
    }
    Ok(())
}
