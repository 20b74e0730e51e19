//! Puts hand-picked faults into copies of the machine code, to test the proofs. A particular check
//! must reject each faulty copy, with a particular message.

use keyshare_prover::controls::Edit::{FlipBit, LeakIf, Load, ReadDeadStack, Store};
use keyshare_prover::controls::{self, Edit, Fault, Mutant, Random, Testable};
use keyshare_prover::machine::{Cpu, Function, Program};
use miette::{Result, miette};
use rand::SeedableRng;

use super::{MutantJob, Subject, Verdict, rejected, with_fault, without_wipes};
use crate::backends::{Backend, Platform, is_assembly};
use crate::operations::secrets::CurveOperation;
use crate::operations::{SIGN, prove_result};
use crate::{features, outlined};

/// The length in bytes of the message that TLS 1.3 signs with a SHA-256 cipher suite.
const TLS_MESSAGE_BYTES: u32 = 130;

impl<I: Testable> Subject<'_, I> {
    /// Returns jobs that each put one hand-picked fault into this backend's Ed25519 signing, to
    /// test that the proofs notice.
    pub(crate) fn targeted(&self) -> Vec<MutantJob<'_>> {
        let mut all: Vec<MutantJob> =
            vec![Box::new(|| self.leak_at_one_length()), Box::new(|| self.without_wipe())];
        if !self.backend.routines.is_empty() {
            all.push(Box::new(|| self.wrong_byte_of_r()));
            all.push(Box::new(|| self.swapped_hash_inputs()));
            all.push(Box::new(|| self.missing_reduction()));
        }
        all
    }

    fn leak_at_one_length(&self) -> Result<Verdict> {
        // On x86-64 the address for the result is the first argument, which shifts the other
        // arguments.
        let key = usize::from(I::RESULT_ADDRESS.is_none());
        let start = self.program.binary.function(SIGN)?.start;
        let mutant =
            Mutant::edited(self.program, start, &[LeakIf(key, key + 2, TLS_MESSAGE_BYTES)], true)?;
        let outcome = CurveOperation::Signature.prove(&mutant.program, self.backend);
        rejected(
            "a branch on the key at one message length",
            &mutant.description,
            outcome,
            "a branch depends",
        )
    }

    fn without_wipe(&self) -> Result<Verdict> {
        without_wipes("no wipe of the stack", self.program, |program| {
            CurveOperation::Signature.prove(program, self.backend)
        })
    }

    fn wrong_byte_of_r(&self) -> Result<Verdict> {
        self.at_the_challenge("a wrong byte of R", &[FlipBit(1, 17)])
    }

    fn swapped_hash_inputs(&self) -> Result<Verdict> {
        let loads = (0..4).map(|quarter| Load(quarter, 1, 16 * quarter));
        let stores = (0..4).map(|quarter| Store(quarter, 1, 16 * (quarter ^ 2)));
        self.at_the_challenge("A before R in the hash", &Vec::from_iter(loads.chain(stores)))
    }

    fn at_the_challenge(&self, kind: &str, edits: &[Edit]) -> Result<Verdict> {
        let sha512 = self.backend.platform.outlined(self.program.binary)?.sha512;
        let mutant = Mutant::edited(self.program, self.call_in_signing(sha512, 1)?, edits, true)?;
        let outcome = prove_result(CurveOperation::Signature, &mutant.program, self.backend);
        rejected(kind, &mutant.description, outcome, "SHA-512 is given the right bytes")
    }

    /// Checks that the proofs reject a faulty Ed25519 signer, which copies the low half of the
    /// nonce's digest instead of reducing the digest mod the group order L.
    fn missing_reduction(&self) -> Result<Verdict> {
        let routine =
            self.backend.routines.iter().find(|routine| routine.contract.name == "scalar_mul");
        let routine = self.backend.function(
            self.program.binary,
            routine.ok_or_else(|| miette!("there is no scalar_mul"))?,
        )?;
        let copy = [Load(0, 1, 0), Load(1, 1, 16), Store(0, 0, 0), Store(1, 0, 16)];
        let mutant = Mutant::edited(self.program, self.call_in_signing(routine, 1)?, &copy, false)?;
        let outcome = prove_result(CurveOperation::Signature, &mutant.program, self.backend);
        rejected("a missing reduction", &mutant.description, outcome, "in the nonce")
    }

    /// Returns the address of an instruction with which signing calls `callee`. Call sites are in
    /// the order of their first use, and the first `earlier` sites are skipped.
    fn call_in_signing(&self, callee: &Function, earlier: usize) -> Result<u64> {
        let signing =
            self.traces.iter().filter(|(operation, _)| *operation == CurveOperation::Signature);
        let jumps = signing.flat_map(|(_, trace)| &trace.jumps);
        let mut calls: Vec<_> = jumps.filter(|([_, to], _)| *to == callee.start).collect();
        calls.sort_by_key(|(_, step)| **step);
        let ([from, _], _) = calls
            .get(earlier)
            .ok_or_else(|| miette!("signing has too few calls to {}", callee.name))?;
        Ok(*from)
    }
}

