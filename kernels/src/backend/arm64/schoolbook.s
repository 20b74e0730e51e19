// The multiplication of `field.s`, for cores whose 64-bit multiplier is fast. It computes all 16
// products of limbs, and so needs few other instructions. `field.s` gives the conventions.

// This multiplication uses no callee-saved register, so `fe_save` and `fe_restore` are empty.
.macro fe_save
.endm

.macro fe_restore
.endm

// x10..x13 + 2^256 x3 = x10..x13 + x7 * x14..x17, exactly. Changes x8 and x9.
.macro fe_add_scaled
    fe_row x10, x11, x12, x13, x3, x14, x15, x16, x17
.endm

// out = a * b.  Wide, Wide -> Reduced
//
// With b in x3..x6 and each limb a[i] in x7 in turn, the rows a[i] * b are summed into x10..x17.
.macro fe_mul out, out_at, a, a_at, b, b_at
    fe_load x3, x4, x5, x6, \b, \b_at
    ldr x7, [\a, \a_at]
    mul x10, x7, x3
    umulh x11, x7, x3
    mul x8, x7, x4
    umulh x12, x7, x4
    adds x11, x11, x8
    mul x9, x7, x5
    umulh x13, x7, x5
    adcs x12, x12, x9
    mul x8, x7, x6
    umulh x14, x7, x6
    adcs x13, x13, x8
    adc x14, x14, xzr
    ldr x7, [\a, \a_at+8]
    fe_row x11, x12, x13, x14, x15, x3, x4, x5, x6
    ldr x7, [\a, \a_at+16]
    fe_row x12, x13, x14, x15, x16, x3, x4, x5, x6
    ldr x7, [\a, \a_at+24]
    fe_row x13, x14, x15, x16, x17, x3, x4, x5, x6
    fe_reduce \out, \out_at
.endm

.macro fe_forget_multiplier
    .irp name, save, restore, add_scaled, mul
        .purgem fe_\name
    .endr
.endm
