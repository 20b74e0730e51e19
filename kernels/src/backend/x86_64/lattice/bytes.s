// Conversions between polynomials and bytes: ML-KEM's encoding, compression and sampling (FIPS 203,
// section 4.2). `words.s` gives the conventions.
//
// Each iteration of a loop handles 16 numbers of `bits` bits. Eight such numbers fill exactly
// `bits` bytes, so each 128-bit half of a register is packed or unpacked on its own. Loads and
// stores of bytes are 16 bytes wide, so the byte buffers have padding at their ends.
//
//   rdi    the next output
//   rsi    the next input
//   rax    the `Packing` table for the width `bits`
//   ecx    the number of iterations that are left
//   ymm0   the 16 numbers, one in each word

// The VPBLENDD mask that takes the odd doublewords from the second source.
.set .Lodd_doublewords, 0xaa
// The VPSHUFD selector that exchanges the two quadwords of each 128-bit half.
.set .Lexchange_quadwords, 0x4e
// The masks with which `b_noise` counts bits.
.set .Lbits_0_and_2, 5
.set .Lbits_0_and_1, 3

// Ends an iteration: counts ecx down, and jumps to label 2 until ecx is zero.
.macro b_next_iteration
    dec ecx
    jnz 2b
.endm

// Prepares a loop of `b_unpack`: loads its tables into ymm12 and ymm11, and sets the counter.
.macro b_start_unpacking iterations
    vbroadcasti128 ymm12, [rax+{to_words}]
    vbroadcasti128 ymm11, [rax+{to_top}]
    mov ecx, \iterations
.endm

// ymm0 = the next 16 numbers of `bits` bits at rsi. Advances rsi.
//
// A shuffle gives each word the two bytes that contain its number. AVX2 cannot shift each word by a
// different amount, so a multiplication by a power of two moves each number to the top of its word.
// One common shift then moves the numbers down.
.macro b_unpack bits
    vmovdqu xmm0, [rsi]
    vinserti128 ymm0, ymm0, [rsi+\bits], 1
    add rsi, 2*\bits
    vpshufb ymm0, ymm0, ymm12
    vpmullw ymm0, ymm0, ymm11
    vpsrlw ymm0, ymm0, 16-\bits
.endm

// Stores ymm0 as the next 16 coefficients, and advances rdi.
.macro b_store_words
    vmovdqu [rdi], ymm0
    add rdi, 32
.endm

// decode(out, bytes): ByteDecode with d = 12, but without the reduction mod q.  -> 0 <= out < 2^12
.macro b_decode
    b_start_unpacking 16
2:
    b_unpack 12
    b_store_words
    b_next_iteration
.endm

// decompress_from_<bits>(out, bytes): ByteDecode and then Decompress.  -> 0 <= out < q
//
// Decompress(y) = round(q y / 2^bits). VPMULHRSW computes round(a b / 2^15), so it gives that value
// exactly for a = 2^(15 - bits) y and b = q.
.macro b_decompress bits
    b_start_unpacking 16
2:
    b_unpack \bits
    vpsllw ymm0, ymm0, 15-\bits
    vpmulhrsw ymm0, ymm0, ymm15
    b_store_words
    b_next_iteration
.endm

// noise(out, bytes): SamplePolyCBD with η = 2, on 128 bytes.  -> -2 <= out <= 2
//
// Four bits b0 to b3 give the coefficient (b0 + b1) - (b2 + b3). Adding the odd bits to the even
// bits forms both sums at once, in bits 0 to 1 and bits 2 to 3.
.macro b_noise
    w_splat 10, .Lbits_0_and_2
    w_splat 9, .Lbits_0_and_1
    b_start_unpacking 16
2:
    b_unpack 4
    vpsrlw ymm1, ymm0, 1
    vpand ymm0, ymm0, ymm10
    vpand ymm1, ymm1, ymm10
    vpaddw ymm0, ymm0, ymm1
    vpsrlw ymm1, ymm0, 2
    vpand ymm0, ymm0, ymm9
    vpsubw ymm0, ymm0, ymm1
    b_store_words
    b_next_iteration
.endm

// Appends the accepted words of the 128-bit register `half` at rdi, and advances rdi past them. Bit
// i of the register `accepted` says whether word i is accepted, and the 8 bits index a table of
// shuffles. All 16 bytes are stored, however few words are accepted. Changes both registers.
.macro b_keep half, accepted
    shl \accepted, 4
    vpshufb \half, \half, [rax+\accepted+{compactions}]
    vmovdqu [rdi], \half
    popcnt \accepted, \accepted
    lea rdi, [rdi+2*\accepted]
