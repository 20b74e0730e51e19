// gather(out, lanes): converts four field elements from vector limbs to four `Wide` elements, which
// are equal to them mod p. The limbs may have any values that the vector routines leave.
//
// For each vector lane, `v_lane` loads five limbs in radix 2^51. Limb i has weight 2^(51 i), so
// limbs 1 to 4 start at bits 51, 38, 25 and 12 of the 64-bit words 0 to 3.
//
//   rdi   the next element of `out`
//   rsi   the next lane of `lanes`
//   rcx   the value of rsi after the last lane

// next:word = word + next * 2^at. Changes rax.
.macro join_pair word, next, at
    mov rax, \next
    shl rax, \at
    shr \next, 64 - \at
    add \word, rax
    adc \next, 0
.endm

    lea rcx, [rsi+32]
2:
    v_lane
    join_pair r8, r9, 51
    join_pair r9, r10, 38
    join_pair r10, r11, 25
    shl rdx, 12
    add r11, rdx
    mov [rdi], r8
    mov [rdi+8], r9
    mov [rdi+16], r10
    mov [rdi+24], r11
    add rdi, 32
    add rsi, 8
    cmp rsi, rcx
    jne 2b
    ret

.purgem join_pair
