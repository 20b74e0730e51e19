// scalar_sum(out, a, b): out = a + b mod L, where L is the order of the base point.
// Requires a, b < L. The sum is then below 2 L, so one conditional subtraction gives out < L.
//
//   x0                  out
//   x1                  a
//   x2                  b, until b is loaded
//   x16, x17, xzr, x2   the limbs of L, whose third limb is zero

    fe_load x10, x11, x12, x13, x1, 0
    fe_load x3, x4, x5, x6, x2, 0
    adds x10, x10, x3
    adcs x11, x11, x4
    adcs x12, x12, x5
    adc x13, x13, x6
    fe_constant x16, {l0}
    fe_constant x17, {l1}
    mov x2, {l3}
    fe_reduce_once x0, x16, x17, xzr, x2
    ret
