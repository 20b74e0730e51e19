// Arithmetic mod p = 2^255 - 19 on four 64-bit limbs, least significant first.
//
//   Wide:     below 2^256, so any limbs
//   Reduced:  below 2^255 + 2^198
//
// An operand is a base and an offset. The base is x0, x1, x2 or sp, which no macro changes; x3 to
// x17 and the flags are scratch. Every macro has read its inputs before it writes, so `out` may be
// one of them. `fe_mul` and `fe_add_scaled` come from a backend's own file.

.macro fe_constant register, value
    movz \register, (\value) & 0xffff
    .irp shift, 16, 32, 48
        movk \register, ((\value) >> \shift) & 0xffff, lsl \shift
    .endr
.endm

.macro fe_load w0, w1, w2, w3, a, a_at
    ldp \w0, \w1, [\a, \a_at]
    ldp \w2, \w3, [\a, \a_at+16]
.endm

// out = x10..x13
.macro fe_store out, out_at
    stp x10, x11, [\out, \out_at]
    stp x12, x13, [\out, \out_at+16]
.endm

// Addition or subtraction, with a wrap at 2^256 put right by 2^256 = 38. After a wrap the
// limbs are at least 2^255 - 2^198 from wrapping again, because b is Reduced.
.macro fe_add_or_sub first, rest, wrapped, out, out_at, a, a_at, b, b_at
    fe_load x10, x11, x12, x13, \a, \a_at
    fe_load x3, x4, x5, x6, \b, \b_at
    mov x8, 38
    \first\()s x10, x10, x3
    \rest\()s x11, x11, x4
    \rest\()s x12, x12, x5
    \rest\()s x13, x13, x6
    csel x8, x8, xzr, \wrapped
    \first\()s x10, x10, x8
    \rest\()s x11, x11, xzr
    \rest\()s x12, x12, xzr
    \rest x13, x13, xzr
    fe_store \out, \out_at
.endm

// out = a + b.  Wide, Reduced -> Wide
.macro fe_add operands:vararg
    fe_add_or_sub add, adc, cs, \operands
.endm

// out = a - b.  Wide, Reduced -> Wide
.macro fe_sub operands:vararg
    fe_add_or_sub sub, sbc, cc, \operands
.endm

// out = a if the word at `bit` is 0, and b otherwise.  Wide, Wide -> Wide
.macro fe_select out, out_at, bit, bit_at, a, a_at, b, b_at
    ldr x8, [\bit, \bit_at]
    fe_load x10, x11, x12, x13, \a, \a_at
    fe_load x3, x4, x5, x6, \b, \b_at
    cmp x8, 0
    csel x10, x10, x3, eq
    csel x11, x11, x4, eq
    csel x12, x12, x5, eq
    csel x13, x13, x6, eq
    fe_store \out, \out_at
.endm

// w0..w4 = w0..w3 + x7 * (b0, b1, b2, b3), exactly: the sum is below 2^320.
.macro fe_row w0, w1, w2, w3, w4, b0, b1, b2, b3
    mul x8, x7, \b0
    mul x9, x7, \b1
    adds \w0, \w0, x8
    mul x8, x7, \b2
    adcs \w1, \w1, x9
    mul x9, x7, \b3
    adcs \w2, \w2, x8
    umulh \w4, x7, \b3
    adcs \w3, \w3, x9
    umulh x8, x7, \b0
    adc \w4, \w4, xzr
    umulh x9, x7, \b1
    adds \w1, \w1, x8
    umulh x8, x7, \b2
    adcs \w2, \w2, x9
    adcs \w3, \w3, x8
    adc \w4, \w4, xzr
.endm

// x10..x13 = x10..x13 + 2^256 x3, by 2^255 = 19.  Requires x3 < 2^18.  -> Reduced
.macro fe_fold
    extr x3, x3, x13, 63
    and x13, x13, (1 << 63) - 1
    mov x7, 19
    umull x3, w3, w7
    adds x10, x10, x3
    adcs x11, x11, xzr
    adcs x12, x12, xzr
    adc x13, x13, xzr
.endm

// out = x10..x17, by 2^256 = 38.  Any 512 bits -> Reduced
.macro fe_reduce out, out_at
    mov x7, 38
    fe_add_scaled
    fe_fold
    fe_store \out, \out_at
