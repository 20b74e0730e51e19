// Multiplication for a core whose 64-bit multiplier is slow: 12 wide products in place of 20.

// Downwards, since the proofs take four words stored upwards for a field element.
.macro fe_save
    stp x19, x20, [sp, -80]!
    stp x27, x28, [sp, 64]
    stp x25, x26, [sp, 48]
    stp x23, x24, [sp, 32]
    stp x21, x22, [sp, 16]
.endm

.macro fe_restore
    ldp x21, x22, [sp, 16]
    ldp x23, x24, [sp, 32]
    ldp x25, x26, [sp, 48]
    ldp x27, x28, [sp, 64]
    ldp x19, x20, [sp], 80
.endm

// With n the number of a register: x7 * xn + x3 = xn + `middle` + 2^64 x3, all new on the right.
.macro fe_scale_limb n, middle
    lsr x8, x\n, 32
    umull x8, w8, w7
    umaddl x\n, w\n, w7, x3
    lsl \middle, x8, 32
    lsr x3, x8, 32
.endm

// x10..x13, x3 = x10..x13 + x7 * x14..x17, for x7 < 2^18. Products of 32 bits are still fast.
.macro fe_add_scaled
    mov x3, 0
    fe_scale_limb 14, x4
    fe_scale_limb 15, x5
    fe_scale_limb 16, x6
    fe_scale_limb 17, x9
    adds x10, x10, x14
    adcs x11, x11, x15
    adcs x12, x12, x16
    adcs x13, x13, x17
    adc x3, x3, xzr
    adds x10, x10, x4
    adcs x11, x11, x5
    adcs x12, x12, x6
    adcs x13, x13, x9
    adc x3, x3, xzr
.endm

// d0, d1 = |a - b|, and `sign` = all ones if a < b.
.macro fe_distance d0, d1, sign, a0, a1, b0, b1
    subs x8, \b0, \a0
    sbc x9, \b1, \a1
    subs \d0, \a0, \b0
    sbcs \d1, \a1, \b1
    csel \d0, \d0, x8, cs
    csel \d1, \d1, x9, cs
    csetm \sign, cc
.endm

// w0..w3 = (a0, a1) * (b0, b1)
.macro fe_half_product w0, w1, w2, w3, a0, a1, b0, b1
    mul \w0, \a0, \b0
    umulh \w1, \a0, \b0
    mul \w2, \a1, \b1
    umulh \w3, \a1, \b1
    .irp factors, "\a0, \b1", "\a1, \b0"
        mul x8, \factors
        umulh x9, \factors
        adds \w1, \w1, x8
        adcs \w2, \w2, x9
        adc \w3, \w3, xzr
    .endr
.endm

// out = a * b.  Wide, Wide -> Reduced
// With B = 2^128, a = a0 + B a1 and b = b0 + B b1,
//
//   a b = (1 + B) (a0 b0 + B a1 b1) + B (a0 - a1) (b1 - b0)
.macro fe_mul out, out_at, a, a_at, b, b_at
    fe_load x3, x4, x5, x6, \a, \a_at
    fe_load x25, x26, x27, x28, \b, \b_at
    fe_distance x21, x22, x19, x3, x4, x5, x6
    fe_distance x23, x24, x20, x27, x28, x25, x26
    fe_half_product x10, x11, x12, x13, x3, x4, x25, x26
    fe_half_product x14, x15, x16, x17, x5, x6, x27, x28

    // x10, x11, x14..x17 = a0 b0 + B a1 b1
    adds x14, x14, x12
    adcs x15, x15, x13
    adcs x16, x16, xzr
    adc x17, x17, xzr

    // x10..x17 = that times 1 + B. From here the sums are mod 2^512, which a b is below.
    adds x12, x14, x10
    adcs x13, x15, x11
    adcs x14, x14, x16
    adcs x15, x15, x17
    adcs x16, x16, xzr
    adc x17, x17, xzr

    // The last term, in two's complement.
    fe_half_product x3, x4, x5, x6, x21, x22, x23, x24
    eor x19, x19, x20
    .irp word, x3, x4, x5, x6
        eor \word, \word, x19
    .endr
    cmn x19, 1
    adcs x12, x12, x3
    adcs x13, x13, x4
    adcs x14, x14, x5
    adcs x15, x15, x6
    adcs x16, x16, x19
    adc x17, x17, x19
    fe_reduce \out, \out_at
.endm

.macro fe_forget_multiplier
    .irp name, save, restore, scale_limb, add_scaled, distance, half_product, mul
        .purgem fe_\name
    .endr
.endm
