// Constant-time table lookup with SSE2.
//
// A `BaseRow` holds the points P to 16 P, each as three field elements (`AffineCached`). To find
// |digit| P for a secret digit from -16 to 16, the scan reads every entry, masks it, and ORs it
// into the result. A counter starts at |digit| and drops by 1 for each entry, and the mask is all
// ones only when the counter is zero.
//
//   xmm0..xmm5   the entry found so far, one field element in each two registers
//   xmm6         the counter, in every doubleword; after the loop, the sign of the digit
//   xmm7         the constant -1; after the loop, scratch
//   xmm8         the mask
//   xmm9         scratch

// The PSHUFD selector that copies doubleword 0 to all four doublewords.
.set .Lbroadcast_doubleword_0, 0x00

// ORs the entry at the address `entry` into xmm0..xmm5 if the counter is zero.
.macro scan_entry entry
    pxor xmm8, xmm8
    pcmpeqd xmm8, xmm6
    .irp i, 0, 1, 2, 3, 4, 5
        movdqu xmm9, [\entry+16*\i]
        pand xmm9, xmm8
        por xmm\i, xmm9
    .endr
.endm

// Exchanges the registers a and b if xmm6 is all ones, and does nothing if xmm6 is zero.
.macro scan_swap a, b
    movdqa xmm7, \a
    pxor xmm7, \b
    pand xmm7, xmm6
    pxor \a, xmm7
    pxor \b, xmm7
.endm

// Stores |digit| P at rdi, for the row at rsi, the digit in rdx and the identity point at rcx.
//
// If the digit is negative, rax is set to all ones and the first two elements are exchanged;
// otherwise rax is zero. That exchange is half of negating the point, and the caller must still
// negate the third element. Changes rdx, rsi and r8.
.macro scan_row
    mov rax, rdx
    sar rax, 63
    xor edx, eax
    sub edx, eax
    movd xmm6, edx
    pshufd xmm6, xmm6, .Lbroadcast_doubleword_0
    pcmpeqd xmm7, xmm7                  // -1
    .irp i, 0, 1, 2, 3, 4, 5
        pxor xmm\i, xmm\i
    .endr
    scan_entry rcx

    lea r8, [rsi+{row_size}]
2:
    paddd xmm6, xmm7
    scan_entry rsi
    add rsi, {entry_size}
    cmp rsi, r8
    jne 2b

    movd xmm6, eax
    pshufd xmm6, xmm6, .Lbroadcast_doubleword_0
    scan_swap xmm0, xmm2
    scan_swap xmm1, xmm3
    .irp i, 0, 1, 2, 3, 4, 5
        movdqu [rdi+16*\i], xmm\i
    .endr
.endm

.macro forget_scan
    .irp name, entry, swap, row
        .purgem scan_\name
    .endr
.endm
