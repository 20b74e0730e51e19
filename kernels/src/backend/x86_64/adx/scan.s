// Reads a whole table row with AVX2.

// rax = all ones if the digit in rdx is negative. ymm0..ymm2 = entry |digit| of the row at rsi, or
// what is at rcx for 0.
.macro scan_entries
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

    lea r8, [rsi+{row_size}]
2:
    .rept 4
        vpaddd ymm3, ymm3, ymm4
        vpcmpeqd ymm6, ymm3, ymm5
        vpand ymm7, ymm6, [rsi]
        vpor ymm0, ymm0, ymm7
        vpand ymm7, ymm6, [rsi+32]
        vpor ymm1, ymm1, ymm7
        vpand ymm7, ymm6, [rsi+64]
        vpor ymm2, ymm2, ymm7
        add rsi, 96
    .endr
    cmp rsi, r8
    jne 2b
.endm

// The same into the three elements at rdi, with the first two exchanged if the digit is negative.
.macro scan_row
    scan_entries
    vmovd xmm3, eax
    vpbroadcastd ymm3, xmm3
    vpxor ymm4, ymm0, ymm1
    vpand ymm4, ymm4, ymm3
    vpxor ymm0, ymm0, ymm4
    vpxor ymm1, ymm1, ymm4
    vmovdqu [rdi], ymm0
    vmovdqu [rdi+32], ymm1
    vmovdqu [rdi+64], ymm2
    vzeroupper
.endm

.macro forget_scan
    .purgem scan_entries
    .purgem scan_row
.endm
