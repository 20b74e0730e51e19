// Arithmetic mod p = 2^255 - 19. A field element is four 64-bit limbs, least significant first, and
// "r8..r11" is the number whose limbs are in r8, r9, r10 and r11. An element has one of two ranges:
//
//   Wide      below 2^256, so the limbs may have any value
//   Reduced   below 2^255 + 2^198
//
// A macro's comment gives the ranges as "inputs -> output". Equations between elements hold mod p.
//
// An element operand is an address such as `rsi+32`. A macro reads all of its inputs before it
// writes, so `out` may be the address of an input.
//
//   rdi, rsi                        bases of operands; no macro changes them
//   rsp                             base of operands; only `fe_enter` and `fe_leave` change it
//   rbp                             base of operands, or the `scan_pointer` of the ADX `fe_mul`
//   rax, rbx, rcx, rdx, r8 to r15   scratch, as are the flags
//
// Between `fe_enter` and `fe_leave`, rbp changes only when a call passes it as `scan_pointer`.
//
// Each backend's `multiply.s` supplies `fe_row`, `fe_mul` and `fe_square`.

// Starts a routine: saves the callee-saved registers, and reserves `frame` bytes at rsp.
.macro fe_enter frame
    .irp register, rbx, rbp, r12, r13, r14, r15
        push \register
    .endr
    .if \frame
        sub rsp, \frame
    .endif
.endm

// Ends a routine: frees `frame` bytes of stack, restores the callee-saved registers, and returns.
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

// out = a + b or a - b. `first` and `rest` are the instructions for limb 0 and for the other limbs.
//
// A carry or borrow out of the top limb is worth 2^256 = 38, so 38 is then added or subtracted.
// That correction cannot wrap again, because b is Reduced: a carry leaves a value below
// 2^255 + 2^198, and a borrow leaves a value above 2^255 - 2^198.
//
// Only rax, rcx and r8 to r11 change, so an operand may be based on rdx, and a routine that does
// nothing else needs no `fe_enter`.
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

// out = a if the word at address `bit` is 0, and b otherwise.  Wide, Wide -> Wide
// CMOV loads its memory operand whatever the condition, so the accesses do not depend on the bit.
.macro fe_select out, bit, a, b
    fe_load \a
    cmp qword ptr [\bit], 0
    cmovne r8, [\b]
    cmovne r9, [\b+8]
    cmovne r10, [\b+16]
    cmovne r11, [\b+24]
    fe_store \out
.endm

// a = p - a if rax is not zero; otherwise a is unchanged.  Below p -> Reduced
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

// out = r8..r12. Requires r12 < 2^18 and rcx = 0.  -> Reduced
//
// Write the input as l + 2^255 h, with l < 2^255 and h < 2^19. Since 2^255 = 19, the result is
// l + 19 h, which is below 2^255 + 2^24. The result is also left in r8..r11.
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

// out = r8..r15.  Any 512 bits -> Reduced
//
// Write the input as l + 2^256 h. Since 2^256 = 38, it equals l + 38 h, whose fifth limb is at most
// 38 and so is small enough for `fe_fold`.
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

// out = r8..r11 mod m, where m0..m3 are the limbs of m as immediates. Requires r8..r11 < 2 m.
// The macro subtracts m from a copy, and keeps the copy unless the subtraction borrows.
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

// out = the least residue of a.  Wide -> below p
// Folding bit 255 leaves less than 2 p, so one conditional subtraction finishes the reduction.
.macro fe_canonical out, a
    xor ecx, ecx
    xor r12d, r12d
    fe_load \a
    fe_fold \out
    fe_reduce_once \out, -19, -1, -1, 0x7fffffffffffffff
.endm

// Moves the low `bits` bits of `next` into the top `bits` bits of `word`, which must be zero.
.macro fe_repack word, next, bits
    mov rax, \next
    shl rax, 64 - \bits
    add \word, rax
    shr \next, \bits
.endm

// out = a, where a is a `Signed`: five limbs in radix 2^60, with |a| <= 11 p.  -> Reduced
//
// Adding 16 p = 2^259 - 304 makes the value positive. The 2^259 goes into the top limb, whose
// weight is 2^240, as 2^19. The limbs are then repacked in radix 2^64, and the 304 is subtracted.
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

// Undefines this file's macros, so that the next routine can include the file again.
.macro forget_field
    .irp name, enter, leave, load, store, add_or_sub, add, sub, select, negate_if, fold, reduce, mul_121666_add, reduce_once, canonical, repack, from_signed
        .purgem fe_\name
    .endr
.endm
