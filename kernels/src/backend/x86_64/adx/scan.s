// Constant-time table lookup with AVX2.
//
// A `BaseRow` holds the points P to 16 P, each as three field elements (`AffineCached`). To find
// |digit| P for a secret digit from -16 to 16, the scan reads every entry, masks it, and ORs it
// into the result. A counter starts at |digit| and drops by 1 for each entry, and the mask is all
// ones only when the counter is zero.
//
//   ymm0..ymm2   the entry found so far, one field element in each register
//   ymm3         the counter, in every doubleword
//   ymm4, ymm5   the constants -1 and 0
//   ymm6         the mask
//   ymm7         scratch

// The VPTERNLOG truth table of a | (b & c).
.set .Lor_with_and, 0xf8

// Starts a scan for the digit in rdx, with rcx pointing to the identity point.
// Sets ymm0..ymm2 to the identity if the digit is 0, and to zero otherwise. Sets rax to all ones if
// the digit is negative, and to zero otherwise. Changes rdx.
.macro scan_start
    mov rax, rdx
    sar rax, 63
    xor edx, eax
    sub edx, eax
    vmovd xmm3, edx
    vpbroadcastd ymm3, xmm3             // |digit|, counting down to the wanted entry
    vpcmpeqd ymm4, ymm4, ymm4           // -1
    vpxor xmm5, xmm5, xmm5

    vpcmpeqd ymm6, ymm3, ymm5
    vpand ymm0, ymm6, [rcx]
    vpand ymm1, ymm6, [rcx+32]
    vpand ymm2, ymm6, [rcx+64]
.endm

// Counts one entry, and ORs the entry at the address `entry` into ymm0..ymm2 if it is the wanted
// one. With `has_avx512`, one VPTERNLOGQ does both the AND and the OR.
.macro scan_entry entry, has_avx512=0
    vpaddd ymm3, ymm3, ymm4
    vpcmpeqd ymm6, ymm3, ymm5
    .irp i, 0, 1, 2
        .if \has_avx512
            vpternlogq ymm\i, ymm6, [\entry+32*\i], .Lor_with_and
        .else
            vpand ymm7, ymm6, [\entry+32*\i]
            vpor ymm\i, ymm\i, ymm7
        .endif
    .endr
.endm

// Scans the entry at the register `pointer`, and advances `pointer` to the next entry. No other
// general register changes and neither do the flags, so `fe_mul` can do this between its rows.
.macro scan_next_entry pointer
    scan_entry \pointer
    lea \pointer, [\pointer+{entry_size}]
.endm

// ymm0..ymm2 = |digit| P, for the row at rsi, the digit in rdx and the identity point at rcx.
// Sets rax to all ones if the digit is negative, and to zero otherwise. Changes rdx, rsi and r8.
.macro scan_entries has_avx512=0
    scan_start
    lea r8, [rsi+{row_size}]
2:
    .rept 4
        scan_entry rsi, \has_avx512
        add rsi, {entry_size}
    .endr
    cmp rsi, r8
    jne 2b
.endm

// Stores ymm0..ymm2 at `out`, with the first two elements exchanged if rax is all ones. That
// exchange is half of negating the point; the caller must still negate the third element.
.macro scan_finish out
    vmovd xmm3, eax
    vpbroadcastd ymm3, xmm3
    vpxor ymm4, ymm0, ymm1
    vpand ymm4, ymm4, ymm3
    vpxor ymm0, ymm0, ymm4
    vpxor ymm1, ymm1, ymm4
    vmovdqu [\out], ymm0
    vmovdqu [\out+32], ymm1
    vmovdqu [\out+64], ymm2
    vzeroupper
.endm

// Scans the whole row at rsi, and stores the entry at rdi. The inputs and rax are as for
// `scan_entries`, and the stored entry is as for `scan_finish`.
.macro scan_row
    scan_entries
    scan_finish rdi
.endm

.macro forget_scan
    .irp name, start, entry, next_entry, entries, finish, row
        .purgem scan_\name
    .endr
.endm
