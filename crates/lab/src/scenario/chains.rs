//! The `chain` and `client_chain` tables of a `[[tls]]`.

use std::path::Path;

use keyshare_basics::{by_name, read_bytes};
use keyshare_endpoint::{Algorithm, ChainSpec, Levels, MerkleForm, Migration, Shape};
use miette::Result;

use super::document::{Node, help_of};
use super::values::{chain_size, choice, named_file, optional};

#[derive(Debug, PartialEq)]
pub(crate) enum Chain {
    Made(ChainSpec),
    StandIn(Shape, Migration),
}

/// The keys that the chains of both sides have.
struct ChainTable<'a> {
    algorithm: Option<Node<'a>>,
    size: Option<Node<'a>>,
    leaf: Option<Node<'a>>,
    intermediate: Option<Node<'a>>,
    root: Option<Node<'a>>,
    like: Option<Node<'a>>,
    scts: Option<Node<'a>>,
}

/// The server's chain, and whether it sends more of it than the leaf.
pub(super) fn server_chain(table: Option<Node<'_>>, here: &Path) -> Result<(Chain, bool)> {
    let names = [
        "algorithm",
        "size",
        "leaf",
        "intermediate",
        "root",
        "like",
        "scts",
        "ocsp",
        "send_intermediates",
    ];
    let [algorithm, size, leaf, intermediate, root, like, scts, ocsp, send] =
        table.map_or(Ok([None; 9]), |node| node.table(names))?;
    let chain = ChainTable { algorithm, size, leaf, intermediate, root, like, scts }.read(here)?;
    let chain = match (chain, ocsp) {
        (chain, None) => chain,
        (Chain::StandIn(shape, migration), Some(node)) => {
            let response = node.parse(|file| named_file(read_bytes, here, file))?;
            Chain::StandIn(shape.with_ocsp_response(response.to_vec()), migration)
        }
        (Chain::Made(_), Some(node)) => return Err(needs_original(node)),
    };
    Ok((chain, send.map_or(Ok(true), Node::boolean)?))
}

pub(super) fn client_chain(table: Node<'_>, here: &Path) -> Result<Chain> {
    let [algorithm, size, leaf, intermediate, root, like, scts] =
        table.table(["algorithm", "size", "leaf", "intermediate", "root", "like", "scts"])?;
    ChainTable { algorithm, size, leaf, intermediate, root, like, scts }.read(here)
}

impl ChainTable<'_> {
    fn read(self, here: &Path) -> Result<Chain> {
        let form = |text: &str| Ok(by_name("form", text, &MerkleForm::ALL, MerkleForm::name).ok());
        let merkle_tree = optional(self.algorithm, form)?.flatten();
        let (merkle_node, plain_node) = match merkle_tree {
            Some(_) => (self.algorithm, None),
            None => (None, self.algorithm),
        };
        let all = optional(plain_node, choice)?;
        let level = |node| optional(node, choice).map(|own| own.or(all));
        let levels = Levels {
            leaf: level(self.leaf)?,
            intermediate: level(self.intermediate)?,
            root: level(self.root)?,
        };
        let Some(like) = self.like else {
            return match merkle_node.or(self.scts) {
                Some(node) => Err(needs_original(node)),
                None => Ok(Chain::Made(made(levels, optional(self.size, chain_size)?))),
            };
        };
        if let Some(size) = self.size {
            let help = "a stand-in has its original's size; remove one";
            return Err(size.error("cannot go with like", help));
        }
        if let Some(issuer) = merkle_node.and(self.intermediate.or(self.root)) {
            let help = "a Merkle Tree Certificate has no issuers; remove this key";
            return Err(issuer.error("cannot go with that algorithm", help));
        }
        let scts = optional(self.scts, choice)?.unwrap_or_default();
        let migration = Migration { levels, scts, merkle_tree };
        let shape = like.parse(|file| named_file(Shape::from_file, here, file))?;
        shape
            .check_keys(migration)
            .map_err(|error| like.error(&format!("cannot be used: {error}"), &help_of(&error)))?;
        Ok(Chain::StandIn(shape, migration))
    }
}

fn needs_original(node: Node<'_>) -> miette::Report {
    node.error("applies only to a stand-in", "add like = \"FILE\", with the chain to stand in for")
}

/// A level with no algorithm of its own gets the default one.
fn made(levels: Levels, size: Option<u64>) -> ChainSpec {
    let algorithm = levels.leaf.unwrap_or_default();
    let different =
        |own: Option<Algorithm>| Some(own.unwrap_or_default()).filter(|&own| own != algorithm);
    ChainSpec {
        algorithm,
        intermediate: different(levels.intermediate),
        root: different(levels.root),
        size,
    }
}

impl Chain {
    /// The name of the algorithm of each key, from the leaf's to the root's.
    pub(crate) fn algorithms(&self) -> Vec<String> {
        match self {
            Self::Made(spec) => [None, spec.intermediate, spec.root]
                .map(|own| own.unwrap_or(spec.algorithm).name().into())
                .into(),
            Self::StandIn(shape, migration) => shape.algorithms(*migration),
        }
    }

    /// The same names, unless they are all one.
    pub(super) fn mixed_algorithms(&self) -> Option<Vec<String>> {
        Some(self.algorithms()).filter(|names| names.iter().any(|name| *name != names[0]))
    }

    pub(super) fn padded_to_bytes(&self) -> Option<u64> {
        match self {
            Self::Made(spec) => spec.size,
            Self::StandIn(..) => None,
        }
    }

    /// The chain that it stands in for, if any.
    pub(super) fn original(&self) -> Option<&Shape> {
        match self {
            Self::Made(_) => None,
            Self::StandIn(shape, _) => Some(shape),
        }
    }

    /// The parts that are only random bytes of the right size, if there are any.
    pub(crate) fn padding(&self) -> Option<&'static str> {
        let Self::StandIn(shape, migration) = self else { return None };
        let has_scts = shape.facts().iter().any(|certificate| certificate.scts > 0);
        let scts = (has_scts && migration.sct_algorithm().is_some()).then_some("migrated-scts");
        migration.merkle_tree.map(MerkleForm::name).or(scts)
    }
}
