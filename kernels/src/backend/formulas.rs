//! The ladder step and the Edwards point formulas, written once for every backend that works on one
//! field element at a time.
//!
//! Each formula is straight-line code made of the field operations below. The portable backend
//! expands a formula to Rust, where the compiler checks that every operand is within the bound that
//! its operation requires. An assembly backend expands the same lines to assembler macros, so the
//! compiler's check covers that backend too.
//!
//! | Operation | Value | Bounds |
//! |---|---|---|
//! | `add(a, b)`, `sub(a, b)` | a + b, a - b | Wide, Reduced -> Wide |
//! | `mul(a, b)`, `square(a)` | a * b, a^2 | Wide -> Reduced |
//! | `mul_121666_add(a, b)` | 121666 a + b | Wide, Wide -> Reduced |
//! | `select(bit, a, b)` | a if bit is 0, b if bit is 1 | Wide, Wide -> Wide |
//!
//! The lines are ordered for speed: independent operations are adjacent, so that the CPU can
//! overlap them. `group/point.rs` states the addition law that the point formulas come from.

/// Passes each formula to the macro `$expand`, which generates a backend's code for that formula.
macro_rules! formulas {
    ($expand:ident) => {
        // This is the loop body of RFC 7748, section 5. With a = x2 + z2, b = x2 - z2, c = x3 + z3,
        // d = x3 - z3 and e = a^2 - b^2, the double of the first point and the sum of both are
        //
        //     (x2 : z2) = (a^2 b^2 : e (b^2 + 121666 e))
        //     (x3 : z3) = ((d a + c b)^2 : u (d a - c b)^2)
        //
        // The RFC writes the factor of e as a^2 + 121665 e, which is the same value. Swapping the
        // points only exchanges d a with c b, which leaves the sum unchanged. So the conditional
        // swap comes down to selecting which point to double.
        $expand! {
            fn ladder_step(acc: &mut LadderPoints, rhs: &LadderInput) {
                let b = sub(acc.x2, acc.z2);
                let c = add(acc.z3, acc.x3);
                let a = add(acc.x2, acc.z2);
                let d = sub(acc.x3, acc.z3);
                let sum = select(rhs.swap, a, c);
                let cb = mul(c, b);
                let difference = select(rhs.swap, b, d);
                let da = mul(a, d);
                let bb = square(difference);
                let minus = sub(da, cb);
                let aa = square(sum);
                let e = sub(aa, bb);
                let minus_squared = square(minus);
                let plus = add(da, cb);
                let f = mul_121666_add(e, bb);
                acc.x2 = mul(bb, aa);
                acc.z2 = mul(e, f);
                acc.z3 = mul(minus_squared, rhs.u);
                acc.x3 = square(plus);
            }
        }

        // Adding (x, y) to itself by the addition law gives the denominators 1 ± d x^2 y^2. The
        // curve's equation says that d x^2 y^2 = y^2 - x^2 - 1, so the double is
        //
        //     x' = 2 x y / (y^2 - x^2)
        //     y' = (y^2 + x^2) / (2 - y^2 + x^2)
        //
        // The first three products put x and y over one denominator z, which turns 2 into 2 z^2.
        $expand! {
            fn double(acc: &mut Point) {
                let x = mul(acc.x_num, acc.y_den);
                let y = mul(acc.y_num, acc.x_den);
                let z = mul(acc.x_den, acc.y_den);
                let xx = square(x);
                let yy = square(y);
                let zz = square(z);
                let xy = mul(x, y);
                let zz2 = add(zz, zz);
                let zz2_xx = add(zz2, xx);
                acc.y_num = add(yy, xx);
                acc.x_den = sub(yy, xx);
                acc.y_den = sub(zz2_xx, yy);
                acc.x_num = add(xy, xy);
            }
        }

        // This is the addition of Hisil, Wong, Carter and Dawson, "Twisted Edwards curves
        // revisited", section 3.1. The first products give the extended coordinates of `acc`. With
        //
        //     A = (Y1 - X1) (Y2 - X2)    C = 2 d T1 T2
        //     B = (Y1 + X1) (Y2 + X2)    D = 2 Z1 Z2
        //
        // B - A is 2 (X1 Y2 + Y1 X2) and B + A is 2 (Y1 Y2 + X1 X2), so the addition law becomes
        // x3 = (B - A) / (D + C) and y3 = (B + A) / (D - C). The formula holds for every pair of
        // points on the curve, because -1 is a square mod p and the curve's d is not.
        $expand! {
            fn add(acc: &mut Point, rhs: &ProjectiveCached) {
                let x = mul(acc.x_num, acc.y_den);
                let y = mul(acc.y_num, acc.x_den);
                let t = mul(acc.x_num, acc.y_num);
                let minus = sub(y, x);
                let plus = add(y, x);
                let z = mul(acc.x_den, acc.y_den);
                let a = mul(minus, rhs.y_minus_x);
                let b = mul(plus, rhs.y_plus_x);
                let c = mul(t, rhs.t2d);
                let d = mul(z, rhs.z2);
                acc.x_num = sub(b, a);
                acc.y_num = add(b, a);
                acc.y_den = sub(d, c);
                acc.x_den = add(d, c);
            }
        }

        // This is `add` for a right-hand point with Z2 = 1/2. Then D = 2 Z1 Z2 is just Z1, which
        // saves one multiplication.
        $expand! {
            fn add_affine(acc: &mut Point, rhs: &AffineCached) {
                let x = mul(acc.x_num, acc.y_den);
                let y = mul(acc.y_num, acc.x_den);
                let t = mul(acc.x_num, acc.y_num);
                let minus = sub(y, x);
                let plus = add(y, x);
                let z = mul(acc.x_den, acc.y_den);
                let a = mul(minus, rhs.y_minus_x);
                let b = mul(plus, rhs.y_plus_x);
                let c = mul(t, rhs.t2d);
                acc.x_num = sub(b, a);
                acc.y_num = add(b, a);
                acc.y_den = sub(z, c);
                acc.x_den = add(z, c);
            }
        }
    };
}
