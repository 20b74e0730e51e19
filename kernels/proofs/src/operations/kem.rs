//! Proves that ML-KEM's operations are constant time and wipe their secrets. This file says which
//! bytes of their arguments are secret, and what they may declassify.

use std::mem::offset_of;

use keyshare_kernels::mlkem768::{DecapsulationKey, EncapsulationKey, SharedSecret};
use keyshare_prover::machine::{Access, Binary, Isa, Program};
use keyshare_prover::verify::secrecy::{self, Argument, Byte, Operation, Path, SEED_BYTES, Trace};
use miette::{IntoDiagnostic, Result, WrapErr, ensure};

use super::interface::{Encapsulated, KEM_KEY_ALIGNMENT};
use super::sampler;
use crate::backends::{Backend, LatticeRoutine, check_only_ran};

const GENERATE: &str = "keyshare_kernels::mlkem768::DecapsulationKey::replace";
const ENCAPSULATE: &str = "keyshare_kernels::mlkem768::EncapsulationKey::encapsulate";
const DECAPSULATE: &str = "keyshare_kernels::mlkem768::DecapsulationKey::decapsulate";
const DECLASSIFY_SEED: &str = "keyshare_kernels::declassify::declassify_seed";

const KEY_BYTES: usize = 1184;
const CIPHERTEXT_BYTES: usize = 1088;
/// How many bytes follow the encoded public key at the end of either ML-KEM key type. They are the
/// backend's number and padding.
const TAIL_BYTES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kem {
    Generation,
    Encapsulation,
    Decapsulation,
}

impl Kem {
    pub(crate) const ALL: [Self; 3] = [Self::Generation, Self::Encapsulation, Self::Decapsulation];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Generation => "ML-KEM key generation",
            Self::Encapsulation => "ML-KEM encapsulation",
            Self::Decapsulation => "ML-KEM decapsulation",
        }
    }

    /// Proves that this ML-KEM operation is constant time and leaves no secret behind, for every
    /// key and ciphertext.
    pub(crate) fn prove<I: Isa>(self, program: &Program<I>, backend: &Backend<I>) -> Result<Trace> {
        let operation = self.on_any_input(program.binary, backend.number)?;
        let trace = self.prove_call(program, backend, &operation)?;
        let symbols = Vec::from_iter(backend.lattice.iter().map(LatticeRoutine::symbol));
        check_only_ran(program.binary, &symbols, &trace).map(|()| trace)
    }

    pub(crate) fn prove_call<I: Isa>(
        self,
        program: &Program<I>,
        backend: &Backend<I>,
        operation: &Operation,
    ) -> Result<Trace> {
        let (outlined, mut trace) = (backend.platform.outlined(program.binary)?, Trace::default());
        for path in secrecy::prove(program, operation, Some(outlined))? {
            if self == Self::Generation {
                check_new_key(&path.buffers[0])?;
            }
            trace.extend(path.trace);
        }
        Ok(trace)
    }

    /// Describes, for the prover, a call of this ML-KEM operation on arbitrary inputs. Every input
    /// byte is secret, except the byte that selects the backend and, in encapsulation, the seed of
    /// the matrix.
    pub(crate) fn on_any_input(self, binary: &Binary, backend: u8) -> Result<Operation<'_>> {
        let secret = |bytes| vec![Byte::Secret; bytes];
        let key = |size: usize, seed| {
            let start = secret(size - TAIL_BYTES - SEED_BYTES);
            [start, vec![seed; SEED_BYTES], vec![Byte::Known(backend)], secret(TAIL_BYTES - 1)]
                .concat()
        };
        let inputs = match self {
            Self::Generation => [secret(64), Vec::new()],
            Self::Encapsulation => [key(size_of::<EncapsulationKey>(), Byte::Public), secret(32)],
            Self::Decapsulation => {
                [key(size_of::<DecapsulationKey>(), Byte::Secret), secret(CIPHERTEXT_BYTES)]
            }
        };
        self.operation(binary, backend, inputs)
    }

    fn operation(
        self,
        binary: &Binary,
        backend: u8,
        [first, second]: [Vec<Byte>; 2],
    ) -> Result<Operation<'_>> {
        let result =
            |size, alignment| Argument::Buffer(vec![Byte::Public; size], alignment, Access::Write);
        let input = |bytes, alignment| Argument::Buffer(bytes, alignment, Access::Read);
        let (function, arguments) = match self {
            Self::Generation => (
                GENERATE,
                [
                    Argument::Buffer(old_key(), KEM_KEY_ALIGNMENT, Access::Write),
                    input(first, 1),
                    Argument::Word(backend.into()),
                ],
            ),
            Self::Encapsulation => (
                ENCAPSULATE,
                [
                    result(size_of::<Encapsulated>(), 1),
                    input(first, KEM_KEY_ALIGNMENT),
                    input(second, 1),
                ],
            ),
            Self::Decapsulation => (
                DECAPSULATE,
                [
                    result(size_of::<SharedSecret>(), 1),
                    input(first, KEM_KEY_ALIGNMENT),
                    input(second, 1),
                ],
            ),
        };
        Ok(Operation {
            returns_in_memory: self != Self::Generation,
            seed_declassifier: (self == Self::Generation)
                .then(|| binary.function(DECLASSIFY_SEED))
                .transpose()?,
            variable_time: sampler::copies(binary),
            ..Operation::new(binary.function(function)?, arguments.into())
        })
    }
}

