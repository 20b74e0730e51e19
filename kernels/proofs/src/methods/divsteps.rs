//! Guides the proof of the inversion routine that runs 60 divsteps, by induction over the divsteps.
//! The code works in batches of 20, and packs each row of the transition matrix into one word with
//! the low 20 bits of f or g.
//!
//! The proof also applies this file's function `divstep` to the full, untruncated f and g, and
//! shows that the code ends with the same values. So `divstep` is part of the specification.

use dashu_int::IBig;
use keyshare_prover::logic::{Claim, Poly, Range, pow2};
use keyshare_prover::machine::{Algebra, Isa};
use keyshare_prover::verify::{Held, Invariant, Place, Proof, Type};
use miette::{Result, WrapErr, ensure};

use crate::contracts::inversion::{self, STEPS_IN_ROUND};
use crate::contracts::types::{p, signed};

const BATCH: usize = 20;

/// The registers in which a backend's divsteps routine keeps the values of the invariant.
pub(crate) struct Registers {
    pub(crate) zeta: usize,
    /// The two registers that hold the low bits of f and of g, each packed with a row of the
    /// transition matrix. In each divstep, the code writes g's register last and only once.
    pub(crate) packed: [usize; 2],
    pub(crate) low_words: [usize; 2],
    /// The registers for the product of the finished batches' matrices, row by row.
    pub(crate) matrix: [usize; 4],
    /// The register whose change marks a boundary between batches of 20 divsteps. It is the last
    /// register that the code writes before each batch, and is written again after the final batch.
    pub(crate) counter: usize,
    /// The registers that end up holding the multiples of p that were added to d and to e.
    pub(crate) multiples: [usize; 2],
}

/// Specifies one divstep, where zeta = -(delta + 1/2). Returns the new zeta, and twice the new f
/// and g. The map is linear in `[f, g]`, so it also applies to a column of the transition matrix.
pub(crate) fn divstep(
    zeta: &Poly,
    [f, g]: [&Poly; 2],
    delta_is_positive: bool,
    g_is_odd: bool,
) -> (Poly, [Poly; 2]) {
    match (delta_is_positive, g_is_odd) {
        (true, true) => (-zeta - 2, [g * 2, g - f]),
        (false, true) => (zeta - 1, [f * 2, g + f]),
        (_, false) => (zeta - 1, [f * 2, g.clone()]),
    }
}

pub(crate) fn prove<I: Isa>(proof: &mut Proof<I>, registers: &Registers) -> Result<()> {
    let [_, rounds, d, e, f, g, zeta] = std::array::from_fn(|i| proof.inputs()[i].clone());
    let f = proof.divide_exactly(&(f - 1), 1)? * 2 + 1;
    let round = Round { registers, rounds, bezout: [d, e], start: [f, g] };

    let mut state = round.between_batches(proof, 0, &zeta, round.start.clone(), identity())?;
    for done in (0..STEPS_IN_ROUND).step_by(BATCH) {
        let start = state.to_array();
        state = round.cut(proof, [], Stage { done, step: Some(0) }, |proof, []| {
            proof.run_until_change(Place::Register(registers.packed[1])).map(|()| start.clone())
        })?;
        for step in 1..=BATCH {
            let stage = Stage { done, step: Some(step) };
            let cases = [&(-&state.zeta - 1), &(&state.g_is_odd - 1)];
            state = round
                .cut(proof, cases, stage, |proof, [delta_is_positive, g_is_odd]| {
                    proof.run_until_change(Place::Register(registers.packed[1]))?;
                    Ok(state.stepped(proof.algebra(), step, delta_is_positive, g_is_odd).to_array())
                })
                .wrap_err_with(|| format!("in divstep {}", done + step))?;
        }
        state = round.between_batches(
            proof,
            done + BATCH,
            &state.zeta,
            state.whole(BATCH),
            state.total(),
        )?;
    }
    round.apply_matrix(proof, &state).wrap_err("in applying the matrix")
}

