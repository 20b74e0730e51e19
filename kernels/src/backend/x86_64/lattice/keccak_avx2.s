// keccak_on_avx2(sponges, scratch): applies Keccak-f[1600] (FIPS 202, section 3) to four states.
//
// A state is 25 words A[x, y] of 64 bits. Vector x + 5 y holds A[x, y] of all four states, one
// state in each vector lane. Each of the 24 rounds computes, with indexes mod 5,
//
//   θ      C[x] = A[x, 0] ^ ... ^ A[x, 4]       D[x] = C[x - 1] ^ rotate(C[x + 1], 1)
//   ρ, π   B[y, 2 x + 3 y] = rotate(A[x, y] ^ D[x], a constant for x and y)
//   χ      A[x, y] = B[x, y] ^ (~B[x + 1, y] & B[x + 2, y])
//   ι      A[0, 0] ^= the round constant
//
// The 25 vectors do not fit in 16 registers. So each round reads one buffer and writes the other,
// row by row, and the two pointers are then exchanged. The number of rounds is even, so the result
// ends in `sponges`. The macros take registers by number.
//
//   rdi, rsi       the round's input and output; at first `sponges` and `scratch`
//   rax            the round constants
//   rcx            the number of the round
//   ymm0..ymm4     the column parities C, which each round accumulates for the next
//   ymm5..ymm9     D
//   ymm10..ymm14   one row of B
//   ymm15          scratch

// out = x rotated left by `rotation` bits, which is from 1 to 63.
.macro k_rotate out, x, rotation
    vpsrlq ymm15, ymm\x, 64-\rotation
    .if \rotation == 1
        vpaddq ymm\out, ymm\x, ymm\x
    .else
        vpsllq ymm\out, ymm\x, \rotation
    .endif
    vpor ymm\out, ymm\out, ymm15
.endm

// out = D[x], given the parities C[x - 1] in `left` and C[x + 1] in `right`.
.macro k_theta out, left, right
    k_rotate \out, \right, 1
    vpxor ymm\out, ymm\out, ymm\left
.endm

// out = one word of B: input word number `word`, XORed with its column's D in `theta`, and rotated.
.macro k_move out, word, theta, rotation
    vpxor ymm\out, ymm\theta, [rdi+32*\word]
    .if \rotation != 0
        k_rotate \out, \out, \rotation
    .endif
.endm

// Stores A[x, y] = a ^ (~b & c), with the round constant added to A[0, 0]. Also adds the word to
// the parity C[x], which row 0 starts afresh.
.macro k_chi x, y, a, b, c
    vpandn ymm15, ymm\b, ymm\c
    .if \y == 0
        vpxor ymm\x, ymm15, ymm\a
        .if \x == 0
            vpbroadcastq ymm15, qword ptr [rax+8*rcx]
            vpxor ymm0, ymm0, ymm15
        .endif
        vmovdqu [rsi+32*\x], ymm\x
    .else
        vpxor ymm15, ymm15, ymm\a
        vmovdqu [rsi+32*\x+160*\y], ymm15
        vpxor ymm\x, ymm\x, ymm15
    .endif
.endm

// Computes and stores row y of the output, from row y of B in ymm10..ymm14.
.macro k_row y
    k_chi 0, \y, 10, 11, 12
    k_chi 1, \y, 11, 12, 13
    k_chi 2, \y, 12, 13, 14
    k_chi 3, \y, 13, 14, 10
    k_chi 4, \y, 14, 10, 11
.endm

// The body of the routine.
.macro keccak
    .irp x, 0, 1, 2, 3, 4
        vmovdqu ymm\x, [rdi+32*\x]
        .irp y, 1, 2, 3, 4
            vpxor ymm\x, ymm\x, [rdi+32*\x+160*\y]
        .endr
    .endr
    xor ecx, ecx
2:
    k_theta 5, 4, 1
    k_theta 6, 0, 2
    k_theta 7, 1, 3
    k_theta 8, 2, 4
    k_theta 9, 3, 0

    k_move 10, 0, 5, 0
    k_move 11, 6, 6, 44
    k_move 12, 12, 7, 43
    k_move 13, 18, 8, 21
    k_move 14, 24, 9, 14
    k_row 0
    k_move 10, 3, 8, 28
    k_move 11, 9, 9, 20
    k_move 12, 10, 5, 3
    k_move 13, 16, 6, 45
    k_move 14, 22, 7, 61
    k_row 1
    k_move 10, 1, 6, 1
    k_move 11, 7, 7, 6
    k_move 12, 13, 8, 25
    k_move 13, 19, 9, 8
    k_move 14, 20, 5, 18
    k_row 2
    k_move 10, 4, 9, 27
    k_move 11, 5, 5, 36
    k_move 12, 11, 6, 10
    k_move 13, 17, 7, 15
    k_move 14, 23, 8, 56
    k_row 3
    k_move 10, 2, 7, 62
    k_move 11, 8, 8, 55
    k_move 12, 14, 9, 39
    k_move 13, 15, 5, 41
    k_move 14, 21, 6, 2
    k_row 4

    xchg rdi, rsi
    inc ecx
    cmp ecx, 24
    jne 2b
    vzeroupper
    ret
.endm

.macro forget_keccak
    .irp name, k_rotate, k_theta, k_move, k_chi, k_row, keccak
        .purgem \name
    .endr
.endm
