// Multiplication for a core whose 64-bit multiplier is fast: every product, and few other steps.

// It needs none of the caller's registers.
.macro fe_save
.endm

.macro fe_restore
.endm

// x10..x13, x3 = x10..x13 + x7 * x14..x17
.macro fe_add_scaled
    fe_row x10, x11, x12, x13, x3, x14, x15, x16, x17
.endm

// out = a * b.  Wide, Wide -> Reduced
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
