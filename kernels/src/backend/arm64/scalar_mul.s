// scalar_mul(out, a, b): out = a * b / 2^256 mod L, where L is the order of the base point.
// Requires b < L; a may be any 256 bits. Ensures out < L.
//
// This is Montgomery multiplication, one limb of a at a time. Starting from t = 0, each round sets
//
//   t = (t + a[i] b + m L) / 2^64,   where m = -(t + a[i] b) / L mod 2^64
//
// The choice of m makes the division exact, and t stays below 2 L. After four rounds t = a
// b / 2^256 mod L, and one conditional subtraction brings t below L.
//
//   x0                  out
//   x1                  a
//   x3..x6              the limbs of b, whose address arrives in x2
//   x16, x17, xzr, x2   the limbs of L, whose third limb is zero
//   x10 to x14          t and a carry limb; the roles rotate by one register in each round

// Round i: takes t in w0..w3, and leaves the new t in w1..w4. `factor` is -1 / L mod 2^64.
.macro scalar_round i, w0, w1, w2, w3, w4
    ldr x7, [x1, 8*\i]
    fe_row \w0, \w1, \w2, \w3, \w4, x3, x4, x5, x6
    fe_constant x7, {factor}
    mul x7, x7, \w0
    fe_row \w0, \w1, \w2, \w3, x15, x16, x17, xzr, x2
    add \w4, \w4, x15
.endm

    fe_load x3, x4, x5, x6, x2, 0
    fe_constant x16, {l0}
    fe_constant x17, {l1}
    mov x2, {l3}
    .irp word, x11, x12, x13, x14
        mov \word, 0
    .endr
    scalar_round 0, x11, x12, x13, x14, x10
    scalar_round 1, x12, x13, x14, x10, x11
    scalar_round 2, x13, x14, x10, x11, x12
    scalar_round 3, x14, x10, x11, x12, x13
    fe_reduce_once x0, x16, x17, xzr, x2
    ret

.purgem scalar_round
