//! Proves that the X25519 and Ed25519 operations are constant time and wipe their secrets. This
//! file says which bytes of their arguments are secret, and what they may declassify.

use keyshare_prover::machine::{Access, Binary, Isa, Program};
use keyshare_prover::verify::secrecy::{self, Argument, Byte, Operation, Path, Trace};
use miette::{Result, WrapErr, bail, ensure};

use super::interface::SIGNING_KEY;
use super::{AGREE, DECLASSIFY, EXPAND, PUBLIC_KEY, RESPOND, SIGN};
use crate::backends::{Backend, check_only_ran};

/// An X25519 or Ed25519 operation on a secret key.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CurveOperation {
    PublicKey,
    Agreement,
    Response,
    SigningKey,
    Signature,
}

impl CurveOperation {
    pub(crate) const ALL: [Self; 5] =
        [Self::Response, Self::Agreement, Self::PublicKey, Self::Signature, Self::SigningKey];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::PublicKey => "X25519 key generation",
            Self::Agreement => "X25519 shared secret",
            Self::Response => "X25519 key and shared secret at once",
            Self::SigningKey => "Ed25519 key generation",
            Self::Signature => "Ed25519 signing",
        }
    }

    pub(crate) fn is_ed25519(self) -> bool {
        matches!(self, Self::SigningKey | Self::Signature)
    }

    /// Proves that this X25519 or Ed25519 operation is constant time and leaves no secret behind,
    /// for every key, peer's key and message.
    pub(crate) fn prove<I: Isa>(self, program: &Program<I>, backend: &Backend<I>) -> Result<Trace> {
        let inputs = Inputs {
            key: vec![Byte::Secret; 64],
            public_key: vec![Byte::Public; 32],
            message: vec![Argument::AnyMessage],
        };
        let operation = self.operation(program.binary, backend.number, inputs)?;
        let (outlined, mut trace) = (backend.platform.outlined(program.binary)?, Trace::default());
        for path in secrecy::prove(program, &operation, Some(outlined))? {
            ensure!(
                !self.consumes_its_key() || !path.buffers[1].contains(&Byte::Secret),
                "the key is not wiped"
            );
            self.check_result(&path)?;
            trace.extend(path.trace);
        }
        self.check_call(program, backend, &trace).wrap_err("in the run on the RFC's example")?;
        Ok(trace)
    }

    fn consumes_its_key(self) -> bool {
        matches!(self, Self::Agreement | Self::Response)
    }

    /// Checks that the bit which a key agreement declassifies is the `Ok` or `Err` tag of its
    /// `Result`, and so is public anyway. Also checks that secrets stay only in the value that the
    /// operation returns, and not in an `Err` or in padding, which nothing wipes.
    fn check_result(self, path: &Path) -> Result<()> {
        let result = &path.buffers[0];
        let values = match (self, path.declassified) {
            (Self::Agreement | Self::Response, bit) => {
                ensure!(
                    bit.map(Byte::Known) == Some(result[0]),
                    "the declassified bit is not the result's tag"
                );
                if bit == Some(0) { 1..result.len() } else { 0..0 }
            }
            (Self::SigningKey, _) => 0..96,
            (Self::PublicKey | Self::Signature, _) => 0..result.len(),
        };
        let stray =
            (0..result.len()).find(|at| result[*at] == Byte::Secret && !values.contains(at));
        stray.map_or(Ok(()), |at| {
            bail!("a secret stays in byte {at} of the result, which holds no value")
        })
    }

    /// Checks that `trace` ran the assembly of `backend` and no other, and emulates this X25519 or
    /// Ed25519 operation on an RFC's test vector. Rust does not guarantee its calling convention or
    /// its layouts, so this tests that the proofs call the operation as the compiler meant.
    fn check_call<I: Isa>(
        self,
        program: &Program<I>,
        backend: &Backend<I>,
        trace: &Trace,
    ) -> Result<()> {
        check_only_ran(program.binary, &backend.symbols(), trace)?;

        // The known answers are from RFC 7748, section 6.1, and RFC 8032, section 7.1, test 2.
        const ALICE: &str = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a";
        const TO_BOB: &str = "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a";
        const TO_ALICE: &str = "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f";
        const SHARED: &str = "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742";
        const SEED: &str = "4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb";
        const A: &str = "3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c";
        const R: &str = "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da";
        const S: &str = "085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00";
        let (key, other, expected) = match self {
            Self::PublicKey => (ALICE, "", [TO_BOB, ""]),
            Self::Agreement => (ALICE, TO_ALICE, [SHARED, ""]),
            Self::Response => (ALICE, TO_ALICE, [TO_BOB, SHARED]),
            Self::SigningKey => (SEED, "", [A, ""]),
            Self::Signature => (SEED, "72", [R, S]),
        };
        let bytes = |text: &str| hex::decode(text).expect("it is hexadecimal");
        let key = self.key_from(program, backend, &bytes(key))?;
        let result = self.evaluate(program, backend, &key, &bytes(other))?;
        ensure!(result.ends_with(&bytes(&expected.concat())), "the RFC's answer differs");
        Ok(())
    }

    /// Turns 32 secret bytes into the key that `evaluate` takes. That is the expanded key for
    /// signing, and the same bytes for every other operation.
    pub(crate) fn key_from<I: Isa>(
        self,
        program: &Program<I>,
        backend: &Backend<I>,
        bytes: &[u8],
    ) -> Result<Vec<u8>> {
        match self {
            Self::Signature => Self::SigningKey.evaluate(program, backend, bytes, &[]),
            _ => Ok(bytes.into()),
        }
    }

    /// Emulates this X25519 or Ed25519 operation's machine code on concrete values, and returns the
    /// result's bytes. `other` is the peer's public key, or the message to sign.
    pub(crate) fn evaluate<I: Isa>(
        self,
        program: &Program<I>,
        backend: &Backend<I>,
        key: &[u8],
        other: &[u8],
    ) -> Result<Vec<u8>> {
        let inputs = Inputs {
            key: Byte::known(key),
            public_key: Byte::known(key.get(64..).unwrap_or(other)),
            message: vec![
                Argument::Buffer(Byte::known(other), 1, Access::Read),
                Argument::Word(other.len() as u64),
            ],
        };
        let path =
            secrecy::evaluate(program, &self.operation(program.binary, backend.number, inputs)?)?;
        let result = &path.buffers[0];
        Byte::all_known(&result[..result.len().min(96)])
    }

    /// Describes, for the prover, a call of this X25519 or Ed25519 operation on `inputs`. Every
    /// result is returned in memory, so the first argument is the result's address.
    fn operation(self, binary: &Binary, backend: u8, inputs: Inputs) -> Result<Operation<'_>> {
        use Access::{Read, Write};
        use Argument::{Buffer, Word};
        let (Inputs { key, public_key, message }, number) = (inputs, [Byte::Known(backend)]);
        let result = |size, alignment| Buffer(vec![Byte::Public; size], alignment, Write);
        let ephemeral = |access| Buffer([&key[..32], &number].concat(), 1, access);
        let (function, arguments) = match self {
            Self::PublicKey => (PUBLIC_KEY, vec![result(32, 1), ephemeral(Read)]),
            Self::Agreement => {
                (AGREE, vec![result(33, 1), ephemeral(Write), Buffer(public_key, 1, Read)])
            }
            Self::Response => {
                (RESPOND, vec![result(65, 1), ephemeral(Write), Buffer(public_key, 1, Read)])
            }
            Self::SigningKey => (
                EXPAND,
                vec![
                    result(SIGNING_KEY.0, SIGNING_KEY.1),
                    Buffer(key[..32].into(), 1, Read),
                    Word(backend.into()),
                ],
            ),
            Self::Signature => {
                let key = Buffer([&key[..64], &public_key, &number].concat(), SIGNING_KEY.1, Read);
                (SIGN, [vec![result(64, 1), key], message].concat())
            }
        };
        // The only declassification is whether the shared secret is all zero.
        let declassifier =
            self.consumes_its_key().then(|| binary.function(DECLASSIFY)).transpose()?;
        let operation = Operation::new(binary.function(function)?, arguments);
        Ok(Operation { returns_in_memory: true, declassifier, ..operation })
    }
}

struct Inputs {
    key: Vec<Byte>,
    /// The peer's public key in a key agreement, or the signer's public key in signing.
    public_key: Vec<Byte>,
    message: Vec<Argument>,
}
