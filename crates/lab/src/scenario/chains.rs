//! Parses the `chain` and `client_chain` keys of a scenario's `[[tls]]` table.

use std::path::Path;

use keyshare_basics::{by_name, help_of, read_bytes};
use keyshare_endpoint::{Algorithm, ChainSpec, Levels, MerkleForm, Migration, Shape};
use miette::{Report, Result, miette};

use super::document::Node;
use super::values::{bytes_within, chain_size, choice, list, named_file, optional};
use crate::chain::Chain;

/// The keys of a `chain` table. A `client_chain` table accepts all but the last two.
const KEYS: [&str; 11] = [
    "algorithm",
    "key_bytes",
    "signature_bytes",
    "size",
    "leaf",
    "intermediate",
    "root",
    "like",
    "scts",
    "ocsp",
    "send_intermediates",
];

/// The values of the keys that both `chain` and `client_chain` tables accept.
struct ChainTable<'a> {
    algorithm: Option<Node<'a>>,
    key_bytes: Option<Node<'a>>,
    signature_bytes: Option<Node<'a>>,
    size: Option<Node<'a>>,
    leaf: Option<Node<'a>>,
    intermediate: Option<Node<'a>>,
    root: Option<Node<'a>>,
    like: Option<Node<'a>>,
    scts: Option<Node<'a>>,
}

/// Parses a `chain` table. Returns the server chains, and whether the server sends its intermediate
/// certificates. There is one chain for each value of the `size` key, or a single chain without
/// that key.
pub(super) fn server_chain(table: Option<Node<'_>>, here: &Path) -> Result<(Vec<Chain>, bool)> {
    let [shared @ .., ocsp, send] = table.map_or(Ok([None; 11]), |node| node.table(KEYS))?;
    let table = ChainTable::new(shared);
    let chains = match (table.read(here)?, ocsp) {
        (Chain::Generated(spec), None) => match table.size {
            Some(node) => {
                let sizes = list(node, |item| item.parse(chain_size))?.into_iter();
                sizes.map(|size| Chain::Generated(ChainSpec { size: Some(size), ..spec })).collect()
            }
            None => vec![Chain::Generated(spec)],
        },
        (Chain::Generated(_), Some(node)) => return Err(needs_original(node)),
        (Chain::StandIn(shape, migration), Some(node)) => {
            let response = node.parse(|file| named_file(read_bytes, here, file))?;
            vec![Chain::StandIn(shape.with_ocsp_response(response.to_vec()), migration)]
        }
        (stand_in, None) => vec![stand_in],
    };
    Ok((chains, send.map_or(Ok(true), Node::boolean)?))
}

pub(super) fn client_chain(table: Node<'_>, here: &Path) -> Result<Chain> {
    let [shared @ .., _ocsp, _send_intermediates] = KEYS;
    let table = ChainTable::new(table.table(shared)?);
    Ok(match table.read(here)? {
        Chain::Generated(spec) => {
            Chain::Generated(ChainSpec { size: optional(table.size, chain_size)?, ..spec })
        }
        stand_in => stand_in,
    })
}