/// A position within the inversion's 60-divstep routine, which works in batches of 20 divsteps.
/// `done` counts the divsteps of finished batches. `step` counts those of the current batch, and is
/// `None` between batches.
#[derive(Clone, Copy)]
struct Stage {
    done: usize,
    step: Option<usize>,
}

/// The integers that the loop invariant is stated in. f and g are each split into a small part,
/// which the code holds in a register, and a high part, which cannot affect the current batch of 20
/// divsteps.
struct State {
    zeta: Poly,
    half_small_f: Poly,
    half_small_g: Poly,
    g_is_odd: Poly,
    high: [Poly; 2],
    /// The transition matrix of the current batch so far. `earlier` is the product of the matrices
    /// of the finished batches.
    matrix: [Poly; 4],
    earlier: [Poly; 4],
}

impl State {
    fn to_array(&self) -> [Poly; 14] {
        let first = [&self.zeta, &self.half_small_f, &self.half_small_g, &self.g_is_odd];
        let all: Vec<_> =
            first.into_iter().chain(&self.high).chain(&self.matrix).chain(&self.earlier).collect();
        std::array::from_fn(|i| all[i].clone())
    }

    fn from_array(values: [Poly; 14]) -> Self {
        let [zeta, half_small_f, half_small_g, g_is_odd, f, g, u, v, q, r, earlier @ ..] = values;
        Self {
            zeta,
            half_small_f,
            half_small_g,
            g_is_odd,
            high: [f, g],
            matrix: [u, v, q, r],
            earlier,
        }
    }

    fn ranges(Stage { done, step }: Stage) -> [Range; 14] {
        let entry = |steps: usize| Range::new(1 - pow2(steps), pow2(steps));
        let [on_diagonal, off_diagonal] =
            step.map_or([Range::new(1, 1), Range::new(0, 0)], |step| [entry(step), entry(step)]);
        let half_small = Range::new(-pow2(BATCH - 2), pow2(BATCH - 2) - 1);
        let high = Range::around_zero(pow2(256 + step.unwrap_or(0) - BATCH));
        std::array::from_fn(|i| match i {
            0 => inversion::zeta().range().clone(),
            1 | 2 => half_small.clone(),
            3 => Range::new(0, 1),
            4 | 5 => high.clone(),
            6 | 9 => on_diagonal.clone(),
            7 | 8 => off_diagonal.clone(),
            _ => Range::around_zero(pow2(done)),
        })
    }

    fn small(&self) -> [Poly; 2] {
        [&self.half_small_f * 2 + 1, &self.half_small_g * 2 + &self.g_is_odd]
    }

    /// Returns the full, untruncated integers f and g, after `step` divsteps of the current batch.
    fn whole(&self, step: usize) -> [Poly; 2] {
        let ([f, g], weights) = (self.small(), weights(step));
        [f + &self.high[0] * pow2(weights[0]), g + &self.high[1] * pow2(weights[1])]
    }

    /// Returns, row by row, the transition matrix of all the divsteps since the routine was
    /// entered.
    fn total(&self) -> [Poly; 4] {
        let [a, b, c, d] = &self.earlier;
        let ([u, q], [v, r]) = (apply(&self.matrix, [a, c]), apply(&self.matrix, [b, d]));
        [u, v, q, r]
    }

    /// Returns the state after one more divstep, which is number `step` in the batch, counted from
    /// 1.
    fn stepped(
        &self,
        algebra: &mut Algebra,
        step: usize,
        delta_is_positive: bool,
        g_is_odd: bool,
    ) -> Self {
        let twice = |pair: [&Poly; 2]| divstep(&self.zeta, pair, delta_is_positive, g_is_odd);
        let mut halve = |value: &Poly, bits| algebra.divide(value, bits);
        let (zeta, small) = twice(self.small().each_ref());
        let [small_f, small_g] = small.map(|value| halve(&value, 1)[0].clone());
        let [f, g] =
            twice(self.whole(step - 1).each_ref()).1.map(|value| halve(&value, 1)[0].clone());
        let high = [
            halve(&(f - &small_f), weights(step)[0])[0].clone(),
            halve(&(g - &small_g), weights(step)[1])[0].clone(),
        ];
        let ([half_small_f, _], [half_small_g, g_is_odd]) =
            (halve(&small_f, 1), halve(&small_g, 1));
        let [u, v, q, r] = &self.matrix;
        let ([u, q], [v, r]) = (twice([u, q]).1, twice([v, r]).1);
        Self {
            zeta,
            half_small_f,
            half_small_g,
            g_is_odd,
            high,
            matrix: [u, v, q, r],
            earlier: self.earlier.clone(),
        }
    }
}

