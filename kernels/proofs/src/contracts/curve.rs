//! The pre- and postconditions of the Montgomery ladder step, of Edwards addition and doubling, and
//! of the lookup in a table of precomputed points.

use dashu_int::IBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::UnsignedAbs;
use keyshare_prover::logic::{Claim, Poly, Range};
use keyshare_prover::verify::{Contract, Type};

use super::split;
use super::types::{canonical, mod_p, p, reduced, times, wide};

/// Returns the pre- and postconditions of one Montgomery ladder step, which is the body of the loop
/// in RFC 7748, section 5.
pub(crate) fn ladder_step() -> Contract {
    Contract::of("ladder_step")
        .updates(times::<4>(reduced))
        .reads([reduced(), Type::word("the swap bit", Range::new(0, 1))])
        .for_each_value_of(5)
        .ensures(|[x_2, z_2, x_3, z_3, x_1, swap], out| {
            is_multiple(out, ladder_body([x_2, z_2, x_3, z_3], x_1, swap), 1.into())
        })
}

/// Returns x_2, z_2, x_3 and z_3 after one iteration of RFC 7748's ladder. `swap` must be the
/// constant 0 or 1.
pub(crate) fn ladder_body([x_2, z_2, x_3, z_3]: [&Poly; 4], x_1: &Poly, swap: &Poly) -> [Poly; 4] {
    let is_swapped = swap.constant().expect("each bit is taken in turn").is_one();
    let (x_2, z_2, x_3, z_3) = if is_swapped { (x_3, z_3, x_2, z_2) } else { (x_2, z_2, x_3, z_3) };
    let (a, b, c, d) = (x_2 + z_2, x_2 - z_2, x_3 + z_3, x_3 - z_3);
    let (aa, bb, da, cb) = (&a * &a, &b * &b, d * a, c * b);
    let e = &aa - &bb;
    let x_3 = (&da + &cb) * (&da + &cb);
    let z_3 = x_1 * (&da - &cb) * (&da - &cb);
    let x_2 = &aa * bb;
    let z_2 = &e * (aa + &e * 121665);
    [x_2, z_2, x_3, z_3]
}

/// Returns the pre- and postconditions of point doubling. They are stated in terms of the affine
/// point (x, y), which exists only in the proof: the routine holds a numerator and a denominator
/// for each coordinate.
pub(crate) fn double() -> Contract {
    Contract::of("double")
        .ghosts(times::<2>(canonical))
        .updates(times::<4>(wide))
        .given(|[x, y, x_num, x_den, y_num, y_den]| is_point([x, y], [x_num, x_den, y_num, y_den]))
        .ensures(|[x, y, _, x_den, _, y_den], out| {
            is_multiple(out, doubling_law([x, y]), x_den * y_den * x_den * y_den)
        })
}

/// Returns the pre- and postconditions of adding the points (x1, y1) and (x2, y2). The routine is
/// given the second point as y2 + x2, y2 - x2, 2 d x2 y2 and 2, each multiplied by a common factor
/// z.
pub(crate) fn add() -> Contract {
    Contract::of("add")
        .ghosts(times::<5>(canonical))
        .updates(times::<4>(wide))
        .reads([wide(), wide(), reduced(), wide()])
        .given(|[x1, y1, x2, y2, z, x_num, x_den, y_num, y_den, plus, minus, t2d, z2]| {
            let cached = is_multiple([plus, minus, t2d, z2], cached([x2, y2]), z.clone());
            [is_point([x1, y1], [x_num, x_den, y_num, y_den]), cached].concat()
        })
        .ensures(|[x1, y1, x2, y2, z, _, x_den, _, y_den, _, _, _, _], out| {
            is_multiple(out, addition_law([x1, y1], [x2, y2]), x_den * y_den * z * 2)
        })
}

/// Returns the pre- and postconditions of adding the points (x1, y1) and (x2, y2). The routine is
/// given the second point as (y2 + x2) / 2, (y2 - x2) / 2 and d x2 y2.
pub(crate) fn add_affine() -> Contract {
    adding_affine(
        Contract::of("add_affine")
            .ghosts(times::<4>(canonical))
            .updates(times::<4>(wide))
            .reads(times::<3>(reduced)),
    )
}

/// Returns the pre- and postconditions of the table lookup, which is given a row of 16 points and a
/// signed digit of the scalar. The result is the row's entry |digit|, or the routine's last
/// argument if the digit is 0. A negative digit negates the point.
pub(crate) fn lookup() -> Contract {
    looking_up(Contract::of("lookup").writes(times::<3>(reduced)), 0, 0)
}

/// Returns the pre- and postconditions of the point addition in `add_and_look_up`. That routine's
/// table lookup is specified separately, because it is proved once for each signed index from -16
/// to 16, and the addition need not be proved that often.
pub(crate) fn add_beside_lookup() -> Contract {
    let arguments = Contract::of("add_and_look_up")
        .ghosts(times::<4>(canonical))
        .updates(times::<4>(wide))
        .updates(times::<3>(wide));
    adding_affine(with_row(arguments))
}

