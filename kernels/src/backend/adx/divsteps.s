// A batch of divsteps on the `Divsteps` at rdi. The contract is on `Arithmetic::divsteps`.
//
//   rsi zeta    r8 f    r9 g    r10 f_row    r11 g_row
//
// Each step works out every outcome, then picks with CMOV.

    push rbx
    push rbp
    push r12
    push r13
    mov rsi, [rdi+{zeta}]
    mov r8, [rdi+{f}]
    mov r9, [rdi+{g}]
    mov r10d, 1
    mov r11, 1 << 32

.rept {steps}
    mov r12, rsi
    shr r12, 63             // 1 if delta > 0
    and r12, r9             // 1 if f and g swap
    mov r13, rsi
    not r13
    mov rax, r9
    sub rax, r8             // g - f
    mov rcx, r11
    sub rcx, r10
    lea rbx, [r9+r8]        // g + f
    lea rbp, [r11+r10]

    test r9b, 1
    cmovz rbx, r9           // g, if it is even
    cmovz rbp, r11

    test r12, r12
    cmovnz rsi, r13
    cmovnz rbx, rax
    cmovnz rbp, rcx
    cmovnz r8, r9
    cmovnz r10, r11

    sub rsi, 1
    sar rbx, 1
    mov r9, rbx
    add r10, r10            // in place of halving g's row
    mov r11, rbp
.endr

    mov [rdi+{zeta}], rsi
    mov [rdi+{f}], r8
    mov [rdi+{g}], r9
    mov [rdi+{f_row}], r10
    mov [rdi+{g_row}], r11
    pop r13
    pop r12
    pop rbp
    pop rbx
    ret