/// Returns how many low bits of the full integers f and g equal those of the truncated copies in
/// the registers, after `step` divsteps of a batch. For f that is at least 1, since f is always
/// odd.
fn weights(step: usize) -> [usize; 2] {
    [(BATCH - step).max(1), BATCH - step]
}

struct Round<'a> {
    registers: &'a Registers,
    rounds: Poly,
    /// The inversion's Bézout coefficients d and e, on entry to the routine that runs 60 divsteps.
    /// The field `start` holds f and g at the same moment.
    bezout: [Poly; 2],
    start: [Poly; 2],
}

impl Round<'_> {
    fn cut<I: Isa, const C: usize>(
        &self,
        proof: &mut Proof<I>,
        cases: [&Poly; C],
        stage: Stage,
        advance: impl Fn(&mut Proof<I>, [bool; C]) -> Result<[Poly; 14]>,
    ) -> Result<State> {
        let invariant =
            |values: &[Poly; 14]| self.invariant(&State::from_array(values.clone()), stage);
        let values = proof.cut(cases, advance, State::ranges(stage), invariant)?;
        proof.forget_earlier_cuts();
        Ok(State::from_array(values))
    }

    /// Executes the code up to the boundary between two batches of 20 divsteps, and starts a new
    /// piece of the proof there, from the loop invariant. The inversion's f and g are split anew
    /// into their low 20 bits, which the next batch works on, and the rest.
    fn between_batches<I: Isa>(
        &self,
        proof: &mut Proof<I>,
        done: usize,
        zeta: &Poly,
        [f, g]: [Poly; 2],
        earlier: [Poly; 4],
    ) -> Result<State> {
        self.cut(proof, [], Stage { done, step: None }, |proof, []| {
            proof.run_until_change(Place::Register(self.registers.counter))?;
            let algebra = proof.algebra();
            let [[half_f, _], [half_g, g_is_odd]] = [&f, &g].map(|value| algebra.divide(value, 1));
            let offset = pow2(BATCH - 2);
            let [[high_f, low_f], [high_g, low_g]] =
                [half_f, half_g].map(|half| algebra.divide(&(half + &offset), BATCH - 1));
            let (half_small_f, half_small_g) = (low_f - &offset, low_g - &offset);
            let (zeta, high, matrix, earlier) =
                (zeta.clone(), [high_f, high_g], identity(), earlier.clone());
            Ok(State { zeta, half_small_f, half_small_g, g_is_odd, high, matrix, earlier }
                .to_array())
        })
        .wrap_err_with(|| format!("after {done} divsteps"))
    }

    fn invariant(&self, state: &State, Stage { done, step }: Stage) -> Invariant {
        let (registers, whole) = (self.registers, state.whole(step.unwrap_or(0)));
        let mut held = vec![Held::Register(registers.zeta, state.zeta.clone(), 64)];
        held.extend(
            registers
                .matrix
                .iter()
                .zip(&state.earlier)
                .map(|(&r, entry)| Held::Register(r, entry.clone(), 64)),
        );
        let low_words = match step {
            None => whole.each_ref().map(|value| value * pow2(done)),
            Some(_) => apply(&state.earlier, self.start.each_ref()),
        };
        held.extend(
            registers
                .low_words
                .into_iter()
                .zip(low_words)
                .map(|(r, value)| Held::Register(r, value, STEPS_IN_ROUND)),
        );
        if let Some(step) = step {
            let rows = apply(&state.matrix, [&pow2(40 - step).into(), &pow2(61 - step).into()]);
            let packed = rows.into_iter().zip(state.small()).map(|(row, small)| row + small);
            held.extend(
                registers
                    .packed
                    .into_iter()
                    .zip(packed)
                    .map(|(r, value)| Held::Register(r, value, 64)),
            );
        }
        Invariant {
            held,
            claims: self.claims(done + step.unwrap_or(0), &state.zeta, &whole, &state.total()),
        }
    }

    /// Returns the loop invariant's equations and bounds for the inversion's zeta, f, g and
    /// transition matrix, after `steps` of the routine's 60 divsteps.
    fn claims(
        &self,
        steps: usize,
        zeta: &Poly,
        whole: &[Poly; 2],
        matrix: &[Poly; 4],
    ) -> Vec<Claim> {
        let (scale, rounds) = (pow2(steps), &self.rounds);
        let mut claims: Vec<_> = Claim::magnitude_at_most(
            zeta,
            rounds * IBig::from(STEPS_IN_ROUND) + IBig::from(steps + 1),
        )
        .into();
        for (value, combined) in whole.iter().zip(apply(matrix, self.start.each_ref())) {
            claims.push(Claim::equal(value * &scale, combined));
            claims.extend(Claim::magnitude_at_most(value, p()));
        }
        for combined in apply(matrix, self.bezout.each_ref()) {
            claims.extend(Claim::magnitude_at_most(&combined, (rounds + 1) * p() * &scale));
        }
        claims.extend(matrix.iter().flat_map(|entry| Claim::magnitude_at_most(entry, &scale)));
        claims
    }

    /// Runs to the routine's last store. Proves that memory holds the zeta, f and g of `state`, and
    /// that the transition matrix has been applied to d and e.
    fn apply_matrix<I: Isa>(&self, proof: &mut Proof<I>, state: &State) -> Result<()> {
        let [d, e, f, g, zeta] = [0, 1, 2, 3, 4].map(|field| proof.buffer(0) + 40 * field);
        let (unbounded, whole, matrix) =
            (Range::new(-pow2(303), pow2(303) - 1), state.whole(0), state.total());
        let limbs = Type::new("limbs", unbounded.clone(), 5, STEPS_IN_ROUND);
        let advance = |proof: &mut Proof<I>, []: [bool; 0]| {
            proof.run_until_change(Place::Memory(e + 32))?;
            let [first, second] =
                self.registers.multiples.map(|register| proof.word(Place::Register(register)));
            Ok([first?, second?, proof.value(d, &signed())?, proof.value(e, &signed())?])
        };
        let invariant = |[first, second, new_d, new_e]: &[Poly; 4]| {
            let fields = [(d, new_d), (e, new_e), (f, &whole[0]), (g, &whole[1])];
            let mut held = Vec::from(
                fields.map(|(address, value)| Held::Memory(address, limbs.clone(), value.clone())),
            );
            held.push(Held::Memory(zeta, inversion::zeta(), state.zeta.clone()));
            let [top, bottom] = apply(&matrix, self.bezout.each_ref());
            let divided = |new: &Poly, sum: Poly, multiple: &Poly| {
                Claim::equal(new * pow2(STEPS_IN_ROUND), sum + multiple * p())
            };
            Invariant {
                held,
                claims: vec![divided(new_d, top, first), divided(new_e, bottom, second)],
            }
        };
        let multiple = Range::below(pow2(STEPS_IN_ROUND));
        proof.cut(
            [],
            advance,
            [multiple.clone(), multiple, unbounded.clone(), unbounded],
            invariant,
        )?;
        while !proof.has_returned() {
            ensure!(proof.step()?.is_empty(), "it stores again after its last limb");
        }
        Ok(())
    }
}

fn identity() -> [Poly; 4] {
    [1, 0, 0, 1].map(Poly::from)
}

fn apply([u, v, q, r]: &[Poly; 4], [a, b]: [&Poly; 2]) -> [Poly; 2] {
    [u * a + v * b, q * a + r * b]
}
