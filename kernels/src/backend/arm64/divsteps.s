// divsteps(state): applies 60 divsteps to an `Inversion`, which holds zeta and the integers f, g, d
// and e. Each integer has five limbs in radix 2^60. `field/invert.rs` defines the divstep.
//
// A divstep is linear in f and g, so i steps amount to a matrix (u v; q r) of integers:
//
//   2^i f' = u f + v g        2^i g' = q f + r g
//
// The matrix depends only on zeta and the low i bits of f and g. So the routine finds the matrix
// from single words, and then applies it once to the whole of (f, g), and mod p to (d, e).
//
// The steps run in three batches of 20. A batch starts from 20 bits of f and of g, and packs each
// into one word with its row of the matrix. One addition or shift then updates the number and the
// row together. After i steps of a batch,
//
//   x8 = f + 2^(20 - i) * (2^20 u + 2^41 v)      x9 = g + 2^(20 - i) * (2^20 q + 2^41 r)
//
// With n the number of steps before the current batch (0, 20 or 40), the other registers are:
//
//   x0                   state
//   x1                   zeta = -(delta + 1/2), which is negative exactly if delta > 0
//   x10, x11             2^n f and 2^n g, mod 2^64
//   x2                   44 - n, the shift that moves the batch's 20 bits to the top of a word
//   (x12 x13; x14 x15)   the matrix of the first n steps

// Splits the word f + 2^20 u + 2^41 v, which arrives in register `v`, into u and v.
// Requires x5 = 2^40 - 2^19.
//
// Here -2^19 <= f < 2^19 and -2^20 < u <= 2^20. Subtracting 2^19 therefore leaves u - 1 in bits 20
// to 40, as a signed number. Adding x5 instead makes the part below 2^41 non-negative, which leaves
// v in the bits above.
.macro unpack_row u, v
    sub \u, \v, 1 << 19
    lsl \u, \u, 23
    asr \u, \u, 43
    add \u, \u, 1
    add \v, \v, x5
    asr \v, \v, 41
.endm

// (a, b) = (u a + v b, q a + r b) mod 2^64, for the batch's matrix (u v; q r) = (x3 x8; x4 x9).
// Changes x5 and x6.
.macro apply_batch a, b
    mul x5, \a, x4
    mul x6, \b, x8
    madd \a, \a, x3, x6
    madd \b, \b, x9, x5
.endm

// high:low += factor * word, all signed. Changes x3 and x4.
.macro accumulate low, high, factor, word
    mul x3, \word, \factor
    smulh x4, \word, \factor
    adds \low, \low, x3
    adc \high, \high, x4
.endm

// high:low += limb i of m p, where m is in the register `multiple`. Requires x7 = 1 / 19 mod 2^60.
//
// In radix 2^60, p has only two limbs that are not zero: -19 in limb 0, and 2^15 in limb 4. At limb
// 0 the macro chooses m = low / 19 mod 2^60, so that adding m p clears the low 60 bits.
.macro add_multiple_of_p i, low, high, multiple
    .if \i == 0
        mul \multiple, x7, \low
        and \multiple, \multiple, (1 << 60) - 1
        mov x4, 19
        mul x3, x4, \multiple
        umulh x4, x4, \multiple
        subs \low, \low, x3
        sbc \high, \high, x4
    .elseif \i == 4
        lsr x4, \multiple, 64 - 15
        adds \low, \low, \multiple, lsl 15
        adc \high, \high, x4
    .endif
.endm

// Stores the low 60 bits of high:low as limb i - 1 of the integer at offset `number` of the state,
// and shifts high:low right by 60 bits. Limb 0 is zero and is dropped, which divides the integer by
// 2^60. After limb 4, what remains is the signed top limb.
.macro emit_limb i, low, high, number
    .if \i > 0
        and x3, \low, (1 << 60) - 1
        str x3, [x0, \number+8*(\i-1)]
    .endif
    extr \low, \high, \low, 60
    .if \i < 4
        asr \high, \high, 60
    .else
        str \low, [x0, \number+32]
    .endif
.endm

// (a, b) = (x12 a + x13 b, x14 a + x15 b) / 2^60, for the integers at offsets `a` and `b`.
// The division is exact if `mod_p` is 0, and mod p if `mod_p` is 1. Requires x7 = 1 / 19 mod 2^60.
//
//   x9:x8, x11:x10   the running sums for a and for b
//   x16, x17         the multiples of p that are added to a and to b
.macro apply_round a, b, mod_p
    .irp word, x8, x9, x10, x11
        mov \word, 0
    .endr
    .irp i, 0, 1, 2, 3, 4
        ldr x5, [x0, \a+8*\i]
        ldr x6, [x0, \b+8*\i]
        accumulate x8, x9, x12, x5
        accumulate x8, x9, x13, x6
        accumulate x10, x11, x14, x5
        accumulate x10, x11, x15, x6
        .if \mod_p
            add_multiple_of_p \i, x8, x9, x16
            add_multiple_of_p \i, x10, x11, x17
        .endif
        emit_limb \i, x8, x9, \a
        emit_limb \i, x10, x11, \b
    .endr
.endm

    ldr x1, [x0, {zeta}]
    ldr x10, [x0, {f}]
    ldr x11, [x0, {g}]
    mov x12, 1
    mov x13, 0
    mov x14, 0
    mov x15, 1
    mov x2, 44

2:
    // Take the batch's 20 bits of f and g, sign-extended, and pack them with the identity matrix.
    lsl x3, x10, x2
    lsl x4, x11, x2
    asr x3, x3, 44
    asr x4, x4, 44
    mov x5, 1 << 40
    mov x6, 1 << 61
    add x8, x3, x5
    add x9, x4, x6

    // Each step computes g + f, g - f and g, and selects with CSEL, so that nothing branches.
    // A swap takes delta to 1 - delta, which takes zeta to ~zeta - 1. Otherwise zeta drops by 1.
    .rept 20
        add x3, x9, x8
        sub x4, x9, x8
        asr x5, x1, 63          // all ones if delta > 0
        cmp x5, 0
        csel x3, x4, x3, ne
        csel x6, x9, x8, ne
        tst x9, 1
        csel x3, x3, x9, ne
        csel x8, x6, x8, ne
        csel x5, x5, xzr, ne    // all ones if f and g swap
        eor x1, x1, x5
        sub x1, x1, 1
        asr x9, x3, 1
    .endr

    // Apply the batch's matrix to the low words, and to both columns of the matrix so far.
    mov x5, (1 << 40) - (1 << 19)
    unpack_row x3, x8
    unpack_row x4, x9
    apply_batch x10, x11
    apply_batch x12, x14
    apply_batch x13, x15
    subs x2, x2, 20
    b.pl 2b

    str x1, [x0, {zeta}]
    fe_constant x7, {inverse_of_19}
    apply_round {f}, {g}, 0
    apply_round {d}, {e}, 1
    ret

.irp name, unpack_row, apply_batch, accumulate, add_multiple_of_p, emit_limb, apply_round
    .purgem \name
.endr
