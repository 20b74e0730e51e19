// a * b / 2^256 mod L, by Montgomery's method.
//
//   x0 result    x1 a    x3..x6 b    x16, x17, xzr, x2 L

// w1..w4 = (w0..w3 + (limb i of a) * b + a multiple of L) / 2^64, which stays below 2 L.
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
