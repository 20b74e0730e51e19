// a * b / 2^256 mod L, by Montgomery's method.
//
//   rdi result    rsi a    rbp b    rsp L

// w1..w4 = (w0..w3 + (the word at `word`) * b + a multiple of L) / 2^64, which stays below 2 L.
.macro scalar_round word, w0, w1, w2, w3, w4
    mov rdx, [\word]
    fe_row \w0, \w1, \w2, \w3, \w4, [rbp], [rbp+8], [rbp+16], [rbp+24]
    mov rdx, {factor}
    imul rdx, \w0
    fe_row \w0, \w1, \w2, \w3, r13, [rsp], [rsp+8], [rsp+16], [rsp+24]
    add \w4, r13
.endm

    fe_enter 0
    mov rbp, rdx
    .irp word, {l3}, {l2}, {l1}, {l0}
        mov rax, \word
        push rax
    .endr
    .irp word, r9d, r10d, r11d, r12d
        xor \word, \word
    .endr
    scalar_round rsi, r9, r10, r11, r12, r8
    scalar_round rsi+8, r10, r11, r12, r8, r9
    scalar_round rsi+16, r11, r12, r8, r9, r10
    scalar_round rsi+24, r12, r8, r9, r10, r11
    fe_reduce_once rdi, {l0}, {l1}, {l2}, {l3}
    fe_leave 32

.purgem scalar_round