impl<'a> ChainTable<'a> {
    fn new(nodes: [Option<Node<'a>>; 9]) -> Self {
        let [algorithm, key_bytes, signature_bytes, size, leaf, intermediate, root, like, scts] =
            nodes;
        Self { algorithm, key_bytes, signature_bytes, size, leaf, intermediate, root, like, scts }
    }

    /// Describes the chain that this table asks for. The TOML key `size` is left to the caller,
    /// because it is a list for a server but a single value for a client.
    fn read(&self, here: &Path) -> Result<Chain> {
        let form = |text: &str| Ok(by_name("form", text, &MerkleForm::ALL, MerkleForm::name).ok());
        let merkle_tree = optional(self.algorithm, form)?.flatten();
        if let Some(issuer) = merkle_tree.and(self.intermediate.or(self.root)) {
            let help = "a Merkle Tree Certificate has no issuers; remove this key";
            return Err(issuer.error("cannot go with that algorithm", help));
        }
        let named = self.algorithm.filter(|_| merkle_tree.is_none());
        let all = self.sized_scheme()?.or(optional(named, algorithm_or_form)?);
        let level = |node| optional(node, algorithm).map(|own| own.or(all));
        let levels = Levels {
            leaf: level(self.leaf)?,
            intermediate: level(self.intermediate)?,
            root: level(self.root)?,
        };
        let Some(like) = self.like else {
            return match self.scts {
                Some(node) => Err(needs_original(node)),
                None => Ok(Chain::Generated(generated_spec(levels, merkle_tree))),
            };
        };
        if let Some(size) = self.size {
            let help = "a stand-in has its original's size; remove one";
            return Err(size.error("cannot go with like", help));
        }
        let scts = optional(self.scts, choice)?.unwrap_or_default();
        let migration = Migration { levels, scts, merkle_tree };
        let shape = like.parse(|file| named_file(Shape::from_file, here, file))?;
        shape
            .check_keys(migration)
            .map_err(|error| like.error(&format!("cannot be used: {error}"), &help_of(&error)))?;
        Ok(Chain::StandIn(shape, migration))
    }

    /// Returns a placeholder signature scheme whose keys and signatures are random bytes, with the
    /// lengths that the TOML keys `key_bytes` and `signature_bytes` give. Returns `None` if neither
    /// is set.
    fn sized_scheme(&self) -> Result<Option<Algorithm>> {
        let (key, signature) = match (self.key_bytes, self.signature_bytes, self.algorithm) {
            (None, None, _) => return Ok(None),
            (Some(node), _, Some(_)) | (_, Some(node), Some(_)) => {
                let help = "the two sizes take the place of an algorithm; remove it, or them";
                return Err(node.error("cannot go with algorithm", help));
            }
            (Some(key), None, None) => {
                return Err(key.error("needs signature_bytes too", "add signature_bytes = 666"));
            }
            (None, Some(signature), None) => {
                return Err(signature.error("needs key_bytes too", "add key_bytes = 897"));
            }
            (Some(key), Some(signature), None) => (key, signature),
        };
        let key_bytes = key.parse(|text| bytes_within(text, Algorithm::KEY_BYTES))?;
        let signature_bytes =
            signature.parse(|text| bytes_within(text, Algorithm::SIGNATURE_BYTES))?;
        Algorithm::sized(key_bytes, signature_bytes).map(Some)
    }
}

fn algorithm(text: &str) -> Result<Algorithm> {
    Algorithm::for_lab(text).map_err(|error| miette!(help = help_of(&error), "{text:?} is unknown"))
}

/// Parses the value of the `algorithm` key as a signature algorithm. Unlike `leaf`, `intermediate`
/// and `root`, that key may also be `mtc-landmark` or `mtc-standalone` (a Merkle Tree Certificate).
/// The caller handles those two names, but the error here lists them too.
fn algorithm_or_form(text: &str) -> Result<Algorithm> {
    algorithm(text).map_err(|error| {
        let forms = MerkleForm::ALL.map(MerkleForm::name).join(", ");
        miette!(help = format!("{}, {forms}", help_of(&error)), "{error}")
    })
}

fn needs_original(node: Node<'_>) -> Report {
    node.error("applies only to a stand-in", "add like = \"FILE\", with the chain to stand in for")
}

/// Returns the specification of a generated chain. Each level (leaf, intermediate or root) for
/// which no algorithm was given gets the default algorithm. A Merkle Tree Certificate has only a
/// leaf, whose default is ML-DSA-44.
fn generated_spec(levels: Levels, merkle_tree: Option<MerkleForm>) -> ChainSpec {
    if merkle_tree.is_some() {
        let algorithm = levels.leaf.unwrap_or(Algorithm::ML_DSA_44);
        return ChainSpec { algorithm, merkle_tree, ..ChainSpec::default() };
    }
    let algorithm = levels.leaf.unwrap_or_default();
    let different =
        |own: Option<Algorithm>| Some(own.unwrap_or_default()).filter(|&own| own != algorithm);
    ChainSpec {
        algorithm,
        intermediate: different(levels.intermediate),
        root: different(levels.root),
        ..ChainSpec::default()
    }
}

#[cfg(test)]
mod tests {
    use super::super::document::Document;
    use super::*;

    #[test]
    fn list_of_sizes_gives_a_chain_for_each_in_order() {
        let sizes = |text| {
            let document = Document::parse(text, Path::new("s.toml")).unwrap();
            let (chains, _) = server_chain(Some(document.root()), Path::new("")).unwrap();
            assert!(chains.iter().all(|chain| chain.algorithms() == ["fn-dsa-512"; 3]));
            Vec::from_iter(chains.iter().map(Chain::padded_to_bytes))
        };
        assert_eq!(sizes("algorithm = 'fn-dsa-512'"), [None]);
        assert_eq!(sizes("algorithm = 'fn-dsa-512'\nsize = '5KB'"), [Some(5000)]);
        assert_eq!(
            sizes("algorithm = 'fn-dsa-512'\nsize = ['9KB', '5KB']"),
            [Some(9000), Some(5000)]
        );
    }
}
