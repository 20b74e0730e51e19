// Joins the limbs of each lane at rsi into four words, at rdi.

// Adds `next` * 2^`at` to `word`, and leaves in `next` what is past the word.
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
