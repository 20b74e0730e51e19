//! The x86-64 vector instructions that move elements to other positions.

use iced_x86::Mnemonic as M;
use miette::Result;

use super::Step;
use super::vector::Vector;
use crate::machine::{Words, ones};

impl<W: Words> Step<'_, '_, W> {
    /// Computes the result of a shuffle, blend, pack or broadcast, or returns `None` for any other
    /// instruction.
    pub(super) fn shuffled(&mut self) -> Result<Option<Vector<W>>> {
        let (control, lanes) = (usize::from(self.instruction.immediate8()), self.bits(0) / 64);
        let field = |i: usize| control >> (2 * i) & 3;
        Ok(Some(match self.instruction.mnemonic() {
            // Within each 128-bit half, an index counts the first source's elements and then the
            // second source's.
            M::Pshufd | M::Vpshufd => self.shuffle(32, |i, _| Some(4 + field(i)))?,
            M::Pshuflw => self.shuffle(16, |i, _| Some(8 + if i < 4 { field(i) } else { i }))?,
            M::Pshufhw => {
                self.shuffle(16, |i, _| Some(8 + if i < 4 { i } else { 4 + field(i - 4) }))?
            }
            M::Shufps | M::Vshufps => self.shuffle(32, |i, _| Some(i / 2 * 4 + field(i)))?,
            M::Punpcklbw => self.interleave(8, 0)?,
            M::Punpcklwd => self.interleave(16, 0)?,
            M::Punpckhwd => self.interleave(16, 4)?,
            M::Punpckldq | M::Vpunpckldq => self.interleave(32, 0)?,
            M::Punpckhdq | M::Vpunpckhdq => self.interleave(32, 2)?,
            M::Punpcklqdq | M::Vpunpcklqdq | M::Movlhps => self.interleave(64, 0)?,
            M::Punpckhqdq | M::Vpunpckhqdq => self.interleave(64, 1)?,
            M::Pblendw | M::Vpblendw => {
                self.shuffle(16, |i, _| Some(i + 8 * (control >> i & 1)))?
            }
            M::Vpblendd => {
                self.shuffle(32, |i, half| Some(i + 4 * (control >> (4 * half + i) & 1)))?
            }
            M::Palignr | M::Vpalignr => {
                self.shuffle(8, |i, _| (i + control < 32).then_some((i + control + 16) % 32))?
            }
            M::Vpacksswb => self.pack(8)?,
            M::Packssdw => self.pack(16)?,
            M::Pshufb | M::Vpshufb => self.shuffle_bytes()?,

            M::Vpermq if self.has_immediate() => self
                .read_lanes(1)
                .map(|source| (0..4).map(|i| source[field(i)].clone()).collect())?,
            M::Vpermd => self.permute()?,
            M::Vperm2i128 if control & 0x88 == 0 => {
                let all = self.sources()?.concat();
                [field(0), field(2)].map(|half| &all[2 * half..][..2]).concat()
            }
            M::Vpbroadcastq => vec![self.read_lanes(1)?.remove(0); lanes],
            M::Vpbroadcastd => {
                let (source, words) = (self.read_lanes(1)?, &mut self.machine.words);
                let element = words.elements(&source[..1], 32).remove(0);
                words.lanes(&vec![element; 2 * lanes], 32)
            }
            M::Vbroadcasti128 => self.read_lanes(1).map(|half| [&half[..], &half].concat())?,
            M::Vextracti128 => self.read_lanes(1)?[control % 2 * 2..][..2].to_vec(),
            M::Vinserti128 => {
                let [mut whole, half] = self.sources()?;
                whole[control % 2 * 2..][..2].clone_from_slice(&half);
                whole
            }
            M::Pinsrw => {
                let ([mut whole, source], words) = (self.sources()?, &mut self.machine.words);
                let (lane, element) = (&mut whole[control / 4 % 2], words.low(&source[0], 16));
                *lane = words.insert(lane, 16 * (control % 4), 16, &element);
                whole
            }
            _ => return Ok(None),
        }))
    }

