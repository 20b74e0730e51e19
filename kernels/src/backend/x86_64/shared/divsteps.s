// A round of 60 divsteps on the `Inversion` at rdi.
//
// The steps depend only on the low bits of f and g. They run in three batches of 20, in which
// one word holds 20 bits of f or g together with its row of the batch's matrix. After i steps,
//
//   r8 = f + 2^(20 - i) * (2^20 u + 2^41 v)      r9 = g + 2^(20 - i) * (2^20 q + 2^41 r)
//
// The product of the three matrices is then applied to the whole of f, g, d and e.
//
//   rsi zeta    r10, r11 the low words of f and g, times 2^(steps before this batch)
//   rbp 44 - (steps before this batch)    r12, r13, r14, r15 the product so far, by rows

// u, v = the row packed in `v`.
.macro unpack_row u, v
    lea \u, [\v-(1<<19)]
    shl \u, 23
    sar \u, 43
    add \u, 1
    add \v, rdx
    sar \v, 41
.endm

// (a, b) = (rax a + r8 b, rcx a + r9 b) mod 2^64.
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

// high:low += factor * (the word at `word`), all signed.
.macro accumulate low, high, factor, word
    mov rax, [\word]
    imul \factor
    add \low, rax
    adc \high, rdx
.endm

// Adds limb i of `multiple` * p, where limb 0 sets `multiple` so as to clear the low 60 bits.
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

// Stores the low 60 bits of high:low one limb down, and keeps the rest.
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

// (a, b) = (r12 a + r13 b, r14 a + r15 b) / 2^60, exactly or mod p. Requires rcx = 2^60 - 1.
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

    // Each step works out every outcome, then picks with CMOV.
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