/// Returns the secrecy of each byte of an earlier decapsulation key, which key generation
/// overwrites. All bytes count as secret, except the matrix A and the last `TAIL_BYTES`, which hold
/// the backend's number and padding.
fn old_key() -> Vec<Byte> {
    const MATRIX_BYTES: usize = 9 * 512;
    let public_half = size_of::<DecapsulationKey>() - size_of::<EncapsulationKey>();
    let mut key = vec![Byte::Secret; size_of::<DecapsulationKey>()];
    key[public_half - MATRIX_BYTES..public_half].fill(Byte::Public);
    key[size_of::<DecapsulationKey>() - TAIL_BYTES..].fill(Byte::Public);
    key
}

/// Checks that the matrix seed, which key generation declassifies, ends up in the public key, and
/// so is public anyway. Also checks that each secret byte of the new key is one that `old_key`
/// marks as secret, since a later key generation may overwrite this key.
fn check_new_key(key: &[Byte]) -> Result<()> {
    let seed = &key[key.len() - TAIL_BYTES - SEED_BYTES..][..SEED_BYTES];
    ensure!(
        seed.iter().copied().eq((0..SEED_BYTES).map(Byte::OfSeed)),
        "the declassified seed is not that of the public key"
    );
    ensure!(
        key.iter().zip(old_key()).all(|(&new, old)| new != Byte::Secret || old == Byte::Secret),
        "a secret stays in the key's matrix or padding, which nothing wipes"
    );
    Ok(())
}

/// Emulates a whole ML-KEM exchange on concrete values, and compares it with the kernels that are
/// linked into this program.
///
/// Rust does not guarantee its calling convention or its layouts, so this tests that the proofs
/// call each operation as the compiler meant.
pub(crate) fn check_calls<I: Isa>(program: &Program<I>, backend: &Backend<I>) -> Result<Trace> {
    // One entry of this seed's matrix needs a fourth block of SHAKE.
    let (seed, random) = ([2; 64], [3; 32]);
    let expected_key = DecapsulationKey::from_seed(&seed);
    let public =
        EncapsulationKey::from_bytes(expected_key.encapsulation_key()).into_diagnostic()?;
    let (ciphertext, secret) = public.encapsulate(&random);

    let mut all = Trace::default();
    let mut run = |kem: Kem, inputs, expected: &[(usize, &[u8])]| {
        let Path { mut buffers, trace, .. } =
            secrecy::evaluate(program, &kem.operation(program.binary, backend.number, inputs)?)?;
        let is_right =
            |&(at, bytes): &(usize, &[u8])| buffers[0][at..].starts_with(&Byte::known(bytes));
        ensure!(expected.iter().all(is_right), "{} gives a wrong answer", kem.name());
        all.extend(trace);
        Ok(buffers.remove(0))
    };
    let start_of_bytes = size_of::<DecapsulationKey>() - TAIL_BYTES - KEY_BYTES;
    let key = run(
        Kem::Generation,
        [Byte::known(&seed), Vec::new()],
        &[(start_of_bytes, expected_key.encapsulation_key())],
    )?;
    let public = key[key.len() - size_of::<EncapsulationKey>()..].to_vec();
    let both = [
        (offset_of!(Encapsulated, 0), &ciphertext[..]),
        (offset_of!(Encapsulated, 1), secret.as_bytes()),
    ];
    run(Kem::Encapsulation, [public, Byte::known(&random)], &both)?;
    run(Kem::Decapsulation, [key, Byte::known(&ciphertext)], &[(0, secret.as_bytes())])?;
    sampler::test_assumptions(program, &all).wrap_err("in the sampler of the matrix")?;
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_key_may_hold_no_secret_in_its_matrix_or_padding() {
        let mut key = old_key();
        let seed = key.len() - TAIL_BYTES - SEED_BYTES;
        key.splice(seed..seed + SEED_BYTES, (0..SEED_BYTES).map(Byte::OfSeed));
        check_new_key(&key).unwrap();
        for at in [key.len() - size_of::<EncapsulationKey>() - 1, key.len() - 1] {
            let mut leaky = key.clone();
            leaky[at] = Byte::Secret;
            assert!(check_new_key(&leaky).unwrap_err().to_string().contains("nothing wipes"));
        }
    }
}
