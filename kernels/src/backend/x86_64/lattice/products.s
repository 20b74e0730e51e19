// Products of polynomials in the NTT domain, and reduction to the range 0 to q - 1. `words.s` gives
// the conventions. A polynomial is 16 vectors, and each routine handles one vector per iteration.
//
// The NTT leaves 128 pairs of coefficients, each a polynomial mod X^2 - γ for its own γ, and
//
//   (a0 + a1 X) (b0 + b1 X) = (a0 b0 + a1 b1 γ) + (a0 b1 + a1 b0) X
//
// Each coefficient on the right is a dot product of two pairs, which is what VPMADDWD computes. A
// `Factor` therefore stores b twice: 512 bytes of pairs (b0, b1 γ), then 512 bytes of (b1, b0).

// The VPBLENDW mask that takes the odd words from the second source.
.set .Lodd_words, 0xaa

// Ends an iteration: advances `offset` by one vector, and jumps to label 2 until all 16 are done.
.macro p_next_vector offset
    add \offset, 32
    cmp \offset, 512
    jne 2b
.endm

// prepare(out, f): converts a polynomial to a `Factor`.  |f| <= 8 q -> |out| <= q
// `one` is round(2^15 / q).
//
//   rdi   out
//   rsi   f
//   rax   the `Multipliers` (1, γ) for each pair
//   rcx   the byte offset of the current vector
.macro p_prepare one
    w_splat 13, \one
    xor ecx, ecx
2:
    vmovdqu ymm0, [rsi+rcx]
    w_multiply 1, 0, rax+2*rcx
    vmovdqu [rdi+rcx], ymm1
    w_reduce 0
    vpsrld ymm1, ymm0, 16
    vpslld ymm0, ymm0, 16
    vpor ymm0, ymm0, ymm1
    vmovdqu [rdi+rcx+512], ymm0
    p_next_vector rcx
.endm

// sum = the dot products of the pairs in ymm0, ymm1 and ymm2 with the pairs at offset `at` of the
// three `Factor`s, added together as doublewords. Changes ymm5.
.macro p_sum_of_products sum, at
    vpmaddwd ymm\sum, ymm0, [r8+r9+\at]
    vpmaddwd ymm5, ymm1, [r8+r9+\at+1024]
    vpaddd ymm\sum, ymm\sum, ymm5
    vpmaddwd ymm5, ymm2, [r8+r9+\at+2048]
    vpaddd ymm\sum, ymm\sum, ymm5
.endm

// out = the low words of the doublewords of `even` and `odd`, interleaved. Changes `odd`.
.macro p_low_words out, even, odd
    vpslld ymm\odd, ymm\odd, 16
    vpblendw ymm\out, ymm\even, ymm\odd, .Lodd_words
.endm

// dot(out, a0, a1, a2, b): out = a0 b[0] + a1 b[1] + a2 b[2], in the NTT domain.
// 0 <= a < q, |b| <= q -> |out| <= q
//
// Each coefficient is a sum s of six products, so |s| <= 6 q^2 < 2^26, and t = round(s / 2^11) fits
// in a word. With `reciprocal` = round(2^26 / q), the number k = round(t * reciprocal / 2^15) is
// close to s / q. The result is s - k q, which the low words of s and k q determine.
//
//   rdi             out
//   rsi, rdx, rcx   a0, a1, a2
//   r8              b, which is three `Factor`s
//   r9              the byte offset of the current vector
//   ymm3, ymm4      the sums s for the even and the odd coefficients
//   ymm12, ymm13    2^10 in every doubleword, for rounding, and `reciprocal` in every word
.macro p_dot reciprocal
    w_splat 13, \reciprocal
    w_splat_pair 12, 1024, 0
    xor r9d, r9d
2:
    vmovdqu ymm0, [rsi+r9]
    vmovdqu ymm1, [rdx+r9]
    vmovdqu ymm2, [rcx+r9]
    p_sum_of_products 3, 0
    p_sum_of_products 4, 512
    vpaddd ymm0, ymm3, ymm12
    vpaddd ymm1, ymm4, ymm12
    vpsrad ymm0, ymm0, 11
    vpsrad ymm1, ymm1, 11
    p_low_words 0, 0, 1
    p_low_words 3, 3, 4
    vpmulhrsw ymm0, ymm0, ymm13
    vpmullw ymm0, ymm0, ymm15
    vpsubw ymm3, ymm3, ymm0
    vmovdqu [rdi+r9], ymm3
    p_next_vector r9
.endm

// reduce(out, f): out = f mod q.  Any words -> 0 <= out < q
// `w_reduce` leaves a magnitude below q, and q is then added to the negative words. `one` is
// round(2^15 / q).
//
//   rdi   out
//   rsi   f
//   rcx   the byte offset of the current vector
.macro p_reduce one
    w_splat 13, \one
    xor ecx, ecx
2:
    vmovdqu ymm0, [rsi+rcx]
    w_reduce 0
    vpsraw ymm1, ymm0, 15
    vpand ymm1, ymm1, ymm15
    vpaddw ymm0, ymm0, ymm1
    vmovdqu [rdi+rcx], ymm0
    p_next_vector rcx
.endm

.macro forget_products
    .irp name, next_vector, prepare, sum_of_products, low_words, dot, reduce
        .purgem p_\name
    .endr
.endm
