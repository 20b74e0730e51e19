// A round of 60 divsteps on the `Inversion` at x0.
//
// The steps depend only on the low bits of f and g. They run in three batches of 20, in which
// one word holds 20 bits of f or g together with its row of the batch's matrix. After i steps,
//
//   x8 = f + 2^(20 - i) * (2^20 u + 2^41 v)      x9 = g + 2^(20 - i) * (2^20 q + 2^41 r)
//
// The product of the three matrices is then applied to the whole of f, g, d and e.
//
//   x1 zeta    x10, x11 the low words of f and g, times 2^(steps before this batch)
//   x2 44 - (steps before this batch)    x12, x13, x14, x15 the product so far, by rows

// u, v = the row packed in `v`.
.macro unpack_row u, v
    sub \u, \v, 1 << 19
    lsl \u, \u, 23
    asr \u, \u, 43
    add \u, \u, 1
    add \v, \v, x5
    asr \v, \v, 41
.endm

// (a, b) = (x3 a + x8 b, x4 a + x9 b) mod 2^64.
.macro apply_batch a, b
    mul x5, \a, x4
    mul x6, \b, x8
    madd \a, \a, x3, x6
    madd \b, \b, x9, x5
.endm

// high:low += factor * word, all signed.
.macro accumulate low, high, factor, word
    mul x3, \word, \factor
    smulh x4, \word, \factor
    adds \low, \low, x3
    adc \high, \high, x4
.endm

// Adds limb i of `multiple` * p, where limb 0 sets `multiple` so as to clear the low 60 bits.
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

// Stores the low 60 bits of high:low one limb down, and keeps the rest.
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

// (a, b) = (x12 a + x13 b, x14 a + x15 b) / 2^60, exactly or mod p. Requires x7 = 1 / 19.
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
    lsl x3, x10, x2
    lsl x4, x11, x2
    asr x3, x3, 44
    asr x4, x4, 44
    mov x5, 1 << 40
    mov x6, 1 << 61
    add x8, x3, x5
    add x9, x4, x6

    // Each step works out every outcome, then picks with CSEL.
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
