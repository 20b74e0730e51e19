//! The Arm64 SHA-512 instructions, defined by the functions of FIPS 180-4, section 4.1.3.

use super::Step;
use crate::machine::Bitwise::Xor;
use crate::machine::Words;

/// One of SHA-512's sigma functions, as its three rotation counts. If the flag is set, the third
/// count is that of a shift.
type Sigma = ([usize; 3], bool);
const BIG_0: Sigma = ([28, 34, 39], false);
const BIG_1: Sigma = ([14, 18, 41], false);
const SMALL_0: Sigma = ([1, 8, 7], true);
const SMALL_1: Sigma = ([19, 61, 6], true);

impl<W: Words> Step<'_, '_, W> {
    /// Returns the value that a SHA-512 instruction writes to Vd, where `w`, `x` and `y` are the
    /// old values of Vd, Vn and Vm.
    pub(super) fn sha512(
        &mut self,
        w: [W::Word; 2],
        x: [W::Word; 2],
        y: [W::Word; 2],
    ) -> [W::Word; 2] {
        let zero = self.constant(0);
        match self.instruction.mnemonic() {
            "sha512h" => {
                let choice = self.machine.words.blend(&y[1], &x[0], &x[1]);
                let high = self.sigma_plus(BIG_1, &y[1], [&choice, &w[1]]);
                let e = self.machine.words.sum(&high, &y[0], 64);
                let choice = self.machine.words.blend(&e, &y[1], &x[0]);
                [self.sigma_plus(BIG_1, &e, [&choice, &w[0]]), high]
            }
            "sha512h2" => {
                // Where two inputs of the majority function differ, the third input decides the
                // result.
                let differ = self.machine.words.bitwise(Xor, &y[0], &y[1]);
                let majority = self.machine.words.blend(&differ, &x[0], &y[0]);
                let high = self.sigma_plus(BIG_0, &y[0], [&majority, &w[1]]);
                let majority = self.machine.words.blend(&differ, &high, &y[0]);
                [self.sigma_plus(BIG_0, &high, [&majority, &w[0]]), high]
            }
            "sha512su0" => [(&w[1], &w[0]), (&x[0], &w[1])]
                .map(|(next, word)| self.sigma_plus(SMALL_0, next, [word, &zero])),
            _ => [0, 1].map(|lane| self.sigma_plus(SMALL_1, &x[lane], [&w[lane], &y[lane]])),
        }
    }

    fn sigma_plus(&mut self, sigma: Sigma, word: &W::Word, addends: [&W::Word; 2]) -> W::Word {
        let (([first, second, third], shifts), zero) = (sigma, self.constant(0));
        let words = &mut self.machine.words;
        let last = words.funnel(if shifts { &zero } else { word }, word, third, 64);
        let sigma = [first, second].into_iter().fold(last, |all, count| {
            let rotated = words.funnel(word, word, count, 64);
            words.bitwise(Xor, &all, &rotated)
        });
        addends.into_iter().fold(sigma, |sum, addend| self.machine.words.sum(&sum, addend, 64))
    }
}