/// Returns jobs that each put in one hand-picked fault, to test that the proofs notice. The faults
/// are in the code that all backends share: SHA-512, the clearing of registers after an operation
/// on secrets, signature verification and CPU detection.
pub(crate) fn shared<'a, I: Testable>(
    program: &'a Program<I>,
    backends: &'a [Backend<I>],
) -> Vec<MutantJob<'a>> {
    let platform = backends[0].platform;
    vec![
        Box::new(|| leak_in_sha512(program, platform)),
        Box::new(|| without_clearing(program, platform)),
        Box::new(|| stack_read_by_the_guard(program, platform)),
        Box::new(|| feature_in_verification(program, backends)),
        Box::new(|| undetected_feature(program, backends)),
        Box::new(|| unlisted_backend(program, backends)),
    ]
}

fn leak_in_sha512<I: Testable>(program: &Program<I>, platform: &Platform) -> Result<Verdict> {
    let start = platform.outlined(program.binary)?.sha512.start;
    let mutant = Mutant::edited(program, start, &[LeakIf(1, 4, TLS_MESSAGE_BYTES)], true)?;
    let length = TLS_MESSAGE_BYTES as usize;
    let mut nearby = outlined::message_lengths();
    nearby.retain(|other| other.abs_diff(length) <= 1);
    let outcome = outlined::check_sha512(&mutant.program, platform, &nearby);
    rejected(
        "a branch in SHA-512 at one message length",
        &mutant.description,
        outcome,
        &format!("of {length} bytes"),
    )
}

fn without_clearing<I: Testable>(program: &Program<I>, platform: &Platform) -> Result<Verdict> {
    let leave = platform.outlined(program.binary)?.leave;
    let outcome =
        outlined::check_guard(&controls::returning_at_once(program, [leave].into_iter()), platform);
    rejected(
        "no clearing of the registers",
        "the guard's last routine returns at once",
        outcome,
        "a secret stays in the register",
    )
}

fn stack_read_by_the_guard<I: Testable>(
    program: &Program<I>,
    platform: &Platform,
) -> Result<Verdict> {
    let enter = platform.outlined(program.binary)?.enter;
    let mutant = Mutant::edited(program, enter.start, &[ReadDeadStack], true)?;
    let outcome = outlined::check_guard(&mutant.program, platform);
    rejected(
        "a read of the dead stack by the guard",
        &mutant.description,
        outcome,
        "a secret stays in the register",
    )
}

fn feature_in_verification<I: Testable>(
    program: &Program<I>,
    backends: &[Backend<I>],
) -> Result<Verdict> {
    let mut functions = program.binary.functions().iter();
    let function = functions.find(|function| {
        function.name.starts_with("keyshare_kernels::")
            && !is_assembly(&function.name)
            && function.name.ends_with("_vartime")
    });
    let function = function.ok_or_else(|| miette!("the program does not verify signatures"))?;
    let (sites, random) = ([(function.start, None)], &mut Random::seed_from_u64(0));
    let mutant = with_fault(program, &function.name, &sites, Fault::MissingFeature, random)?;
    let outcome = features::check_compiled_code(&mutant.program, backends);
    rejected(
        "an optional instruction in verification",
        &mutant.description,
        outcome,
        "stated CPU features",
    )
}

fn undetected_feature<I: Testable>(
    program: &Program<I>,
    backends: &[Backend<I>],
) -> Result<Verdict> {
    let (mut stated, everything) =
        (features::stated(backends), Cpu::with(I::FEATURES.iter().copied()));
    stated[0].1 = &everything;
    let outcome = features::check_detection(program, backends, &stated).map(drop);
    let change = format!("{} states that it needs every feature", backends[0].name);
    rejected("a stated feature that is not detected", &change, outcome, "on a CPU without")
}

fn unlisted_backend<I: Testable>(program: &Program<I>, backends: &[Backend<I>]) -> Result<Verdict> {
    let outcome =
        features::check_detection(program, &backends[1..], &features::stated(&backends[1..]))
            .map(drop);
    let change = format!("{} is left out of the proofs", backends[0].name);
    rejected(
        "a backend that the proofs do not list",
        &change,
        outcome,
        "a backend that is not proved",
    )
}
