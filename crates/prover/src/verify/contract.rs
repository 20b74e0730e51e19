//! Contracts, which state the preconditions and postconditions of assembly routines.

use dashu_int::IBig;
use miette::{Result, WrapErr, miette};

use super::Type;
use crate::logic::{Claim, Poly, Range, pow2};
use crate::machine::Access;

type Clause = Box<dyn Fn(&[Poly], &[Poly]) -> Vec<Claim> + Send + Sync>;

/// The specification of an assembly routine: its arguments, its precondition and its postcondition.
///
/// The *inputs* of these conditions are the ghost variables (integers that the code never sees) and
/// then each argument field that is read. Their *outputs* are the fields that are written. Every
/// specification also guarantees that the outputs have their types, that the routine accesses only
/// its buffers and its stack frame, and that it follows the calling convention. A buffer may be at
/// any address, but a buffer that is written may overlap no other.
pub struct Contract {
    /// The name of the assembly routine that is specified.
    pub name: &'static str,
    pub(crate) ghosts: Vec<Type>,
    pub(crate) arguments: Vec<(Role, Vec<Type>)>,
    pub(crate) requires: Clause,
    pub(crate) given: Clause,
    pub(crate) ensures: Clause,
    pub(crate) enumerated: Option<usize>,
    pub(crate) is_variable_time: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Reads,
    Writes,
    Updates,
    Scratch,
    Value,
}

impl Role {
    pub(crate) fn is_input(self) -> bool {
        !matches!(self, Self::Writes | Self::Scratch)
    }

    pub(crate) fn may_write(self) -> bool {
        self.is_output() || self == Self::Scratch
    }

    pub(crate) fn access(self) -> Access {
        if self.may_write() { Access::Write } else { Access::Read }
    }

    pub(crate) fn is_output(self) -> bool {
        matches!(self, Self::Writes | Self::Updates)
    }
}

impl Contract {
    /// Starts a specification of the assembly routine `name`, with no arguments, precondition or
    /// postcondition yet.
    pub fn of(name: &'static str) -> Self {
        let nothing = || -> Clause { Box::new(|_, _| Vec::new()) };
        let (requires, given, ensures) = (nothing(), nothing(), nothing());
        Self {
            name,
            ghosts: Vec::new(),
            arguments: Vec::new(),
            requires,
            given,
            ensures,
            enumerated: None,
            is_variable_time: false,
        }
    }

    /// Declares the ghost variables: integers that the clauses refer to, but that the code never
    /// sees.
    pub fn ghosts(self, ghosts: impl Into<Vec<Type>>) -> Self {
        Self { ghosts: ghosts.into(), ..self }
    }

    /// Adds an argument that points to input fields, which the routine only reads.
    pub fn reads(self, fields: impl Into<Vec<Type>>) -> Self {
        self.argument(Role::Reads, fields.into())
    }

    /// Adds an argument that points to output fields, whose old contents do not matter.
    pub fn writes(self, fields: impl Into<Vec<Type>>) -> Self {
        self.argument(Role::Writes, fields.into())
    }

    /// Adds an argument that points to fields that are both inputs and outputs.
    pub fn updates(self, fields: impl Into<Vec<Type>>) -> Self {
        self.argument(Role::Updates, fields.into())
    }

    /// Adds an argument that points to this many 64-bit words of scratch space, whose contents
    /// matter neither before nor after the call.
    pub fn scratch(self, words: usize) -> Self {
        self.argument(Role::Scratch, vec![Type::word("a word", Range::below(pow2(64))); words])
    }

    /// Adds an argument that is one word, passed by value in a register.
    pub fn takes(self, word: Type) -> Self {
        self.argument(Role::Value, vec![word])
    }

    /// Splits the specification into cases: the routine's pre- and postconditions are stated, and
    /// proved, separately for each value of the input at index `input`.
    pub fn for_each_value_of(self, input: usize) -> Self {
        Self { enumerated: Some(input), ..self }
    }

    /// Lets the routine's memory addresses depend on its inputs, as long as they stay within its
    /// buffers.
    pub fn in_variable_time(self) -> Self {
        Self { is_variable_time: true, ..self }
    }

