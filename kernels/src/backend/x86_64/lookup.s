// Picks a signed multiple out of a table row. The contract is on `Arithmetic::lookup`.
//
//   rdi result    rsi row    rdx digit    rcx the identity, for digit 0

    // Negating a point exchanges y + x with y - x...
    scan_row

    // ...and turns t into p - t, which cannot borrow since t < p.
    mov r8, -19
    mov r9, -1
    mov r10, -1
    mov r11, 0x7fffffffffffffff
    sub r8, [rdi+64]
    sbb r9, [rdi+72]
    sbb r10, [rdi+80]
    sbb r11, [rdi+88]
    test rax, rax
    cmovz r8, [rdi+64]
    cmovz r9, [rdi+72]
    cmovz r10, [rdi+80]
    cmovz r11, [rdi+88]
    mov [rdi+64], r8
    mov [rdi+72], r9
    mov [rdi+80], r10
    mov [rdi+88], r11
    ret
