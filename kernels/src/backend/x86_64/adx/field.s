// Arithmetic mod p = 2^255 - 19 on four 64-bit limbs, least significant first.
//
//   Wide:     below 2^256, so any limbs
//   Reduced:  below 2^255 + 2^24
//
// Operands are addresses based on rdi, rsi, rbp or rsp, which no macro changes. All other
// registers and the flags are scratch. Every macro has read its inputs before it writes, so
// `out` may be one of them.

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
// limbs are at least 2^255 - 2^24 from wrapping again, because b is Reduced.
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

// w0..w4 = w0..w3 + rdx * (b0, b1, b2, b3), exactly: the sum is below 2^320.
// Low halves ride the carry flag and high halves the overflow flag. Leaves rcx = 0.
.macro fe_row w0, w1, w2, w3, w4, b0, b1, b2, b3
    xor ecx, ecx
    mulx rbx, rax, \b0
    adcx \w0, rax
    adox \w1, rbx
    mulx rbx, rax, \b1
    adcx \w1, rax
    adox \w2, rbx
    mulx rbx, rax, \b2
    adcx \w2, rax
    adox \w3, rbx
    mulx \w4, rax, \b3
    adcx \w3, rax
    adox \w4, rcx
    adc \w4, rcx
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

// out = a * b.  Wide, Wide -> Reduced
.macro fe_mul out, a, b
    mov rdx, [\a]
    mulx r9, r8, [\b]
    mulx r10, rax, [\b+8]
    add r9, rax
    mulx r11, rax, [\b+16]
    adc r10, rax
    mulx r12, rax, [\b+24]
    adc r11, rax
    adc r12, 0
    mov rdx, [\a+8]
    fe_row r9, r10, r11, r12, r13, [\b], [\b+8], [\b+16], [\b+24]
    mov rdx, [\a+16]
    fe_row r10, r11, r12, r13, r14, [\b], [\b+8], [\b+16], [\b+24]
    mov rdx, [\a+24]
    fe_row r11, r12, r13, r14, r15, [\b], [\b+8], [\b+16], [\b+24]
    fe_reduce \out
.endm

// out = a^2.  Wide -> Reduced
.macro fe_square out, a
    // r9..r14 = the six products a[i] * a[j] with i < j, which sum to below 2^448.
    xor ecx, ecx
    mov rdx, [\a]
    mulx r10, r9, [\a+8]
    mulx r11, rax, [\a+16]
    adcx r10, rax
    mulx r12, rax, [\a+24]
    adcx r11, rax
    mov rdx, [\a+8]
    mulx rbx, rax, [\a+16]
    adox r11, rax
    adcx r12, rbx
    mulx r13, rax, [\a+24]
    adox r12, rax
    mov rdx, [\a+16]
    mulx r14, rax, [\a+24]
    adcx r13, rax
    adox r13, rcx
    adcx r14, rcx
    adox r14, rcx

    // Double them on one chain while the other adds the four squares.
    xor ecx, ecx
    mov rdx, [\a]
    mulx rbx, r8, rdx
    adcx r9, r9
    adox r9, rbx
    mov rdx, [\a+8]
    mulx rbx, rax, rdx
    adcx r10, r10
    adox r10, rax
    adcx r11, r11
    adox r11, rbx
    mov rdx, [\a+16]
    mulx rbx, rax, rdx
    adcx r12, r12
    adox r12, rax
    adcx r13, r13
    adox r13, rbx
    mov rdx, [\a+24]
    mulx r15, rax, rdx
    adcx r14, r14
    adox r14, rax
    adox r15, rcx
    adc r15, rcx
    fe_reduce \out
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

// Several routines can land in one assembler file, and each brings these definitions.
.macro fe_forget_macros
    .irp name, enter, leave, load, store, add_or_sub, add, sub, select, row, fold, reduce, mul, square, mul_121666_add, reduce_once, canonical, repack, from_signed
        .purgem fe_\name
    .endr
.endm
