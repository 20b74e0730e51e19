//! Describes a certificate chain that a scenario asks for, before the lab has generated it.

use keyshare_endpoint::{ChainSpec, MerkleForm, Migration, Shape};

/// A certificate chain that the lab is to generate.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Chain {
    /// A chain built from the algorithms and the size that the scenario gives.
    Generated(ChainSpec),
    /// A generated imitation of the user's real chain (`Shape`). `Migration` says which algorithms
    /// replace the original ones.
    StandIn(Shape, Migration),
}

impl Chain {
    /// Returns the algorithm name of each key in the chain, from the leaf to the root.
    pub(crate) fn algorithms(&self) -> Vec<String> {
        match self {
            Self::Generated(spec) if spec.merkle_tree.is_some() => vec![spec.algorithm.to_string()],
            Self::Generated(spec) => [None, spec.intermediate, spec.root]
                .map(|own| own.unwrap_or(spec.algorithm).to_string())
                .into(),
            Self::StandIn(shape, migration) => shape.algorithms(*migration),
        }
    }

    /// Returns the algorithm name of each key from the leaf to the root, or `None` if all the keys
    /// use the same algorithm.
    pub(crate) fn mixed_algorithms(&self) -> Option<Vec<String>> {
        Some(self.algorithms()).filter(|names| names.iter().any(|name| *name != names[0]))
    }

    pub(crate) fn padded_to_bytes(&self) -> Option<u64> {
        match self {
            Self::Generated(spec) => spec.size,
            Self::StandIn(..) => None,
        }
    }

    /// Returns the user's real chain, if this chain is a generated imitation of one.
    pub(crate) fn original(&self) -> Option<&Shape> {
        match self {
            Self::Generated(_) => None,
            Self::StandIn(shape, _) => Some(shape),
        }
    }

    /// Returns a label for the part of the chain that is imitated by random bytes of the right
    /// size: a Merkle Tree Certificate's proof (such as `mtc-landmark`), the SCT signatures
    /// (`migrated-scts`), or keys and signatures (`sized-scheme`). Returns `None` if there is no
    /// such part.
    pub(crate) fn padding(&self) -> Option<&'static str> {
        let (merkle_tree, migrates_scts) = match self {
            Self::Generated(spec) => (spec.merkle_tree, false),
            Self::StandIn(shape, migration) => {
                let has_scts = shape.facts().iter().any(|certificate| certificate.scts > 0);
                (migration.merkle_tree, has_scts && migration.sct_algorithm().is_some())
            }
        };
        merkle_tree
            .map(MerkleForm::name)
            .or(migrates_scts.then_some("migrated-scts"))
            .or(self.has_sized_scheme().then_some("sized-scheme"))
    }

    /// Returns whether any level of the chain uses a size-only signature scheme, whose keys and
    /// signatures are random bytes.
    pub(crate) fn has_sized_scheme(&self) -> bool {
        match self {
            Self::Generated(spec) => spec.has_sized_scheme(),
            Self::StandIn(_, migration) => migration.levels.has_sized_scheme(),
        }
    }
}
