// Reads a whole table row with SSE2.

// xmm0..xmm5 |= the 96 bytes at `entry`, if the counter in xmm6 is zero.
.macro scan_entry entry
    pxor xmm8, xmm8
    pcmpeqd xmm8, xmm6
    .irp i, 0, 1, 2, 3, 4, 5
        movdqu xmm9, [\entry+16*\i]
        pand xmm9, xmm8
        por xmm\i, xmm9
    .endr
.endm

// Exchanges two registers if xmm6 is all ones.
.macro scan_swap a, b
    movdqa xmm7, \a
    pxor xmm7, \b
    pand xmm7, xmm6
    pxor \a, xmm7
    pxor \b, xmm7
.endm

// rax = all ones if the digit in rdx is negative. The three elements at rdi = entry |digit| of the
// row at rsi, or what is at rcx for 0, with the first two exchanged if the digit is negative.
.macro scan_row
    mov rax, rdx
    sar rax, 63
    xor edx, eax
    sub edx, eax
    movd xmm6, edx
    pshufd xmm6, xmm6, 0                // |digit|, counting down to the wanted entry
    pcmpeqd xmm7, xmm7                  // -1
    .irp i, 0, 1, 2, 3, 4, 5
        pxor xmm\i, xmm\i
    .endr
    scan_entry rcx

    lea r8, [rsi+{row_size}]
2:
    paddd xmm6, xmm7
    scan_entry rsi
    add rsi, 96
    cmp rsi, r8
    jne 2b

    movd xmm6, eax
    pshufd xmm6, xmm6, 0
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
