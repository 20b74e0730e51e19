//! The `[[tls]]` tables.

use std::path::{Path, PathBuf};

use keyshare_endpoint::{Algorithm, ChainSpec, Group, Levels, Provider, Shape, read_text};
use miette::{Result, miette};
use serde::{Deserialize, Serialize};

use super::document::{Node, help_of};
use super::values::{chain_size, choice, compression, label, list};
use crate::record::{Features, VariantRecord};

#[derive(Debug, PartialEq)]
pub(crate) struct Variant {
    pub(crate) name: String,
    group: Group,
    provider: Provider,
    pub(crate) chain: Chain,
    pub(crate) sends_intermediates: bool,
    pub(crate) client_chain: Option<ChainSpec>,
    resumption: bool,
    retry: bool,
    compression: Option<&'static str>,
    pub(crate) server: Option<OtherServer>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Chain {
    Made(ChainSpec),
    StandIn(Shape, Levels),
}

/// A program to run in place of our server. Its texts may hold placeholders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OtherServer {
    pub(crate) command: Vec<String>,
    /// The text of its configuration file.
    pub(crate) template: Option<String>,
    /// The scenario's folder.
    pub(crate) here: PathBuf,
}

/// Files are named from the folder `here`.
pub(super) fn variants(node: Node<'_>, here: &Path) -> Result<Vec<Variant>> {
    let variants = list(node, |table| variant(table, here))?;
    for (index, item) in node.items()?.into_iter().enumerate() {
        let name = &variants[index].name;
        if variants[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(
                item.error(&format!("repeats the name {name:?}"), "give each [[tls]] its own name")
            );
        }
    }
    Ok(variants)
}

fn variant(table: Node<'_>, here: &Path) -> Result<Variant> {
    let [
        name,
        group,
        chain,
        provider,
        client_chain,
        resumption,
        retry,
        compressed,
        command,
        template,
    ] = table.table([
        "name",
        "group",
        "chain",
        "provider",
        "client_chain",
        "resumption",
        "retry",
        "compression",
        "command",
        "template",
    ])?;
    let is_set = |node: Option<Node<'_>>| node.map_or(Ok(false), Node::boolean);
    let (chain, sends_intermediates) = server_chain(chain, here)?;
    let client_chain = client_chain.map(|node| {
        let [algorithm, size] = node.table(["algorithm", "size"])?;
        made(Levels { leaf: optional(algorithm, choice)?, ..Levels::default() }, None, size)
    });
    let variant = Variant {
        name: table.require(name, "name", "name = \"hybrid\"")?.parse(label)?,
        group: table.require(group, "group", "group = \"X25519MLKEM768\"")?.parse(choice)?,
        provider: optional(provider, choice)?.unwrap_or_default(),
        chain,
        sends_intermediates,
        client_chain: client_chain.transpose()?,
        resumption: is_set(resumption)?,
        retry: is_set(retry)?,
        compression: optional(compressed, compression)?.flatten(),
        server: command.map(|command| other_server(command, template, here)).transpose()?,
    };
    match template {
        Some(node) if command.is_none() => {
            Err(node.error("has no command to use it", "add one, or remove this"))
        }
        _ => Ok(variant),
    }
}

fn optional<T>(node: Option<Node<'_>>, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    node.map(|node| node.parse(parse)).transpose()
}

/// The chain, and whether the server sends more of it than the leaf.
fn server_chain(node: Option<Node<'_>>, here: &Path) -> Result<(Chain, bool)> {
    let keys = ["algorithm", "size", "leaf", "intermediate", "root", "like", "send_intermediates"];
    let [algorithm, size, leaf, intermediate, root, like, send] =
        node.map_or(Ok([None; 7]), |node| node.table(keys))?;
    let all = optional(algorithm, choice)?;
    let level = |node| optional(node, choice).map(|own| own.or(all));
    let levels =
        Levels { leaf: level(leaf)?, intermediate: level(intermediate)?, root: level(root)? };
    let chain = match (like, size) {
        (None, _) => Chain::Made(made(levels, Some(Algorithm::default()), size)?),
        (Some(like), None) => {
            Chain::StandIn(like.parse(|file| named(Shape::from_file, here, file))?, levels)
        }
        (Some(_), Some(size)) => {
            return Err(
                size.error("cannot go with like", "a stand-in has its original's size; remove one")
            );
        }
    };
    Ok((chain, send.map_or(Ok(true), Node::boolean)?))
}

/// An issuer with no algorithm of its own gets `otherwise`, or else the leaf's.
fn made(levels: Levels, otherwise: Option<Algorithm>, size: Option<Node<'_>>) -> Result<ChainSpec> {
    let algorithm = levels.leaf.unwrap_or_default();
    let different = |own: Option<Algorithm>| own.or(otherwise).filter(|&own| own != algorithm);
    let (intermediate, root) = (different(levels.intermediate), different(levels.root));
    Ok(ChainSpec { algorithm, intermediate, root, size: optional(size, chain_size)? })
}

fn named<T>(read: impl Fn(&Path) -> Result<T>, here: &Path, file: &str) -> Result<T> {
    read(&here.join(file))
        .map_err(|error| miette!(help = help_of(&error), "cannot be used: {error:#}"))
}

fn other_server(command: Node<'_>, template: Option<Node<'_>>, here: &Path) -> Result<OtherServer> {
    if !command.is_list() {
        let help = "write it like [\"nginx\", \"-c\", \"{template}\"]; no shell reads it";
        return Err(command.error("must be a list of arguments", help));
    }
    let words = command.items()?.into_iter().map(|item| item.parse(|text| Ok(text.to_owned())));
    Ok(OtherServer {
        command: words.collect::<Result<_>>()?,
        template: optional(template, |file| named(read_text, here, file))?
            .map(|text| text.to_string()),
        here: std::path::absolute(here.join(".")).unwrap_or_else(|_| here.into()),
    })
}

impl Variant {
    /// The size of the chain is zero until it has been made.
    pub(super) fn record(&self) -> VariantRecord {
        let (algorithms, padded_to_bytes, stand_in) = match &self.chain {
            Chain::Made(chain) => {
                let issuers =
                    [chain.intermediate, chain.root].map(|own| own.unwrap_or(chain.algorithm));
                (vec![chain.algorithm, issuers[0], issuers[1]], chain.size, None)
            }
            Chain::StandIn(shape, levels) => {
                (shape.algorithms(*levels), None, Some(shape.fingerprint()))
            }
        };
        let is_mixed = algorithms.iter().any(|&other| other != algorithms[0]);
        let names = Vec::from_iter(algorithms.iter().map(|algorithm| algorithm.name().to_owned()));
        VariantRecord {
            name: self.name.clone(),
            group: self.group.name().into(),
            provider: self.provider.name().into(),
            algorithm: names[0].clone(),
            padded_to_bytes,
            chain_bytes: 0,
            features: Features {
                mixed_algorithms: is_mixed.then_some(names),
                stand_in,
                leaf_only: !self.sends_intermediates,
                client_algorithm: self.client_chain.map(|chain| chain.algorithm.name().into()),
                client_padded_to_bytes: self.client_chain.and_then(|chain| chain.size),
                resumption: self.resumption,
                retry: self.retry,
                compression: self.compression.map(String::from),
                command: self.server.as_ref().map(|server| server.command.clone()),
            },
        }
    }
}
