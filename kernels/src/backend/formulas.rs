//! The curve formulas, written once for every backend.
//!
//! Each is a straight line of field operations. The portable backend expands it to Rust, where
//! the compiler checks that every operand is within the bound that its operation requires. An
//! assembly backend expands the same lines to its own macros, and so inherits that check.
//!
//! | Operation | Value | Bounds |
//! |---|---|---|
//! | `add(a, b)`, `sub(a, b)` | a + b, a - b | Wide, Reduced -> Wide |
//! | `mul(a, b)`, `square(a)` | a * b, a^2 | Wide -> Reduced |
//! | `mul_121666_add(a, b)` | 121666 a + b | Wide, Wide -> Reduced |
//! | `select(bit, a, b)` | a if bit is 0, b if it is 1 | Wide, Wide -> Wide |
//!
//! The order is chosen for speed: a CPU overlaps neighbours that are independent.

/// Hands every formula to the macro `$expand`, which turns it into a method of `Arithmetic`.
macro_rules! formulas {
    ($expand:ident) => {
        // RFC 7748, section 5. The sum is the same whichever point comes first, so the
        // conditional swap comes down to choosing which point to double.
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

        // x' = 2 x y / (y^2 - x^2) and y' = (y^2 + x^2) / (2 - y^2 + x^2).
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

        // Hisil, Wong, Carter and Dawson, "Twisted Edwards curves revisited", section 3.1.
        // The formula is complete, because d is not a square.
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

        // The same with Z = 1/2 on the right, so that d is z itself.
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
