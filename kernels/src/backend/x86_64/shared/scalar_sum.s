// scalar_sum(out, a, b): out = a + b mod L, where L is the order of the base point.
// Requires a, b < L. The sum is then below 2 L, so one conditional subtraction gives out < L.
//
//   rdi   out
//   rsi   a
//   rdx   b

    fe_enter 0
    fe_load rsi
    add r8, [rdx]
    adc r9, [rdx+8]
    adc r10, [rdx+16]
    adc r11, [rdx+24]
    fe_reduce_once rdi, {l0}, {l1}, {l2}, {l3}
    fe_leave 0
