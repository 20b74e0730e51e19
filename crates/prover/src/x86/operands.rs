//! Reads and writes the operands of an x86-64 instruction.

use iced_x86::{EncodingKind, Mnemonic, OpKind, Register};
use miette::{Result, bail, ensure};

use super::Step;
use super::register::VECTORS;
use crate::machine::{Words, ones};

impl<W: Words> Step<'_, '_, W> {
    pub(super) fn constant(&mut self, value: u64) -> W::Word {
        self.machine.words.constant(value)
    }

    pub(super) fn is_memory(&self, operand: u32) -> bool {
        self.instruction.op_kind(operand) == OpKind::Memory
    }

    /// Returns whether two operands are the same register, as in `xor eax, eax`, whose result does
    /// not depend on the register's value.
    pub(super) fn are_same(&self, a: u32, b: u32) -> bool {
        [a, b].map(|operand| self.instruction.op_kind(operand)) == [OpKind::Register; 2]
            && self.instruction.op_register(a) == self.instruction.op_register(b)
    }

    /// Returns the width of an operand in bits. An immediate has the width of the first operand.
    pub(super) fn bits(&self, operand: u32) -> usize {
        match self.instruction.op_kind(operand) {
            OpKind::Register => 8 * self.instruction.op_register(operand).size(),
            OpKind::Memory => 8 * self.instruction.memory_size().size(),
            _ if operand == 0 => 64,
            _ => self.bits(0),
        }
    }

    /// Reads a register, memory or immediate operand of up to 64 bits.
    pub(super) fn read(&mut self, operand: u32) -> Result<W::Word> {
        let bits = self.bits(operand);
        match self.instruction.op_kind(operand) {
            OpKind::Register => self.read_register(self.instruction.op_register(operand)),
            OpKind::Memory => {
                let address = self.memory_address()?;
                self.machine.load(address, bits / 8)
            }
            _ => match self.instruction.try_immediate(operand) {
                Ok(value) => Ok(self.constant(value & ones(bits.min(64)))),
                Err(_) => bail!("the model lacks this kind of operand"),
            },
        }
    }

    pub(super) fn write(&mut self, operand: u32, value: &W::Word) -> Result<()> {
        if self.is_memory(operand) {
            let address = self.memory_address()?;
            return self.machine.store(address, self.bits(operand) / 8, value);
        }
        let (number, from, bits) = part(self.instruction.op_register(operand))?;
        let machine = &mut *self.machine;
        machine.registers[number] = match bits {
            32 | 64 => value.clone(),
            _ => machine.words.insert(&machine.registers[number], from, bits, value),
        };
        Ok(())
    }

    pub(super) fn read_register(&mut self, register: Register) -> Result<W::Word> {
        let (number, from, bits) = part(register)?;
        let word = &self.machine.registers[number];
        Ok(if bits == 64 { word.clone() } else { self.machine.words.extract(word, from, bits) })
    }

    /// Computes the memory operand's address as base + scale * index + displacement.
    pub(super) fn effective_address(&mut self) -> Result<W::Word> {
        let instruction = self.instruction;
        if instruction.memory_base() == Register::RIP {
            // The decoder has added RIP to the displacement.
            return self.machine.pointer_into_program(instruction.memory_displacement64());
        }
        let zero = self.constant(0);
        let mut sum = self.constant(instruction.memory_displacement64());
        let scale = instruction.memory_index_scale().ilog2() as usize;
        for (register, shift) in
            [(instruction.memory_base(), 0), (instruction.memory_index(), scale)]
        {
            if register != Register::None {
                ensure!(register.is_gpr64(), "the model has only 64-bit addressing");
                let term = self.read_register(register)?;
                let term = self.machine.words.funnel(&term, &zero, 64 - shift, 64);
                [_, sum] = self.machine.words.add(&sum, &term, &zero, 64);
            }
        }
        Ok(sum)
    }

    fn memory_address(&mut self) -> Result<u64> {
        let (address, size) = (self.effective_address()?, self.instruction.memory_size().size());
        let must_align = match self.instruction.mnemonic() {
            Mnemonic::Movups | Mnemonic::Movdqu => false,
            Mnemonic::Vmovaps | Mnemonic::Vmovdqa | Mnemonic::Vmovdqa64 => true,
            _ => size == 16 && self.instruction.encoding() == EncodingKind::Legacy,
        };
        ensure!(
            !must_align || self.machine.is_aligned(&address, size),
            "the address may be misaligned"
        );
        self.machine.address_of_operand(&address)
    }

    /// Reads any operand as 64-bit vector lanes. An operand of 64 bits or fewer gives a single
    /// lane.
    pub(super) fn read_lanes(&mut self, operand: u32) -> Result<Vec<W::Word>> {
        let lanes = self.bits(operand) / 64;
        if lanes < 2 {
            Ok(vec![self.read(operand)?])
        } else if self.is_memory(operand) {
            let address = self.memory_address()?;
            (0..lanes as u64).map(|lane| self.machine.load(address + 8 * lane, 8)).collect()
        } else {
            Ok(self.machine.registers[self.first_lane(operand)?..][..lanes].to_vec())
        }
    }

    /// Writes 64-bit vector lanes to the first operand. If that is a register, a VEX or EVEX
    /// instruction also clears the higher lanes, and an SSE instruction keeps them.
    pub(super) fn write_lanes(&mut self, mut lanes: Vec<W::Word>) -> Result<()> {
        ensure!(64 * lanes.len() == self.bits(0), "the model lacks this form");
        if self.is_memory(0) {
            let address = self.memory_address()?;
            return (0..)
                .zip(&lanes)
                .try_for_each(|(i, lane)| self.machine.store(address + 8 * i, 8, lane));
        }
        if self.instruction.encoding() != EncodingKind::Legacy {
            lanes.resize(4, self.constant(0));
        }
        let first = self.first_lane(0)?;
        self.machine.registers[first..][..lanes.len()].clone_from_slice(&lanes);
        Ok(())
    }

    fn first_lane(&self, operand: u32) -> Result<usize> {
        let register = self.instruction.op_register(operand);
        ensure!(register.is_xmm() || register.is_ymm(), "the model lacks this register");
        Ok(VECTORS + 4 * register.number())
    }
}

/// Locates a general-purpose register such as AH or ECX. Returns the index of the full register,
/// the first bit, and the number of bits.
fn part(register: Register) -> Result<(usize, usize, usize)> {
    ensure!(register.is_gpr(), "the model lacks this register");
    let is_high_byte =
        matches!(register, Register::AH | Register::BH | Register::CH | Register::DH);
    Ok((register.full_register().number(), if is_high_byte { 8 } else { 0 }, 8 * register.size()))
}
