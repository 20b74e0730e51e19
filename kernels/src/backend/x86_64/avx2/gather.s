// Joins the limbs of each lane at rsi into four words, at rdi.

// out = limbs i and i + 1 of the lane at rsi, which make 51 bits and a little.
.macro limb_pair out, i
    mov \out, [rsi+32*(\i+1)]
    shl \out, 26
    add \out, [rsi+32*\i]
.endm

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
    limb_pair r8, 0
    limb_pair r9, 2
    limb_pair r10, 4
    limb_pair r11, 6
    limb_pair rdx, 8
    join_pair r8, r9, 51
    join_pair r9, r10, 38
    join_pair r10, r11, 25
    shl rdx, 12
    add r11, rdx
    fe_store rdi
    add rdi, 32
    add rsi, 8
    cmp rsi, rcx
    jne 2b
    ret

.purgem limb_pair
.purgem join_pair
