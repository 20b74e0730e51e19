// keccak_on_avx512(sponges): applies Keccak-f[1600] (FIPS 202, section 3) to four states.
//
// The layout of the states, and the names A, B, C and D, are those of `keccak_avx2.s`. AVX-512VL
// has 32 registers, so all 25 vectors stay in registers. The macros take registers by number.
//
// A round makes one row at a time, so that the rotations, which have fewer execution ports, overlap
// with the logic of the previous row. Each new row is left in the five registers that it was made
// from. The words thus change registers in every round, and return to their first registers after
// four rounds, so the loop is unrolled four times.
//
//   rdi            sponges
//   rax            the round constants
//   rcx            the number of the first of the iteration's four rounds
//   ymm0..ymm24    the words A
//   ymm25..ymm29   the column parities C; afterwards ymm26 and ymm27 are scratch
//   ymm30, ymm31, ymm28, ymm29, ymm25   D[0] to D[4]

// The VPTERNLOG truth tables of a ^ b ^ c, and of a ^ (~b & c).
.set .Lxor_of_three, 0x96
.set .Lxor_with_and_not, 0xd2

// out = a ^ b ^ c ^ d ^ e, the parity of a column.
.macro k_parity out, a, b, c, d, e
    vmovdqa64 ymm\out, ymm\a
    vpternlogq ymm\out, ymm\b, ymm\c, .Lxor_of_three
    vpternlogq ymm\out, ymm\d, ymm\e, .Lxor_of_three
.endm

// out = D[x], given the parities C[x - 1] in `left` and C[x + 1] in `right`. `out` may be `right`.
.macro k_theta out, left, right
    vprolq ymm\out, ymm\right, 1
    vpxorq ymm\out, ymm\out, ymm\left
.endm

// to = one word of B: the word `from`, XORed with its column's D in `theta`, and rotated.
.macro k_move to, from, theta, rotation
    vpxorq ymm\to, ymm\from, ymm\theta
    vprolq ymm\to, ymm\to, \rotation
.endm

// Applies `k_move` to five words, each with its own D and rotation. The results go round a cycle of
// the same registers: b to a, c to b, d to c, e to d, and a to e. Changes ymm26.
.macro k_cycle a, a_theta, a_rotation, b, b_theta, b_rotation, c, c_theta, c_rotation, d, d_theta, d_rotation, e, e_theta, e_rotation
    vpxorq ymm26, ymm\a, ymm\a_theta
    k_move \a, \b, \b_theta, \b_rotation
    k_move \b, \c, \c_theta, \c_rotation
    k_move \c, \d, \d_theta, \d_rotation
    k_move \d, \e, \e_theta, \e_rotation
    vprolq ymm\e, ymm26, \a_rotation
.endm

// out ^= ~a & b.
.macro k_chi out, a, b
    vpternlogq ymm\out, ymm\a, ymm\b, .Lxor_with_and_not
.endm

// Applies the step χ to one row, in place. The last two words need the old values of the first two,
// which are saved in ymm26 and ymm27.
.macro k_row a, b, c, d, e
    vmovdqa64 ymm26, ymm\a
    vmovdqa64 ymm27, ymm\b
    k_chi \a, \b, \c
    k_chi \b, \c, \d
    k_chi \c, \d, \e
    k_chi \d, \e, 26
    k_chi \e, 26, 27
.endm

// Runs round rcx + `number`. The other arguments are the registers of the 25 words, row by row.
.macro k_round number,  a0, a1, a2, a3, a4,  b0, b1, b2, b3, b4,  c0, c1, c2, c3, c4,  d0, d1, d2, d3, d4,  e0, e1, e2, e3, e4
    k_parity 25, \a0, \b0, \c0, \d0, \e0
    k_parity 26, \a1, \b1, \c1, \d1, \e1
    k_parity 27, \a2, \b2, \c2, \d2, \e2
    k_parity 28, \a3, \b3, \c3, \d3, \e3
    k_parity 29, \a4, \b4, \c4, \d4, \e4
    k_theta 30, 29, 26
    k_theta 31, 25, 27
    k_theta 25, 28, 25
    k_theta 28, 26, 28
    k_theta 29, 27, 29

    vpxorq ymm\a0, ymm\a0, ymm30
    k_move \b1, \b1, 31, 44
    k_move \c2, \c2, 28, 43
    k_move \d3, \d3, 29, 21
    k_move \e4, \e4, 25, 14
    k_cycle \c0, 30, 3,  \a3, 29, 28,  \d1, 31, 45,  \b4, 25, 20,  \e2, 28, 61
    k_row \a0, \b1, \c2, \d3, \e4
    vpbroadcastq ymm26, qword ptr [rax+8*rcx+8*\number]
    vpxorq ymm\a0, ymm\a0, ymm26
    k_cycle \e0, 30, 18,  \a1, 31, 1,  \b2, 28, 6,  \c3, 29, 25,  \d4, 25, 8
    k_row \c0, \d1, \e2, \a3, \b4
    k_cycle \b0, 30, 36,  \a4, 25, 27,  \e3, 29, 56,  \d2, 28, 15,  \c1, 31, 10
    k_row \e0, \a1, \b2, \c3, \d4
    k_cycle \d0, 30, 41,  \a2, 28, 62,  \c4, 25, 39,  \e1, 31, 2,  \b3, 29, 55
    k_row \b0, \c1, \d2, \e3, \a4
    k_row \d0, \e1, \a2, \b3, \c4
.endm

// The body of the routine.
.macro keccak
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24
        vmovdqu64 ymm\i, [rdi+32*\i]
    .endr
    xor ecx, ecx
2:
    k_round 0,  0, 1, 2, 3, 4,  5, 6, 7, 8, 9,  10, 11, 12, 13, 14,  15, 16, 17, 18, 19,  20, 21, 22, 23, 24
    k_round 1,  0, 6, 12, 18, 24,  10, 16, 22, 3, 9,  20, 1, 7, 13, 19,  5, 11, 17, 23, 4,  15, 21, 2, 8, 14
    k_round 2,  0, 16, 7, 23, 14,  20, 11, 2, 18, 9,  15, 6, 22, 13, 4,  10, 1, 17, 8, 24,  5, 21, 12, 3, 19
    k_round 3,  0, 11, 22, 8, 19,  15, 1, 12, 23, 9,  5, 16, 2, 13, 24,  20, 6, 17, 3, 14,  10, 21, 7, 18, 4
    add ecx, 4
    cmp ecx, 24
    jne 2b

    .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24
        vmovdqu64 [rdi+32*\i], ymm\i
    .endr
    vzeroupper
    ret
.endm

.macro forget_keccak
    .irp name, k_parity, k_theta, k_move, k_cycle, k_chi, k_row, k_round, keccak
        .purgem \name
    .endr
.endm
