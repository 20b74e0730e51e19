//! The pre- and postconditions of the vector routines, which hold four field elements side by side,
//! one in each vector lane. Ghost variables, which exist only in the proof, name the elements,
//! since a formula in all their limbs would be too large to multiply out.

use keyshare_prover::logic::{Claim, Poly, Range, pow2};
use keyshare_prover::verify::{Contract, Type};

use super::curve::{
    addition_law, cached, chosen_entry, digit, doubling_law, is_multiple, ladder_body,
};
use super::split;
use super::types::{canonical, mod_p, reduced, times, wide};

/// The layout of four field elements in vector lanes. Limb i of the element in vector lane l is
/// word 4 i + l, and has weight 2^ceil(255 i / limbs).
#[derive(Clone, Copy)]
pub(crate) struct Lanes {
    limbs: usize,
    /// How many bits a limb may have when one vector routine passes its result to the next, for a
    /// backend that leaves carries unpropagated. With `None`, the narrower bounds of `tight` apply.
    loose_bits: Option<usize>,
}

impl Lanes {
    pub(crate) const OF_AVX2: Self = Self { limbs: 10, loose_bits: None };
    pub(crate) const OF_IFMA: Self = Self { limbs: 5, loose_bits: Some(60) };

    pub(crate) fn words(self) -> usize {
        4 * self.limbs
    }

    pub(crate) fn position(self, limb: usize) -> usize {
        (255 * limb).div_ceil(self.limbs)
    }

    /// Returns the values of the four field elements whose limbs are at the start of `words`.
    pub(crate) fn elements(self, words: &[Poly]) -> [Poly; 4] {
        [0, 1, 2, 3].map(|lane| {
            (0..self.limbs).map(|i| &words[4 * i + lane] * pow2(self.position(i))).sum()
        })
    }

    pub(crate) fn spread(self) -> Contract {
        Contract::of("spread")
            .writes(self.tight())
            .reads(times::<4>(reduced))
            .ensures_of_all(move |values, out| self.hold(out, split(values).0))
    }

    pub(crate) fn gather(self) -> Contract {
        Contract::of("gather")
            .writes(times::<4>(wide))
            .reads(self.state())
            .ensures_of_all(move |words, out| self.hold(words, split(out).0))
    }

    /// Returns the pre- and postconditions of the vectorised Montgomery ladder step, which is the
    /// body of the loop in RFC 7748, section 5. The routine's second argument has 1 in vector lane
    /// 2 and the peer's u-coordinate in vector lane 3.
    pub(crate) fn ladder_step(self) -> Contract {
        let swap = 5 + 2 * self.words();
        Contract::of("ladder_step_in_lanes")
            .ghosts(times::<5>(element))
            .updates(self.state())
            .reads(self.tight())
            .takes(bit())
            .scratch(4 * self.words())
            .for_each_value_of(swap)
            .requires_of_all(move |inputs| {
                let ([x_2, z_2, x_3, z_3, x_1], words) = split(inputs);
                let [_, _, one, u] = self.elements(&words[self.words()..]);
                [self.hold(words, [x_2, z_2, x_3, z_3]), vec![mod_p(one, 1), mod_p(u, x_1)]]
                    .concat()
            })
            .ensures_of_all(move |inputs, out| {
                let ([x_2, z_2, x_3, z_3, x_1], _) = split(inputs);
                let next = ladder_body([x_2, z_2, x_3, z_3], x_1, &inputs[swap]);
                is_multiple(self.elements(out).each_ref(), next, 1.into())
            })
    }

    /// Returns the pre- and postconditions of doubling a point whose four extended coordinates are
    /// in four vector lanes.
    pub(crate) fn double(self) -> Contract {
        Contract::of("double_in_lanes")
            .ghosts(times::<6>(element))
            .updates(self.state())
            .scratch(4 * self.words())
            .requires_of_all(move |inputs| self.hold(&inputs[6..], split(inputs).0))
            .given_of_all(|inputs| is_extended(split(inputs).0))
            .ensures_of_all(move |inputs, out| {
                let ([_, _, _, z, x, y], _) = split(inputs);
                self.hold_point(out, doubling_law([x, y]), -(z * z * z * z))
            })
    }

