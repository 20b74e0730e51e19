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
//   r8 = f + 2^(20 - i) * (2^20 u + 2^41 v)      r9 = g + 2^(20 - i) * (2^20 q + 2^41 r)
//
// With n the number of steps before the current batch (0, 20 or 40), the other registers are:
//
//   rdi                  state
//   rsi                  zeta = -(delta + 1/2), which is negative exactly if delta > 0
//   r10, r11             2^n f and 2^n g, mod 2^64
//   rbp                  44 - n, the shift that moves the batch's 20 bits to the top of a word
//   (r12 r13; r14 r15)   the matrix of the first n steps

// Splits the word f + 2^20 u + 2^41 v, which arrives in register `v`, into u and v.
// Requires rdx = 2^40 - 2^19.
//
// Here -2^19 <= f < 2^19 and -2^20 < u <= 2^20. Subtracting 2^19 therefore leaves u - 1 in bits 20
// to 40, as a signed number. Adding rdx instead makes the part below 2^41 non-negative, which
// leaves v in the bits above.
.macro unpack_row u, v
    lea \u, [\v-(1<<19)]
    shl \u, 23
    sar \u, 43
    add \u, 1
    add \v, rdx
    sar \v, 41
.endm

// (a, b) = (u a + v b, q a + r b) mod 2^64, for the batch's matrix (u v; q r) = (rax r8; rcx r9).
// Changes rbx and rdx.
.macro apply_batch a, b
    mov rdx, \a
    imul rdx, rcx
    mov rbx, \b
    imul rbx, r8
    imul \a, rax
    imul \b, r9
    add \a, rbx
    add \b, rdx
.endm

// high:low += factor * (the word at the address `word`), all signed. Changes rax and rdx.
.macro accumulate low, high, factor, word
    mov rax, [\word]
    imul \factor
    add \low, rax
    adc \high, rdx
.endm

// high:low += limb i of m p, where m is in the register `multiple`. Requires rcx = 2^60 - 1.
//
// In radix 2^60, p has only two limbs that are not zero: -19 in limb 0, and 2^15 in limb 4. At limb
// 0 the macro chooses m = low / 19 mod 2^60, so that adding m p clears the low 60 bits.
.macro add_multiple_of_p i, low, high, multiple
    .if \i == 0
        mov \multiple, {inverse_of_19}
        imul \multiple, \low
        and \multiple, rcx
        mov eax, 19
        mul \multiple
        sub \low, rax
        sbb \high, rdx
    .elseif \i == 4
        mov eax, 1 << 15
        mul \multiple
        add \low, rax
        adc \high, rdx
    .endif
.endm

// Stores the low 60 bits of high:low as limb i - 1 of the integer at `number`, and shifts high:low
// right by 60 bits. Limb 0 is zero and is dropped, which divides the integer by 2^60. After limb 4,
// what remains is the signed top limb. Requires rcx = 2^60 - 1.
.macro emit_limb i, low, high, number
    .if \i > 0
        mov rax, \low
        and rax, rcx
        mov [\number+8*(\i-1)], rax
    .endif
    shrd \low, \high, 60
    .if \i < 4
        sar \high, 60
    .else
        mov [\number+32], \low
    .endif
.endm

// (a, b) = (r12 a + r13 b, r14 a + r15 b) / 2^60, for the five-limb integers at `a` and `b`.
// The division is exact if `mod_p` is 0, and mod p if `mod_p` is 1. Requires rcx = 2^60 - 1.
//
//   r9:r8, r11:r10   the running sums for a and for b
//   rbx, rbp         the multiples of p that are added to a and to b
.macro apply_round a, b, mod_p
    .irp word, r8d, r9d, r10d, r11d
        xor \word, \word
    .endr
    .irp i, 0, 1, 2, 3, 4
        accumulate r8, r9, r12, \a+8*\i
        accumulate r8, r9, r13, \b+8*\i
        accumulate r10, r11, r14, \a+8*\i
        accumulate r10, r11, r15, \b+8*\i
        .if \mod_p
            add_multiple_of_p \i, r8, r9, rbx
            add_multiple_of_p \i, r10, r11, rbp
        .endif
        emit_limb \i, r8, r9, \a
        emit_limb \i, r10, r11, \b
    .endr
.endm

    fe_enter 0
    mov rsi, [rdi+{zeta}]
    mov r10, [rdi+{f}]
    mov r11, [rdi+{g}]
    mov r12d, 1
    xor r13d, r13d
    xor r14d, r14d
    mov r15d, 1
    mov ebp, 44

2:
    // Take the batch's 20 bits of f and g, sign-extended, and pack them with the identity matrix.
    mov ecx, ebp
    mov rax, r10
    mov rdx, r11
    shl rax, cl
    shl rdx, cl
    sar rax, 44
    sar rdx, 44
    mov rbx, 1 << 40
    lea r8, [rax+rbx]
    mov rcx, 1 << 61
    xor ebx, ebx
    lea r9, [rdx+rcx]

    // Each step computes g + f, g - f and g, and selects with CMOV, so that nothing branches.
    // A swap takes delta to 1 - delta, which takes zeta to ~zeta - 1. Otherwise zeta drops by 1.
    .rept 20
        lea rax, [r9+r8]
        mov rcx, r9
        sub rcx, r8
        mov rdx, rsi
        sar rdx, 63             // all ones if delta > 0
        cmovnz rax, rcx
        test r9b, 1
        cmovz rax, r9
        cmovz rdx, rbx          // all ones if f and g swap
        xor rsi, rdx
        test rdx, rdx
        cmovnz r8, r9
        sub rsi, 1
        sar rax, 1
        mov r9, rax
    .endr

    // Apply the batch's matrix to the low words, and to both columns of the matrix so far.
    mov rdx, (1 << 40) - (1 << 19)
    unpack_row rax, r8
    unpack_row rcx, r9
    apply_batch r10, r11
    apply_batch r12, r14
    apply_batch r13, r15
    sub ebp, 20
    jns 2b

    mov [rdi+{zeta}], rsi
    mov rcx, (1 << 60) - 1
    apply_round rdi+{f}, rdi+{g}, 0
    apply_round rdi+{d}, rdi+{e}, 1
    fe_leave 0

.irp name, unpack_row, apply_batch, accumulate, add_multiple_of_p, emit_limb, apply_round
    .purgem \name
.endr
