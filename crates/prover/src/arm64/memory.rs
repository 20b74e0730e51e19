//! The Arm64 loads and stores of one register or a pair of registers.

use disarm64_defn::InsnClass as C;
use miette::{Result, ensure};

use super::{Instruction, SP, Step};
use crate::machine::Words;

/// A decoded load or store: what it moves, and how it computes its address.
pub(crate) struct Transfer {
    pub(crate) loads: bool,
    is_pair: bool,
    /// How many bytes are moved for each register.
    size: usize,
    /// The width in bits to which a load sign-extends its value, or `None` if it zero-extends.
    signed_to: Option<usize>,
    pub(crate) offset: Offset,
}

/// The addressing mode of a load or store, with the offset that is added to the base register.
#[derive(Clone, Copy)]
pub(crate) enum Offset {
    Fixed(u64),
    /// Pre-indexing: this offset is added to the base register before the access.
    Before(u64),
    /// Post-indexing: this offset is added to the base register after the access.
    After(u64),
    /// The offset is the register Rm, extended and then shifted left by this many bits.
    Register(usize),
}

impl Transfer {
    pub(crate) fn of(i: &Instruction) -> Option<Self> {
        let (is_pair, is_signed) = match i.mnemonic() {
            "ldp" | "stp" => (true, false),
            "ldr" | "ldrb" | "ldrh" | "ldur" | "ldurb" | "ldurh" => (false, false),
            "str" | "strb" | "strh" | "stur" | "sturb" | "sturh" => (false, false),
            "ldrsb" | "ldrsh" | "ldrsw" | "ldursb" | "ldursh" | "ldursw" => (false, true),
            _ => return None,
        };
        let scale = match (is_pair, i.bit(26)) {
            (true, true) => 2 + i.field(30, 2),
            (true, false) => 2 + i.field(31, 1),
            (false, true) => i.field(23, 1) << 2 | i.field(30, 2),
            (false, false) => i.field(30, 2),
        };
        let (of_pair, of_one) = (i.signed_field(15, 7) << scale, i.signed_field(12, 9));
        let offset = match i.class() {
            C::LDSTPAIR_OFF => Offset::Fixed(of_pair),
            C::LDSTPAIR_INDEXED if i.bit(24) => Offset::Before(of_pair),
            C::LDSTPAIR_INDEXED => Offset::After(of_pair),
            C::LDST_POS => Offset::Fixed((i.field(10, 12) as u64) << scale),
            C::LDST_UNSCALED => Offset::Fixed(of_one),
            C::LDST_IMM9 if i.bit(11) => Offset::Before(of_one),
            C::LDST_IMM9 => Offset::After(of_one),
            C::LDST_REGOFF if i.bit(14) => Offset::Register(scale * i.field(12, 1)),
            _ => return None,
        };
        let (loads, signed_to) =
            (i.mnemonic().starts_with("ld"), is_signed.then(|| 64 >> i.field(22, 1)));
        (scale <= 4).then_some(Self { loads, is_pair, size: 1 << scale, signed_to, offset })
    }
}

impl<W: Words> Step<'_, '_, W> {
    /// Executes a load or store of one or two registers, or returns `false` for any other
    /// instruction.
    pub(super) fn memory(&mut self) -> Result<bool> {
        let Some(transfer) = Transfer::of(self.instruction) else { return Ok(false) };
        let ([first, n, _, second], is_vector) =
            (self.instruction.registers(), self.instruction.bit(26));
        let registers = &[first, second][..1 + usize::from(transfer.is_pair)];
        let moves_base = matches!(transfer.offset, Offset::Before(_) | Offset::After(_));
        let base_clashes = moves_base && !is_vector && n != SP && registers.contains(&n);
        let pair_clashes = transfer.is_pair && transfer.loads && first == second;
        ensure!(!base_clashes && !pair_clashes, "the manual leaves the result unpredictable");
        let base = self.read_or_sp(n, 64);
        ensure!(n != SP || self.machine.is_aligned(&base, 16), "the stack is misaligned");

        let offset = match transfer.offset {
            Offset::Fixed(by) | Offset::Before(by) | Offset::After(by) => self.constant(by),
            Offset::Register(count) => self.extended_register(count, 64)?,
        };
        let moved = self.machine.words.sum(&base, &offset, 64);
        let start = if let Offset::After(_) = transfer.offset { &base } else { &moved };
        let start = self.machine.address(start)?;
        for (&register, address) in registers.iter().zip([0, transfer.size as u64]) {
            let address = start.wrapping_add(address);
            if transfer.loads {
                self.load(&transfer, register, address)?;
            } else {
                self.store(transfer.size, register, address)?;
            }
        }
        if moves_base {
            self.machine.registers[n] = moved;
        }
        Ok(true)
    }

    fn load(&mut self, transfer: &Transfer, register: usize, address: u64) -> Result<()> {
        let (size, mut low) = (transfer.size, self.machine.load(address, transfer.size.min(8))?);
        if let Some(bits) = transfer.signed_to {
            low = self.machine.words.signed_shift(&low, 8 * size, 0, bits);
        }
        if self.instruction.bit(26) {
            let high = if size > 8 { self.machine.load(address + 8, 8)? } else { self.constant(0) };
            self.set_lanes(register, [low, high]);
        } else {
            self.write(register, low);
        }
        Ok(())
    }

    fn store(&mut self, size: usize, register: usize, address: u64) -> Result<()> {
        if !self.instruction.bit(26) {
            let word = self.read(register, 8 * size);
            return self.machine.store(address, size, &word);
        }
        let [low, high] = self.lanes(register);
        let low = self.machine.words.low(&low, 8 * size.min(8));
        self.machine.store(address, size.min(8), &low)?;
        if size > 8 { self.machine.store(address + 8, 8, &high) } else { Ok(()) }
    }
}
