use iced_x86::{Code, Instruction, Register};
use rand::SeedableRng;

use crate::controls::{Random, Testable, compare};
use crate::machine::Binary;
use crate::x86::X86;

/// Runs the instruction `real` on the CPU and `modelled` in the model, and returns whether the
/// results agree.
fn agree(real: Code, modelled: Code) -> bool {
    let [real, modelled] = [real, modelled].map(|code| {
        X86::harness(&[Instruction::with2(code, Register::RAX, Register::RCX).unwrap()]).unwrap()
    });
    let outcome = compare(
        &real,
        &Binary::parse(&modelled.file).unwrap(),
        100,
        &[],
        &mut Random::seed_from_u64(1),
    );
    outcome
        .inspect_err(|error| assert!(format!("{error:#}").contains("differ"), "{error:#}"))
        .is_ok()
}

#[test]
fn model_that_ignores_a_carry_or_sets_a_flag_wrongly_is_caught() {
    if !is_x86_feature_detected!("avx") {
        return println!("not run: the harness needs AVX");
    }
    assert!(agree(Code::Adc_rm64_r64, Code::Adc_rm64_r64));
    assert!(!agree(Code::Adc_rm64_r64, Code::Add_rm64_r64));
    assert!(!agree(Code::Cmp_rm64_r64, Code::Test_rm64_r64));
}