.endm

// out = a^2.  Wide -> Reduced
// Ten products. Karatsuba would save only one.
.macro fe_square out, out_at, a, a_at
    fe_load x3, x4, x5, x6, \a, \a_at

    // x11..x16 = the six products a[i] * a[j] with i < j, which sum to below 2^448.
    mul x11, x3, x4
    umulh x12, x3, x4
    mul x13, x3, x6
    umulh x14, x3, x6
    mul x15, x5, x6
    umulh x16, x5, x6
    mul x8, x3, x5
    umulh x9, x3, x5
    adds x12, x12, x8
    adcs x13, x13, x9
    mul x8, x4, x6
    umulh x9, x4, x6
    adcs x14, x14, x8
    adcs x15, x15, x9
    adc x16, x16, xzr
    mul x8, x4, x5
    umulh x9, x4, x5
    adds x13, x13, x8
    adcs x14, x14, x9
    adcs x15, x15, xzr
    adc x16, x16, xzr

    // Double them, and add the four squares.
    adds x11, x11, x11
    .irp word, x12, x13, x14, x15, x16
        adcs \word, \word, \word
    .endr
    umulh x17, x6, x6
    adc x17, x17, xzr
    mul x10, x3, x3
    umulh x9, x3, x3
    adds x11, x11, x9
    mul x8, x4, x4
    umulh x9, x4, x4
    adcs x12, x12, x8
    adcs x13, x13, x9
    mul x8, x5, x5
    umulh x9, x5, x5
    adcs x14, x14, x8
    adcs x15, x15, x9
    mul x8, x6, x6
    adcs x16, x16, x8
    adc x17, x17, xzr
    fe_reduce \out, \out_at
.endm

// out = 121666 * a + b.  Wide, Wide -> Reduced
.macro fe_mul_121666_add out, out_at, a, a_at, b, b_at
    fe_load x14, x15, x16, x17, \a, \a_at
    fe_load x10, x11, x12, x13, \b, \b_at
    movz x7, 121666 & 0xffff
    movk x7, 121666 >> 16, lsl 16
    fe_add_scaled
    fe_fold
    fe_store \out, \out_at
.endm

// out = x10..x13 mod m, for x10..x13 < 2 m. The words of m are in registers other than x3..x6.
.macro fe_reduce_once out, m0, m1, m2, m3
    subs x3, x10, \m0
    sbcs x4, x11, \m1
    sbcs x5, x12, \m2
    sbcs x6, x13, \m3
    csel x10, x3, x10, cs
    csel x11, x4, x11, cs
    csel x12, x5, x12, cs
    csel x13, x6, x13, cs
    fe_store \out, 0
.endm

// x14, x15, x15, x16 = p
.macro fe_load_p
    mov x14, -19
    mov x15, -1
    mov x16, (1 << 63) - 1
.endm

// out = a.  Wide -> below p
.macro fe_canonical out, a
    fe_load x10, x11, x12, x13, \a, 0
    mov x3, 0
    fe_fold
    fe_load_p
    fe_reduce_once \out, x14, x15, x15, x16
.endm

// Moves the low `bits` bits of `next` to the top of `word`, where there is room for them.
.macro fe_repack word, next, bits
    add \word, \word, \next, lsl 64 - \bits
    lsr \next, \next, \bits
.endm

// out = a, by way of a + 16 p = a + 2^259 - 304 > 0.  Five signed limbs of 60 bits -> Reduced
.macro fe_from_signed out, a
    fe_load x10, x11, x12, x13, \a, 0
    ldr x3, [\a, 32]
    add x3, x3, 1 << 19
    fe_repack x10, x11, 4
    fe_repack x11, x12, 8
    fe_repack x12, x13, 12
    fe_repack x13, x3, 16
    subs x10, x10, 304
    sbcs x11, x11, xzr
    sbcs x12, x12, xzr
    sbcs x13, x13, xzr
    sbc x3, x3, xzr
    fe_fold
    fe_store \out, 0
.endm

// Several routines can land in one assembler file, and each brings these definitions.
.macro fe_forget_macros
    .irp name, constant, load, store, add_or_sub, add, sub, select, row, fold, reduce, square, mul_121666_add, reduce_once, load_p, canonical, repack, from_signed
        .purgem fe_\name
    .endr
.endm
