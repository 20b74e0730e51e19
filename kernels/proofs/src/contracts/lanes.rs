//! The routines that hold four field elements side by side, each in ten limbs. Ghosts name the
//! elements, since a formula in their forty limbs would be too large to multiply out.

use std::borrow::Borrow;

use keyshare_prover::logic::{Claim, Poly, Range, pow2};
use keyshare_prover::verify::{Contract, Type};

use super::curve::{
    addend, addition_law, chosen_entry, digit, doubling_law, is_ladder_step, is_multiple,
};
use super::types::{canonical, mod_p, reduced, times, wide};

/// Limb i of lane l is word 4 i + l.
pub(crate) const WORDS: usize = 40;
const SCRATCH_WORDS: usize = 4 * WORDS;

fn lanes() -> [Type; WORDS] {
    std::array::from_fn(|word| {
        Type::word("a tight limb", Range::new(0, pow2(26 - word / 4 % 2) + pow2(18)))
    })
}

fn bit() -> Type {
    Type::word("the bit", Range::new(0, 1))
}

/// The four elements that `words` start with.
pub(crate) fn elements(words: &[impl Borrow<Poly>]) -> [Poly; 4] {
    [0, 1, 2, 3].map(|lane| {
        (0..10).map(|i| words[4 * i + lane].borrow() * pow2((51 * i).div_ceil(2))).sum()
    })
}

fn hold(words: &[&Poly], values: [&Poly; 4]) -> Vec<Claim> {
    is_multiple(values, elements(words), 1.into())
}

pub(crate) fn spread() -> Contract {
    Contract::of("spread")
        .writes(lanes())
        .reads(times::<4>(reduced))
        .ensures(|values, out: [_; WORDS]| hold(&out, values))
}

pub(crate) fn gather() -> Contract {
    Contract::of("gather")
        .writes(times::<4>(wide))
        .reads(lanes())
        .ensures(|words: [_; WORDS], out| hold(&words, out))
}

/// The body of the loop in RFC 7748, section 5. The second argument has 1 and u in lanes 2 and 3.
pub(crate) fn ladder_step() -> Contract {
    Contract::of("ladder_step_in_lanes")
        .for_all(times::<5>(wide))
        .updates(lanes())
        .reads(lanes())
        .takes(bit())
        .scribbles_on(SCRATCH_WORDS)
        .for_each_value_of(85)
        .requires(|[x_2, z_2, x_3, z_3, x_1, words @ ..]: [_; 86]| {
            let [_, _, one, u] = elements(&words[WORDS..]);
            [hold(&words, [x_2, z_2, x_3, z_3]), vec![mod_p(one, 1), mod_p(u, x_1)]].concat()
        })
        .ensures(|[x_2, z_2, x_3, z_3, x_1, .., swap]: [_; 86], out: [_; WORDS]| {
            is_ladder_step(elements(&out).each_ref(), [x_2, z_2, x_3, z_3], x_1, swap)
        })
}

/// (x, y) + (x, y), in extended coordinates.
pub(crate) fn double() -> Contract {
    Contract::of("double_in_lanes")
        .for_all(times::<6>(wide))
        .updates(lanes())
        .scribbles_on(SCRATCH_WORDS)
        .requires(|[yz, xz, xyz, z, _, _, words @ ..]: [_; 46]| hold(&words, [yz, xz, xyz, z]))
        .given(|[yz, xz, xyz, z, x, y, ..]: [_; 46]| {
            is_multiple([yz, xz, xyz], [y.clone(), x.clone(), x * y], z.clone())
        })
        .ensures(|[_, _, _, z, x, y, ..]: [_; 46], out: [_; WORDS]| {
            is_extended(&out, doubling_law([x, y]), -(z * z * z * z))
        })
}

/// (x1, y1) + (x2, y2), or (x1, y1) + (-x2, y2) if the bit is set.
pub(crate) fn add() -> Contract {
    Contract::of("add_in_lanes")
        .for_all(times::<9>(wide))
        .updates(lanes())
        .reads([wide(), wide(), reduced(), wide()])
        .takes(bit())
        .scribbles_on(SCRATCH_WORDS)
        .for_each_value_of(53)
        .requires(|[yz, xz, xyz, z, _, _, _, _, _, words @ ..]: [_; 54]| {
            hold(&words, [yz, xz, xyz, z])
        })
        .given(
            |[yz, xz, xyz, z1, x1, y1, x2, y2, z2, .., plus, minus, t2d, twice_z2, _]: [_; 54]| {
                let point =
                    is_multiple([yz, xz, xyz], [y1.clone(), x1.clone(), x1 * y1], z1.clone());
                [point, is_multiple([plus, minus, t2d, twice_z2], addend([x2, y2]), z2.clone())]
                    .concat()
            },
        )
        .ensures(|[_, _, _, z1, x1, y1, x2, y2, z2, .., subtract]: [_; 54], out: [_; WORDS]| {
            let x2 = x2 - x2 * subtract * 2;
            is_extended(&out, addition_law([x1, y1], [&x2, y2]), z1 * z2 * z1 * z2 * 4)
        })
}

/// Entry |digit| of a row, or the last argument for 0, with that argument's fourth element; then
/// whether the digit is negative.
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

/// The lanes are y, x, x y and 1, all times one factor.
fn is_extended(
    words: &[&Poly],
    [x_num, x_den, y_num, y_den]: [Poly; 4],
    scale: Poly,
) -> Vec<Claim> {
    is_multiple(
        elements(words).each_ref(),
        [&y_num * &x_den, &x_num * &y_den, x_num * y_num, x_den * y_den],
        scale,
    )
}
