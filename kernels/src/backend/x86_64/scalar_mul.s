// scalar_mul(out, a, b): out = a * b / 2^256 mod L, where L is the order of the base point.
// Requires b < L; a may be any 256 bits. Ensures out < L.
//
// This is Montgomery multiplication, one limb of a at a time. Starting from t = 0, each round sets
//
//   t = (t + a[i] b + m L) / 2^64,   where m = -(t + a[i] b) / L mod 2^64
//
// The choice of m makes the division exact, and t stays below 2 L. After four rounds t = a
// b / 2^256 mod L, and one conditional subtraction brings t below L.
//
//   rdi         out
//   rsi         a
//   rbp         b, which arrives in rdx
//   rsp         a copy of L
//   r8 to r12   t and a carry limb; the roles rotate by one register in each round

// One round: takes t in w0..w3 and a[i] at the address `word`, and leaves the new t in w1..w4.
// `factor` is -1 / L mod 2^64.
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
