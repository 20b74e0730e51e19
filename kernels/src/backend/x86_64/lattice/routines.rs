//! The assembly routines of ML-KEM. Each routine's pre- and postconditions are stated under the
//! same name in `kernels/proofs`.

use super::constants::{self, Packing};
use crate::backend::multiplier::Multiplier;
use crate::lattice::{
    Candidates, Canonical, Encoding, Factor, Poly, ROUND_CONSTANTS, Sponges, Stream,
};

routine! {
    [keccak = "keccak_avx2.s"];
    fn keccak_on_avx2(sponges: &mut Sponges, scratch: *mut Sponges);
    "lea rax, [rip+{}]", "keccak";
    sym ROUND_CONSTANTS,
}

routine! {
    [keccak = "keccak_avx512.s"];
    fn keccak_on_avx512(sponges: &mut Sponges);
    "lea rax, [rip+{}]", "keccak";
    sym ROUND_CONSTANTS,
}

/// Defines a routine whose body, `$line`, calls one assembler macro of `$file`. The routine first
/// points rax to `$table`, and puts q in every word of ymm15.
macro_rules! lattice_routine {
    ($set:ident = $file:literal, $table:ident; fn $name:ident($($argument:tt)*); $line:literal $($operand:tt)*) => {
        routine! {
            [words = "words.s", $set = $file];
            fn $name($($argument)*);
            "lea rax, [rip+{table}]", "w_splat 15, {q}", $line, "vzeroupper", "ret";
            table = sym constants::$table, q = const crate::lattice::Q $($operand)*
        }
    };
}

lattice_routine! {
    transforms = "transforms.s", FORWARD;
    fn ntt(out: &mut Poly<8>, f: &Poly<1>); "t_forward"
}

lattice_routine! {
    transforms = "transforms.s", INVERSE;
    fn inverse_ntt(out: &mut Poly<4>, f: &Poly<1>);
    "t_inverse {one}", one = const Multiplier::new(1).quotient
}

lattice_routine! {
    products = "products.s", FOR_PAIRS;
    fn prepare(out: &mut Factor, f: &Poly<8>);
    "p_prepare {one}", one = const Multiplier::new(1).quotient
}

lattice_routine! {
    products = "products.s", FOR_PAIRS;
    fn dot(out: &mut Poly<1>, a0: &Canonical, a1: &Canonical, a2: &Canonical, b: &[Factor; 3]);
    "p_dot {reciprocal}", reciprocal = const Multiplier::RECIPROCAL
}

lattice_routine! {
    products = "products.s", FOR_PAIRS;
    fn reduce(out: &mut Canonical, f: &[i16; 256]);
    "p_reduce {one}", one = const Multiplier::new(1).quotient
}

/// Defines a routine whose body, `$line`, calls one assembler macro of `bytes.s`. `$table` must be
/// a `Packing`, or start with a `Packing`.
macro_rules! packing_routine {
    ($table:ident; fn $name:ident($($argument:tt)*); $line:literal $($operand:tt)*) => {
        lattice_routine! {
            bytes = "bytes.s", $table; fn $name($($argument)*); $line,
            to_words = const core::mem::offset_of!(Packing, to_words),
            to_top = const core::mem::offset_of!(Packing, to_top),
            to_bytes = const core::mem::offset_of!(Packing, to_bytes),
            compactions = const core::mem::offset_of!(constants::Sampling, compactions)
            $($operand)*
        }
    };
}

packing_routine! {
    SAMPLING; fn accept_vartime(out: &mut Candidates, stream: &Stream, count: &mut u64); "b_accept"
}

packing_routine! { OF_4_BITS; fn noise(out: &mut Poly<1>, bytes: &Encoding); "b_noise" }
packing_routine! { OF_12_BITS; fn encode(out: &mut Encoding, f: &Canonical); "b_encode" }
packing_routine! { OF_12_BITS; fn decode(out: &mut Poly<2>, bytes: &Encoding); "b_decode" }

/// Defines the routines that compress coefficients to `$bits` bits, and decompress them again.
macro_rules! compression {
    ($bits:literal, $table:ident, $compress:ident, $decompress:ident) => {
        packing_routine! {
            $table; fn $compress(out: &mut Encoding, f: &Canonical);
            "b_compress {bits}, {scale}, {q}", bits = const $bits, scale = const Multiplier::for_compression($bits)
        }
        packing_routine! {
            $table; fn $decompress(out: &mut Canonical, bytes: &Encoding);
            "b_decompress {bits}", bits = const $bits
        }
    };
}

compression!(1, OF_1_BIT, compress_to_1, decompress_from_1);
compression!(4, OF_4_BITS, compress_to_4, decompress_from_4);
compression!(10, OF_10_BITS, compress_to_10, decompress_from_10);