.endm

// accept_vartime(out, stream, count): the rejection sampling of SampleNTT. Reads 336 numbers of 12
// bits, writes those below q to `out` in order, and writes how many there are to `count`.
//
// A number x is accepted if x - q is negative, so the sign bits form the mask of accepted words.
// Addresses depend on the numbers, so the stream must be public.
//
//   rdx       count
//   r8        the start of `out`
//   r10, r9   the masks of accepted words in the lower and the upper half of ymm0
.macro b_accept
    mov r8, rdi
    b_start_unpacking 21
2:
    b_unpack 12
    vpsubw ymm1, ymm0, ymm15
    vpacksswb ymm1, ymm1, ymm1
    vpmovmskb r9d, ymm1
    movzx r10d, r9b
    shr r9d, 24
    vextracti128 xmm1, ymm0, 1
    b_keep xmm0, r10
    b_keep xmm1, r9
    b_next_iteration
    sub rdi, r8
    shr rdi, 1
    mov [rdx], rdi
.endm

// Prepares a loop of `b_pack`: sets ymm12 to pairs (1, 2^bits), ymm11 to the final shuffle, ymm10
// to zero, and the counter to 16.
.macro b_start_packing bits
    w_splat_pair 12, 1, (1<<\bits)
    vbroadcasti128 ymm11, [rax+{to_bytes}]
    vpxor xmm10, xmm10, xmm10
    mov ecx, 16
.endm

// Loads the next 16 coefficients into ymm0, and advances rsi.
.macro b_load_words
    vmovdqu ymm0, [rsi]
    add rsi, 32
.endm

// Stores the 16 numbers in ymm0, each below 2^bits, as 2 * bits bytes at rdi. Advances rdi.
//
// VPMADDWD joins neighbouring words into doublewords, and shifts join those into quadwords of four
// numbers. A shuffle then gathers the bytes that are in use. Four 1-bit numbers fill only half a
// byte, so for that width the two quadwords are joined first. Each store writes up to 15 bytes too
// many, which the next store overwrites. Changes ymm0 and ymm1.
.macro b_pack bits
    vpmaddwd ymm0, ymm0, ymm12
    vpsrlq ymm1, ymm0, 32
    vpsllq ymm1, ymm1, 2*\bits
    vpblendd ymm0, ymm0, ymm10, .Lodd_doublewords
    vpor ymm0, ymm0, ymm1
    .if \bits == 1
        vpshufd ymm1, ymm0, .Lexchange_quadwords
        vpsllq ymm1, ymm1, 4
        vpor ymm0, ymm0, ymm1
    .endif
    vpshufb ymm0, ymm0, ymm11
    vmovdqu [rdi], xmm0
    vextracti128 [rdi+\bits], ymm0, 1
    add rdi, 2*\bits
.endm

// encode(out, f): ByteEncode with d = 12. Requires 0 <= f < q.
.macro b_encode
    b_start_packing 12
2:
    b_load_words
    b_pack 12
    b_next_iteration
.endm

// compress_to_<bits>(out, f): Compress and then ByteEncode. Requires 0 <= f < q.
//
// Compress(x) = round(2^bits x / q) mod 2^bits. With `scale` = floor(2^(15 + bits) / q), the
// estimate k = round(x * scale / 2^15) is either right or 1 too small. It is too small exactly if
// the remainder 2^bits x - k q is above q / 2, so the sign bit of q / 2 minus the remainder is
// added to k.
//
//   ymm9, ymm8, ymm7   `scale`, floor(q / 2) and 2^bits - 1, in every word
.macro b_compress bits, scale, q
    w_splat 9, \scale
    w_splat 8, (\q/2)
    w_splat 7, ((1<<\bits)-1)
    b_start_packing \bits
2:
    b_load_words
    vpmulhrsw ymm1, ymm0, ymm9
    vpsllw ymm0, ymm0, \bits
    vpmullw ymm2, ymm1, ymm15
    vpsubw ymm0, ymm8, ymm0
    vpaddw ymm0, ymm0, ymm2
    vpsrlw ymm0, ymm0, 15
    vpaddw ymm0, ymm0, ymm1
    vpand ymm0, ymm0, ymm7
    b_pack \bits
    b_next_iteration
.endm

.macro forget_bytes
    .irp name, next_iteration, start_unpacking, unpack, store_words, decode, decompress, noise, keep, accept, start_packing, load_words, pack, encode, compress
        .purgem b_\name
    .endr
.endm
