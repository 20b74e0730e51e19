// Arithmetic mod p = 2^255 - 19 on four 64-bit limbs, least significant first.
//
//   Wide:     below 2^256, so any limbs
//   Reduced:  below 2^255 + 2^198
//
// Operands are addresses based on rdi, rsi, rbp or rsp, which no macro changes. All other
// registers and the flags are scratch. Every macro has read its inputs before it writes, so
// `out` may be one of them. Each backend supplies fe_row, fe_mul and fe_square.

.macro fe_enter frame
    .irp register, rbx, rbp, r12, r13, r14, r15
        push \register
    .endr
    .if \frame
        sub rsp, \frame
    .endif
.endm

.macro fe_leave frame
    .if \frame
        add rsp, \frame
    .endif
    .irp register, r15, r14, r13, r12, rbp, rbx
        pop \register
    .endr
    ret
.endm

// r8..r11 = a
.macro fe_load a
    mov r8, [\a]
    mov r9, [\a+8]
    mov r10, [\a+16]
    mov r11, [\a+24]
.endm

// out = r8..r11
.macro fe_store out
    mov [\out], r8
    mov [\out+8], r9
    mov [\out+16], r10
    mov [\out+24], r11
.endm

// Addition or subtraction, with a wrap at 2^256 put right by 2^256 = 38. After a wrap the
// limbs are at least 2^255 - 2^198 from wrapping again, because b is Reduced.
.macro fe_add_or_sub first, rest, out, a, b
    xor ecx, ecx
    mov eax, 38
    fe_load \a
    \first r8, [\b]
    \rest r9, [\b+8]
    \rest r10, [\b+16]
    \rest r11, [\b+24]
    cmovnc eax, ecx
    \first r8, rax
    \rest r9, rcx
    \rest r10, rcx
    \rest r11, rcx
    fe_store \out
.endm

// out = a + b.  Wide, Reduced -> Wide
.macro fe_add out, a, b
    fe_add_or_sub add, adc, \out, \a, \b
.endm

// out = a - b.  Wide, Reduced -> Wide
.macro fe_sub out, a, b
    fe_add_or_sub sub, sbb, \out, \a, \b
.endm

// out = a if the word at `bit` is 0, and b otherwise.  Wide, Wide -> Wide
// CMOV loads its operand either way.
.macro fe_select out, bit, a, b
    fe_load \a
    cmp qword ptr [\bit], 0
    cmovne r8, [\b]
    cmovne r9, [\b+8]
    cmovne r10, [\b+16]
    cmovne r11, [\b+24]
    fe_store \out
.endm

// a = p - a if rax is not zero.  Below p -> Reduced
.macro fe_negate_if a
    mov r8, -19
    mov r9, -1
    mov r10, -1
    mov r11, 0x7fffffffffffffff
    sub r8, [\a]
    sbb r9, [\a+8]
    sbb r10, [\a+16]
    sbb r11, [\a+24]
    test rax, rax
    cmovz r8, [\a]
    cmovz r9, [\a+8]
    cmovz r10, [\a+16]
    cmovz r11, [\a+24]
    fe_store \a
.endm

// out = r8..r12, by 2^255 = 19.  Requires r12 < 2^18 and rcx = 0.  -> Reduced
.macro fe_fold out
    btr r11, 63
    adc r12, r12
    imul r12, r12, 19
    add r8, r12
    adc r9, rcx
    adc r10, rcx
    adc r11, rcx
    fe_store \out
.endm

// out = r8..r15, by 2^256 = 38.  Any 512 bits -> Reduced
.macro fe_reduce out
    mov edx, 38
    fe_row r8, r9, r10, r11, r12, r12, r13, r14, r15
    fe_fold \out
.endm

// out = 121666 * a + b.  Wide, Wide -> Reduced
.macro fe_mul_121666_add out, a, b
    fe_load \b
    mov edx, 121666
    fe_row r8, r9, r10, r11, r12, [\a], [\a+8], [\a+16], [\a+24]
    fe_fold \out
.endm

// out = r8..r11 mod m, for r8..r11 < 2 m. The words of m are constants.
.macro fe_reduce_once out, m0, m1, m2, m3
    mov r12, r8
    mov r13, r9
    mov r14, r10
    mov r15, r11
    mov rax, \m0
    sub r12, rax
    mov rax, \m1
    sbb r13, rax
    mov rax, \m2
    sbb r14, rax
    mov rax, \m3
    sbb r15, rax
    cmovnc r8, r12
    cmovnc r9, r13
    cmovnc r10, r14
    cmovnc r11, r15
    fe_store \out
.endm

// out = a.  Wide -> below p
.macro fe_canonical out, a
    xor ecx, ecx
    xor r12d, r12d
    fe_load \a
    fe_fold \out
    fe_reduce_once \out, -19, -1, -1, 0x7fffffffffffffff
.endm

// Moves the low `bits` bits of `next` to the top of `word`, where there is room for them.
.macro fe_repack word, next, bits
    mov rax, \next
    shl rax, 64 - \bits
    add \word, rax
    shr \next, \bits
.endm

// out = a, by way of a + 16 p = a + 2^259 - 304 > 0.  Five signed limbs of 60 bits -> Reduced
.macro fe_from_signed out, a
    fe_load \a
    mov r12, [\a+32]
    add r12, 1 << 19
    fe_repack r8, r9, 4
    fe_repack r9, r10, 8
    fe_repack r10, r11, 12
    fe_repack r11, r12, 16
    xor ecx, ecx
    sub r8, 304
    sbb r9, rcx
    sbb r10, rcx
    sbb r11, rcx
    sbb r12, rcx
    fe_fold \out
.endm

.macro forget_field
    .irp name, enter, leave, load, store, add_or_sub, add, sub, select, negate_if, fold, reduce, mul_121666_add, reduce_once, canonical, repack, from_signed
        .purgem fe_\name
    .endr
.endm