    /// Shuffles elements within each 128-bit half. `pick(i, half)` returns the index of result
    /// element `i` among both sources' elements, or `None` to make the element zero.
    fn shuffle(
        &mut self,
        bits: usize,
        pick: impl Fn(usize, usize) -> Option<usize>,
    ) -> Result<Vector<W>> {
        let zero = self.constant(0);
        self.in_each_half(bits, bits, |_, both, i, half| {
            pick(i, half).map_or(&zero, |from| &both[from]).clone()
        })
    }

    /// Takes elements alternately from the two sources, starting at index `first` of each 128-bit
    /// half.
    fn interleave(&mut self, bits: usize, first: usize) -> Result<Vector<W>> {
        self.shuffle(bits, |i, _| Some(i % 2 * (128 / bits) + first + i / 2))
    }

    /// Narrows each element of both sources to `bits` bits, with signed saturation.
    fn pack(&mut self, bits: usize) -> Result<Vector<W>> {
        let [greatest, least] = [ones(bits - 1), 1 << (bits - 1)].map(|end| self.constant(end));
        self.in_each_half(2 * bits, bits, |words, both, i, _| {
            let biased = words.sum(&both[i], &least, 2 * bits);
            let [excess, _] = words.split(&biased, bits);
            let (fits, sign) = (words.is_zero(&excess), words.extract(&both[i], 2 * bits - 1, 1));
            let (nearest, low) =
                (words.select(&sign, &greatest, &least), words.low(&both[i], bits));
            words.select(&fits, &nearest, &low)
        })
    }

    /// Computes PSHUFB. A permutation within a register accesses no memory, so its indexes may be
    /// secret.
    fn shuffle_bytes(&mut self) -> Result<Vector<W>> {
        let zero = self.constant(0);
        self.in_each_half(8, 8, |words, both, i, _| {
            let (bytes, index) = (&both[..16], &both[16 + i]);
            let (byte, is_cleared) = (choose(words, bytes, index), words.extract(index, 7, 1));
            words.select(&is_cleared, &byte, &zero)
        })
    }

    fn permute(&mut self) -> Result<Vector<W>> {
        let (sources, words) = (self.sources()?, &mut self.machine.words);
        let [indexes, elements] = sources.map(|source| words.elements(&source, 32));
        let chosen: Vec<_> = indexes.iter().map(|index| choose(words, &elements, index)).collect();
        Ok(words.lanes(&chosen, 32))
    }

    /// Builds a result one 128-bit half at a time. `element(words, both, i, half)` returns element
    /// `i` of that half, where `both` has the same half's elements from the first source and then
    /// from the second.
    fn in_each_half(
        &mut self,
        source_bits: usize,
        bits: usize,
        element: impl Fn(&mut W, &[W::Word], usize, usize) -> W::Word,
    ) -> Result<Vector<W>> {
        let ([a, b], words, mut results) = (self.sources()?, &mut self.machine.words, Vec::new());
        for (half, (a, b)) in a.chunks(2).zip(b.chunks(2)).enumerate() {
            let both = words.elements(&[a, b].concat(), source_bits);
            results.extend((0..128 / bits).map(|i| element(words, &both, i, half)));
        }
        Ok(words.lanes(&results, bits))
    }
}

/// Returns the element that the low bits of `index` select. The number of elements must be a power
/// of two.
fn choose<W: Words>(words: &mut W, elements: &[W::Word], index: &W::Word) -> W::Word {
    if let Some(index) = words.known(index) {
        return elements[index as usize % elements.len()].clone();
    }
    let positions = 0..elements.len().ilog2() as usize;
    let mut chosen = positions.fold(elements.to_vec(), |candidates, position| {
        let bit = words.extract(index, position, 1);
        candidates.chunks(2).map(|pair| words.select(&bit, &pair[0], &pair[1])).collect()
    });
    chosen.remove(0)
}