    /// Sets the precondition, which a caller must establish in addition to the arguments' types.
    pub fn requires<const I: usize>(self, clause: fn([&Poly; I]) -> Vec<Claim>) -> Self {
        self.requires_of_all(move |inputs| clause(borrowed(inputs)))
    }

    /// Sets a hypothesis under which the postcondition holds. The outputs have their types even
    /// when this hypothesis is false.
    pub fn given<const I: usize>(self, clause: fn([&Poly; I]) -> Vec<Claim>) -> Self {
        self.given_of_all(move |inputs| clause(borrowed(inputs)))
    }

    /// Sets the postcondition, as claims about the inputs and the outputs.
    pub fn ensures<const I: usize, const O: usize>(
        self,
        clause: fn([&Poly; I], [&Poly; O]) -> Vec<Claim>,
    ) -> Self {
        self.ensures_of_all(move |inputs, outputs| clause(borrowed(inputs), borrowed(outputs)))
    }

    /// Sets the precondition like `requires`, with the inputs as a slice of any length.
    pub fn requires_of_all(
        self,
        clause: impl Fn(&[Poly]) -> Vec<Claim> + Send + Sync + 'static,
    ) -> Self {
        Self { requires: Box::new(move |inputs, _| clause(inputs)), ..self }
    }

    /// Sets the postcondition's hypothesis like `given`, with the inputs as a slice of any length.
    pub fn given_of_all(
        self,
        clause: impl Fn(&[Poly]) -> Vec<Claim> + Send + Sync + 'static,
    ) -> Self {
        Self { given: Box::new(move |inputs, _| clause(inputs)), ..self }
    }

    /// Sets the postcondition like `ensures`, with the inputs and outputs as slices of any length.
    pub fn ensures_of_all(
        self,
        clause: impl Fn(&[Poly], &[Poly]) -> Vec<Claim> + Send + Sync + 'static,
    ) -> Self {
        Self { ensures: Box::new(clause), ..self }
    }

    /// Returns, for each argument, whether the routine may write to it and its size in bytes.
    pub fn buffers(&self) -> impl Iterator<Item = (bool, usize)> {
        self.arguments.iter().map(|(role, fields)| (role.may_write(), size(fields)))
    }

    fn argument(mut self, role: Role, fields: Vec<Type>) -> Self {
        self.arguments.push((role, fields));
        self
    }

    /// Calls `prove` with each value of the input that `for_each_value_of` selected.
    pub(crate) fn for_each_case(&self, mut prove: impl FnMut(IBig) -> Result<()>) -> Result<()> {
        let kind = self.enumerated.and_then(|input| self.inputs().nth(input));
        let kind = kind.ok_or_else(|| miette!("the contract of {} has no cases", self.name))?;
        let values = std::iter::successors(Some(kind.range.low.clone()), |value| Some(value + 1));
        values.take_while(|value| *value <= kind.range.high).try_for_each(|value| {
            prove(value.clone()).wrap_err_with(|| format!("where {} is {value}", kind.name))
        })
    }

    /// Returns the role of each argument, and the number of limbs in each of the argument's fields.
    pub(crate) fn layout(&self) -> Vec<(Role, Vec<usize>)> {
        let limbs = |fields: &[Type]| fields.iter().map(|field| field.limbs).collect();
        self.arguments.iter().map(|(role, fields)| (*role, limbs(fields))).collect()
    }

    /// Returns the types of the inputs to the precondition and the postcondition: the ghost
    /// variables, and then each value that the routine reads from its arguments.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Type> {
        let read = self.arguments.iter().filter(|(role, _)| role.is_input());
        self.ghosts.iter().chain(read.flat_map(|(_, fields)| fields))
    }
}

pub(crate) fn size(fields: &[Type]) -> usize {
    fields.iter().map(|field| 8 * field.limbs).sum()
}

/// Pairs each field with its address, for fields that lie one after another from `start`.
pub(crate) fn laid_out(start: u64, fields: &[Type]) -> impl Iterator<Item = (u64, &Type)> {
    fields.iter().enumerate().map(move |(i, field)| (start + size(&fields[..i]) as u64, field))
}

fn borrowed<const N: usize>(values: &[Poly]) -> [&Poly; N] {
    assert_eq!(values.len(), N, "a clause must name every input or output");
    std::array::from_fn(|i| &values[i])
}
