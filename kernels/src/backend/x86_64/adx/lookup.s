// Picks a signed multiple out of a table row. The contract is on `Arithmetic::lookup`.
//
//   rdi result    rsi row    rdx digit    rcx the identity, for digit 0

    mov rax, rdx
    sar rax, 63                         // all ones if the digit is negative
    xor edx, eax
    sub edx, eax
    vmovd xmm3, edx
    vpbroadcastd ymm3, xmm3             // |digit|, counting down to the wanted entry
    vpcmpeqd ymm4, ymm4, ymm4           // -1
    vpxor xmm5, xmm5, xmm5

    vpcmpeqd ymm6, ymm3, ymm5
    vpand ymm0, ymm6, [rcx+{plus}]
    vpand ymm1, ymm6, [rcx+{minus}]
    vpand ymm2, ymm6, [rcx+{t2d}]

    lea rcx, [rsi+{row_size}]
2:
    vpaddd ymm3, ymm3, ymm4
    vpcmpeqd ymm6, ymm3, ymm5
    vpand ymm7, ymm6, [rsi+{plus}]
    vpor ymm0, ymm0, ymm7
    vpand ymm7, ymm6, [rsi+{minus}]
    vpor ymm1, ymm1, ymm7
    vpand ymm7, ymm6, [rsi+{t2d}]
    vpor ymm2, ymm2, ymm7
    add rsi, {entry_size}
    cmp rsi, rcx
    jne 2b

    // Negating a point exchanges y + x with y - x...
    vmovd xmm3, eax
    vpbroadcastd ymm3, xmm3
    vpxor ymm4, ymm0, ymm1
    vpand ymm4, ymm4, ymm3
    vpxor ymm0, ymm0, ymm4
    vpxor ymm1, ymm1, ymm4
    vmovdqu [rdi+{plus}], ymm0
    vmovdqu [rdi+{minus}], ymm1
    vmovdqu [rdi+{t2d}], ymm2
    vzeroupper

    // ...and turns t into p - t, which cannot borrow since t < p.
    mov r8, -19
    mov r9, -1
    mov r10, -1
    mov r11, 0x7fffffffffffffff
    sub r8, [rdi+{t2d}]
    sbb r9, [rdi+{t2d}+8]
    sbb r10, [rdi+{t2d}+16]
    sbb r11, [rdi+{t2d}+24]
    test rax, rax
    cmovz r8, [rdi+{t2d}]
    cmovz r9, [rdi+{t2d}+8]
    cmovz r10, [rdi+{t2d}+16]
    cmovz r11, [rdi+{t2d}+24]
    mov [rdi+{t2d}], r8
    mov [rdi+{t2d}+8], r9
    mov [rdi+{t2d}+16], r10
    mov [rdi+{t2d}+24], r11
    ret
