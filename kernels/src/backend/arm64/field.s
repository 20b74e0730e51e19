// Arithmetic mod p = 2^255 - 19. A field element is four 64-bit limbs, least significant first, and
// "x10..x13" is the number whose limbs are in x10, x11, x12 and x13. An element has one of two
// ranges:
//
//   Wide      below 2^256, so the limbs may have any value
//   Reduced   below 2^255 + 2^198
//
// A macro's comment gives the ranges as "inputs -> output". Equations between elements hold mod p.
//
// An element operand is a base register and a byte offset, such as `a, a_at`. A macro reads all of
// its inputs before it writes, so `out` may be the address of an input.
//
//   x0, x1, x2, sp   bases of operands; the macros of this file do not change them
//   x3 to x17        scratch, as are the flags
//   x18              never used, because Apple's systems and Windows reserve it
//
// `schoolbook.s` or `karatsuba.s` supplies `fe_mul`, `fe_add_scaled`, `fe_save` and `fe_restore`.

// register = the 64-bit constant `value`, in four instructions whatever the value is.
.macro fe_constant register, value
    movz \register, (\value) & 0xffff
    .irp shift, 16, 32, 48
        movk \register, ((\value) >> \shift) & 0xffff, lsl \shift
    .endr
.endm

// w0..w3 = a
.macro fe_load w0, w1, w2, w3, a, a_at
    ldp \w0, \w1, [\a, \a_at]
    ldp \w2, \w3, [\a, \a_at+16]
.endm

// out = x10..x13
.macro fe_store out, out_at
    stp x10, x11, [\out, \out_at]
    stp x12, x13, [\out, \out_at+16]
.endm

// out = a + b or a - b. `first` and `rest` are the instructions for limb 0 and for the other limbs,
// and `wrapped` is the condition code for a carry or a borrow.
//
// A carry or borrow out of the top limb is worth 2^256 = 38, so 38 is then added or subtracted.
// That correction cannot wrap again, because b is Reduced: a carry leaves a value below
// 2^255 + 2^198, and a borrow leaves a value above 2^255 - 2^198.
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

// out = a if the word at address `bit` is 0, and b otherwise.  Wide, Wide -> Wide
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

// w0..w4 = w0..w3 + x7 * b0..b3, exactly, since the sum is below 2^320.
// One chain of carries adds the low halves of the four products, and a second adds the high halves.
// Changes x8 and x9.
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

// x10..x13 = x10..x13 + 2^256 x3. Requires x3 < 2^18.  -> Reduced
//
// Write the input as l + 2^255 h, with l < 2^255 and h < 2^19. Since 2^255 = 19, the result is
// l + 19 h, which is below 2^255 + 2^24. Changes x3 and x7.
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

// out = x10..x17.  Any 512 bits -> Reduced
//
// Write the input as l + 2^256 h. Since 2^256 = 38, it equals l + 38 h, whose fifth limb is at most
// 38 and so is small enough for `fe_fold`.
.macro fe_reduce out, out_at
    mov x7, 38
    fe_add_scaled
    fe_fold
    fe_store \out, \out_at
.endm

// out = a^2.  Wide -> Reduced
//
// Each product a[i] * a[j] with i < j occurs twice in the square. Computing those six products once
// and doubling their sum takes 10 multiplications instead of 16. Karatsuba's method would save only
// one more, so both backends use this macro.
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

    // x10..x17 = a^2: twice x11..x16, plus the four squares a[i]^2.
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

// Stores x10..x13 mod m at the register `out`. Requires x10..x13 < 2 m, and the limbs m0..m3 of m
// in registers other than x3 to x6. The macro keeps the difference x10..x13 - m unless it borrows.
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

// Loads the limbs of p into x14, x15, x15 and x16. The two middle limbs are equal and share x15.
.macro fe_load_p
    mov x14, -19
    mov x15, -1
    mov x16, (1 << 63) - 1
.endm

// out = the least residue of a, where both operands are registers with no offset.  Wide -> below p
// Folding bit 255 leaves less than 2 p, so one conditional subtraction finishes the reduction.
.macro fe_canonical out, a
    fe_load x10, x11, x12, x13, \a, 0
    mov x3, 0
    fe_fold
    fe_load_p
    fe_reduce_once \out, x14, x15, x15, x16
.endm

// Moves the low `bits` bits of `next` into the top `bits` bits of `word`, which must be zero.
.macro fe_repack word, next, bits
    add \word, \word, \next, lsl 64 - \bits
    lsr \next, \next, \bits
.endm

// out = a, where a is a `Signed`: five limbs in radix 2^60, with |a| <= 11 p.  -> Reduced
// Both operands are registers with no offset.
//
// Adding 16 p = 2^259 - 304 makes the value positive. The 2^259 goes into the top limb, whose
// weight is 2^240, as 2^19. The limbs are then repacked in radix 2^64, and the 304 is subtracted.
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

// Undefines this file's macros, so that the next routine can include the file again.
.macro fe_forget_macros
    .irp name, constant, load, store, add_or_sub, add, sub, select, row, fold, reduce, square, mul_121666_add, reduce_once, load_p, canonical, repack, from_signed
        .purgem fe_\name
    .endr
.endm