/// Returns the pre- and postconditions of the table lookup in `add_and_look_up`, which overwrites
/// the point that was just added with the next table entry.
pub(crate) fn lookup_beside_add() -> Contract {
    let arguments =
        Contract::of("add_and_look_up").updates(times::<4>(wide)).updates(times::<3>(reduced));
    looking_up(arguments, 7, 4)
}

/// Adds the precondition and the postcondition of adding an affine point to the routine
/// specification `contract`. Its first inputs and outputs must be the same as those of
/// `add_affine`.
fn adding_affine(contract: Contract) -> Contract {
    contract
        .given_of_all(|inputs| {
            let ([x1, y1, x2, y2, x_num, x_den, y_num, y_den, plus, minus, t2d], _) = split(inputs);
            let cached = is_multiple([plus, minus, t2d], affine_cached([x2, y2]), 1.into());
            [is_point([x1, y1], [x_num, x_den, y_num, y_den]), cached].concat()
        })
        .ensures_of_all(|inputs, outputs| {
            let ([x1, y1, x2, y2, _, x_den, _, y_den], _) = split(inputs);
            is_multiple(split(outputs).0, addition_law([x1, y1], [x2, y2]), x_den * y_den)
        })
}

/// Extends `contract` with the arguments and the postcondition of `lookup`. `inputs_before` is how
/// many inputs `contract` already has, and `outputs_before` is how many of its outputs precede the
/// table entry that is looked up.
fn looking_up(contract: Contract, inputs_before: usize, outputs_before: usize) -> Contract {
    with_row(contract).for_each_value_of(inputs_before + 48).ensures_of_all(
        move |inputs, outputs| {
            let (digit, [plus, minus, t2d]) =
                chosen_entry(&Vec::from_iter(&inputs[inputs_before..]));
            is_multiple(
                [0, 1, 2].map(|i| &outputs[outputs_before + i]),
                if digit < 0 { [minus, plus, -t2d] } else { [plus, minus, t2d] },
                1.into(),
            )
        },
    )
}

fn with_row(contract: Contract) -> Contract {
    contract.reads(times::<48>(canonical)).takes(digit()).reads(times::<3>(canonical))
}

pub(crate) fn digit() -> Type {
    Type::word("the digit", Range::new(-16, 16))
}

/// Returns a lookup's digit and the entry that its magnitude selects. `inputs` are a row of 16
/// entries with three values each, then the digit, and then the entry for 0.
pub(crate) fn chosen_entry(inputs: &[&Poly]) -> (i8, [Poly; 3]) {
    let digit = inputs[48].constant().and_then(|digit| i8::try_from(digit).ok());
    let digit = digit.expect("each digit is taken in turn");
    let start = usize::from(digit.unsigned_abs()).checked_sub(1).map_or(49, |entry| 3 * entry);
    (digit, [0, 1, 2].map(|i| inputs[start + i].clone()))
}

/// Adds two points of -x^2 + y^2 = 1 + d x^2 y^2, as in RFC 8032, section 3. Returns the numerator
/// and the denominator of x, and then those of y.
pub(crate) fn addition_law([x1, y1]: [&Poly; 2], [x2, y2]: [&Poly; 2]) -> [Poly; 4] {
    let twist = x1 * x2 * y1 * y2 * d();
    [x1 * y2 + x2 * y1, &twist + 1, y1 * y2 + x1 * x2, -twist + 1]
}

/// Adds a point to itself, and returns the numerator and the denominator of x and then of y. This
/// differs from `addition_law` only by multiples of the curve's equation, which are zero on the
/// curve.
pub(crate) fn doubling_law([x, y]: [&Poly; 2]) -> [Poly; 4] {
    let off_curve = y * y - x * x - 1 - x * x * y * y * d();
    let [x_num, x_den, y_num, y_den] = addition_law([x, y], [x, y]);
    [x_num, x_den + &off_curve, y_num, y_den - off_curve]
}

pub(crate) fn cached([x, y]: [&Poly; 2]) -> [Poly; 4] {
    [y + x, y - x, x * y * (2 * d()), 2.into()]
}

pub(crate) fn affine_cached([x, y]: [&Poly; 2]) -> [Poly; 3] {
    let half = ratio(1.into(), 2.into());
    [(y + x) * &half, (y - x) * half, x * y * d()]
}

/// Returns `a` times the inverse of `b`, mod p = 2^255 - 19.
pub(crate) fn ratio(a: IBig, b: IBig) -> IBig {
    let field = ConstDivisor::new(p().unsigned_abs());
    (field.reduce(a) / field.reduce(b)).residue().into()
}

pub(crate) fn d() -> IBig {
    ratio((-121665).into(), 121666.into())
}

fn is_point([x, y]: [&Poly; 2], [x_num, x_den, y_num, y_den]: [&Poly; 4]) -> Vec<Claim> {
    vec![mod_p(x_num, x * x_den), mod_p(y_num, y * y_den)]
}

/// Returns the claims that each `actual` value is the matching `expected` value times `scale`, mod
/// p.
pub(crate) fn is_multiple<const N: usize>(
    actual: [&Poly; N],
    expected: [Poly; N],
    scale: Poly,
) -> Vec<Claim> {
    actual
        .into_iter()
        .zip(expected)
        .map(|(actual, expected)| mod_p(actual, expected * &scale))
        .collect()
}