    /// Returns the pre- and postconditions of the vectorised point addition, which computes (x1,
    /// y1) + (x2, y2). If its one-bit argument is set, the routine subtracts the second point
    /// instead.
    pub(crate) fn add(self) -> Contract {
        let subtract = 9 + self.words() + 4;
        Contract::of("add_in_lanes")
            .ghosts(times::<9>(element))
            .updates(self.state())
            .reads([wide(), wide(), reduced(), wide()])
            .takes(bit())
            .scratch(4 * self.words())
            .for_each_value_of(subtract)
            .requires_of_all(move |inputs| self.hold(&inputs[9..], split(inputs).0))
            .given_of_all(move |inputs| {
                let (point, rest) = split(inputs);
                let ([x2, y2, z2], words) = split(rest);
                [
                    is_extended(point),
                    is_multiple(split(&words[self.words()..]).0, cached([x2, y2]), z2.clone()),
                ]
                .concat()
            })
            .ensures_of_all(move |inputs, out| {
                let ([_, _, _, z1, x1, y1, x2, y2, z2], _) = split(inputs);
                let x2 = x2 - x2 * &inputs[subtract] * 2;
                self.hold_point(out, addition_law([x1, y1], [&x2, y2]), z1 * z2 * z1 * z2 * 4)
            })
    }

    fn tight(self) -> Vec<Type> {
        let bits = |limb| self.position(limb + 1) - self.position(limb);
        (0..self.words())
            .map(|word| Type::word("a tight limb", Range::new(0, pow2(bits(word / 4)) + pow2(18))))
            .collect()
    }

    fn state(self) -> Vec<Type> {
        self.loose_bits.map_or(self.tight(), |bits| {
            vec![Type::word("a loose limb", Range::below(pow2(bits))); self.words()]
        })
    }

    /// Returns the claims that the four vector lanes of `words` are congruent to `values` mod p.
    pub(crate) fn hold(self, words: &[Poly], values: [&Poly; 4]) -> Vec<Claim> {
        is_multiple(values, self.elements(words), 1.into())
    }

    /// Returns the claims that the vector lanes of `words` hold the point with x = `x_num / x_den`
    /// and y = `y_num / y_den`, in extended coordinates. The four vector lanes are y, x, x y and 1,
    /// each multiplied by `scale * x_den * y_den`.
    pub(crate) fn hold_point(
        self,
        words: &[Poly],
        [x_num, x_den, y_num, y_den]: [Poly; 4],
        scale: Poly,
    ) -> Vec<Claim> {
        is_multiple(
            self.elements(words).each_ref(),
            [&y_num * &x_den, &x_num * &y_den, x_num * y_num, x_den * y_den],
            scale,
        )
    }
}

/// Returns the pre- and postconditions of the AVX-512 IFMA backend's table lookup, which is given a
/// row of 16 points and a signed digit of the scalar. It has five outputs. The first three are the
/// coordinates of the row's entry |digit|, or of the `identity` argument if the digit is 0. The
/// fourth is always the fourth coordinate of `identity`. The fifth is 1 if the digit is negative,
/// and otherwise 0.
pub(crate) fn pick() -> Contract {
    Contract::of("pick")
        .writes([wide(), wide(), reduced(), wide(), bit()])
        .reads(times::<48>(canonical))
        .takes(digit())
        .reads(times::<4>(canonical))
        .for_each_value_of(48)
        .ensures(|inputs: [_; 53], out| {
            let (digit, [plus, minus, t2d]) = chosen_entry(&inputs);
            is_multiple(
                out,
                [plus, minus, t2d, inputs[52].clone(), i32::from(digit < 0).into()],
                1.into(),
            )
        })
}

/// Returns a type that is wide enough for any value that the limbs in one vector lane can add up
/// to.
pub(crate) fn element() -> Type {
    Type::new("below 2^270", Range::below(pow2(270)), 5, 64)
}

fn bit() -> Type {
    Type::word("the bit", Range::new(0, 1))
}

fn is_extended([yz, xz, xyz, z, x, y]: [&Poly; 6]) -> Vec<Claim> {
    is_multiple([yz, xz, xyz], [y.clone(), x.clone(), x * y], z.clone())
}
