// The multiplication of `field.s`, for cores whose 64-bit multiplier is slow. `field.s` gives the
// conventions, but `fe_mul` here also changes x19 to x28.
//
// A multiplication takes 12 products of 64 by 64 bits, where `schoolbook.s` takes 20. One level of
// Karatsuba's method saves four, and the reduction saves four more by using 32-bit multiplications.

// Pushes the callee-saved registers x19 to x28, which moves sp down by 80 bytes.
// The stores go to descending addresses after the first, because the proofs treat four words stored
// at ascending addresses as a field element.
.macro fe_save
    stp x19, x20, [sp, -80]!
    stp x27, x28, [sp, 64]
    stp x25, x26, [sp, 48]
    stp x23, x24, [sp, 32]
    stp x21, x22, [sp, 16]
.endm

// Pops the registers that `fe_save` pushed.
.macro fe_restore
    ldp x21, x22, [sp, 16]
    ldp x23, x24, [sp, 32]
    ldp x25, x26, [sp, 48]
    ldp x27, x28, [sp, 64]
    ldp x19, x20, [sp], 80
.endm

// Multiplies the limb in register number n by x7, and adds the carry x3. Requires x7 < 2^18.
// The limb is split into 32-bit halves, and the result is left in three parts:
//
//   x7 * (old xn) + (old x3) = xn + middle + 2^64 x3
.macro fe_scale_limb n, middle
    lsr x8, x\n, 32
    umull x8, w8, w7
    umaddl x\n, w\n, w7, x3
    lsl \middle, x8, 32
    lsr x3, x8, 32
.endm

// x10..x13 + 2^256 x3 = x10..x13 + x7 * x14..x17, exactly. Requires x7 < 2^18.
// Only 32-bit multiplications are used, which are fast even on these cores. Changes x4 to x6, x8,
// x9 and x14 to x17.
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

// d0..d1 = |a0..a1 - b0..b1|, for numbers of two limbs. `sign` = all ones if a < b, and zero
// otherwise. Changes x8 and x9.
.macro fe_distance d0, d1, sign, a0, a1, b0, b1
    subs x8, \b0, \a0
    sbc x9, \b1, \a1
    subs \d0, \a0, \b0
    sbcs \d1, \a1, \b1
    csel \d0, \d0, x8, cs
    csel \d1, \d1, x9, cs
    csetm \sign, cc
.endm

// w0..w3 = a0..a1 * b0..b1, by schoolbook multiplication. Changes x8 and x9.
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
//
// With B = 2^128, write a = a0 + B a1 and b = b0 + B b1. The middle term of the product is a0
// b1 + a1 b0 = a0 b0 + a1 b1 + (a0 - a1) (b1 - b0), so three half-size products are enough:
//
//   a b = (1 + B) (a0 b0 + B a1 b1) + B (a0 - a1) (b1 - b0)
//
// The last product is taken of absolute values, and its sign is applied with a mask.
//
//   x3..x6, x25..x28     a and b
//   x21..x22, x23..x24   |a0 - a1| and |b1 - b0|
//   x19, x20             the signs of those differences, as masks
//   x10..x17             the 512-bit product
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

    // x10..x17 = (1 + B) (a0 b0 + B a1 b1). Sums may wrap mod 2^512 from here, since a b < 2^512.
    adds x12, x14, x10
    adcs x13, x15, x11
    adcs x14, x14, x16
    adcs x15, x15, x17
    adcs x16, x16, xzr
    adc x17, x17, xzr

    // Add B (a0 - a1) (b1 - b0). If it is negative, x19 is all ones: EOR then complements the
    // product, CMN sets the carry that completes the negation, and x19 extends the sign.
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
