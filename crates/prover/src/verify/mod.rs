//! The proof obligations for assembly routines, for the compiled code that calls them, and for
//! functions that must not leak secrets. This module is trusted: an obligation that is missing here
//! goes unchecked.

mod arrays;
mod caller;
mod contract;
pub mod detection;
mod facts;
mod operation;
pub mod outlined;
mod routine;
mod run;
pub mod secrecy;
mod skips;
mod standalone;
mod types;

use miette::{Result, bail};

use crate::logic::{Certificate, Claim, Theory};
use crate::search;
pub use arrays::{Array, ArrayContract, Postcondition};
pub use caller::{Buffer, Call, Caller};
pub use contract::Contract;
pub(crate) use contract::{Role, size};
pub use facts::Facts;
pub use routine::{Held, Invariant, Place, Proof, prove};
pub(crate) use standalone::FRAME_BYTES;
pub use types::{Form, Type};

/// Fails unless `certificate` proves `claim`. Every proof obligation about polynomials goes through
/// this check.
fn judge(
    theory: &Theory,
    claim: &Claim,
    certificate: Option<Certificate>,
    what: &str,
) -> Result<()> {
    match certificate {
        Some(certificate) if theory.accepts(claim, &certificate) => Ok(()),
        Some(_) => bail!("the search gave a false certificate that {what}"),
        None => bail!("cannot prove that {what}"),
    }
}

fn prove_all(theory: &Theory, claims: impl IntoIterator<Item = Claim>, what: &str) -> Result<()> {
    claims
        .into_iter()
        .try_for_each(|claim| judge(theory, &claim, search::certify(theory, &claim), what))
}
