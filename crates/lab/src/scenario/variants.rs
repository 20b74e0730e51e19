//! The `[[tls]]` tables.

use std::path::{Path, PathBuf};

use keyshare_basics::read_text;
use keyshare_endpoint::{AddressValidation, Group, MlKem, Protocol, Provider, Shape};
use miette::Result;
use serde::{Deserialize, Serialize};

use super::chains::{self, Chain};
use super::document::Node;
use super::values::{choice, client_hello_size, compression, label, list, named_file, optional};
use crate::record::{Features, VariantRecord};

#[derive(Debug, PartialEq)]
pub(crate) struct Variant {
    pub(crate) name: String,
    pub(crate) tls: Tls,
    pub(crate) chain: Chain,
    pub(crate) sends_intermediates: bool,
    pub(crate) client_chain: Option<Chain>,
    pub(crate) server: Option<OtherServer>,
}

/// How a variant's handshakes go, apart from their certificates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tls {
    #[serde(with = "named::group")]
    pub(crate) group: Group,
    #[serde(with = "named::provider")]
    pub(crate) provider: Provider,
    /// A guest has a CPU of its own, so whether this library runs is asked again there.
    #[serde(with = "named::ml_kem")]
    pub(crate) ml_kem: Option<MlKem>,
    pub(crate) client_hello_bytes: Option<u64>,
    pub(crate) resumption: bool,
    pub(crate) retry: bool,
    /// Whether certificates are compressed with Brotli.
    pub(crate) compression: bool,
    /// This has no effect over TCP, whose own handshake proves the client's address.
    pub(crate) address_validation: AddressValidation,
}

impl Tls {
    pub(crate) fn uses_token(self, protocol: Protocol) -> bool {
        protocol.is_quic() && self.address_validation == AddressValidation::Token
    }

    /// Whether its client must bring a ticket or a token from an earlier visit.
    pub(crate) fn returns(self, protocol: Protocol) -> bool {
        self.resumption || self.uses_token(protocol)
    }
}

mod named {
    macro_rules! by_name {
        ($module:ident, $type:ty, $stored:ty, $write:expr, $read:expr) => {
            pub(super) mod $module {
                use serde::{Deserialize, Deserializer, Serialize, Serializer};

                pub(crate) fn serialize<S: Serializer>(
                    value: &$type,
                    to: S,
                ) -> Result<S::Ok, S::Error> {
                    $write(*value).serialize(to)
                }

                pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
                    from: D,
                ) -> Result<$type, D::Error> {
                    $read(<$stored>::deserialize(from)?).map_err(serde::de::Error::custom)
                }
            }
        };
    }
    by_name!(
        group,
        keyshare_endpoint::Group,
        String,
        keyshare_endpoint::Group::name,
        |name: String| name.parse::<keyshare_endpoint::Group>()
    );
    by_name!(
        provider,
        keyshare_endpoint::Provider,
        String,
        keyshare_endpoint::Provider::name,
        |name: String| name.parse::<keyshare_endpoint::Provider>()
    );
    by_name!(
        ml_kem,
        Option<keyshare_endpoint::MlKem>,
        Option<String>,
        |library: Option<_>| library.map(keyshare_endpoint::MlKem::name),
        |name: Option<String>| name
            .map(|name| name.parse::<keyshare_endpoint::MlKem>())
            .transpose()
    );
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
        ml_kem,
        client_chain,
        resumption,
        retry,
        compressed,
        command,
        template,
        client_hello_bytes,
        address_validation,
    ] = table.table([
        "name",
        "group",
        "chain",
        "provider",
        "ml_kem",
        "client_chain",
        "resumption",
        "retry",
        "compression",
        "command",
        "template",
        "client_hello_bytes",
        "address_validation",
    ])?;
    let is_set = |node: Option<Node<'_>>| node.map_or(Ok(false), Node::boolean);
    let (mut chains, sends_intermediates) = chains::server_chain(chain, here)?;
    let chain = chains.remove(0);
    let provider = optional(provider, choice)?.unwrap_or_default();
    let variant = Variant {
        name: table.require(name, "name", "name = \"hybrid\"")?.parse(label)?,
        tls: Tls {
            group: table.require(group, "group", "group = \"X25519MLKEM768\"")?.parse(choice)?,
            provider,
            ml_kem: optional(ml_kem, |text| ml_kem_of(provider, text))?,
            client_hello_bytes: optional(client_hello_bytes, client_hello_size)?,
            resumption: is_set(resumption)?,
            retry: is_set(retry)?,
            compression: optional(compressed, compression)?.unwrap_or_default(),
            address_validation: optional(address_validation, choice)?.unwrap_or_default(),
        },
        chain,
        sends_intermediates,
        client_chain: client_chain.map(|node| chains::client_chain(node, here)).transpose()?,
        server: command.map(|command| other_server(command, template, here)).transpose()?,
    };
    let staples = variant.chain.original().is_some_and(|shape| !shape.ocsp_response().is_empty());
    match (command, template) {
        (None, Some(node)) => {
            Err(node.error("has no command to use it", "add one, or remove this"))
        }
        (Some(node), _) if staples => {
            Err(node.error("cannot go with chain.ocsp", "only our server staples it; remove one"))
        }
        (Some(node), _) if variant.tls.address_validation != AddressValidation::None => Err(node
            .error(
                "cannot go with address_validation",
                "only our server takes that key; remove one",
            )),
        _ => Ok(variant),
    }
}

fn ml_kem_of(provider: Provider, text: &str) -> Result<MlKem> {
    provider.with_ml_kem(choice(text)?).map(Provider::ml_kem)
}

fn other_server(command: Node<'_>, template: Option<Node<'_>>, here: &Path) -> Result<OtherServer> {
    if !command.is_list() {
        let help = "write it like [\"nginx\", \"-c\", \"{template}\"]; no shell reads it";
        return Err(command.error("must be a list of arguments", help));
    }
    let words = command.items()?.into_iter().map(|item| item.parse(|text| Ok(text.to_owned())));
    Ok(OtherServer {
        command: words.collect::<Result<_>>()?,
        template: optional(template, |file| named_file(read_text, here, file))?
            .map(|text| text.to_string()),
        here: std::path::absolute(here.join(".")).unwrap_or_else(|_| here.into()),
    })
}

impl Variant {
    /// The user's own chains that it stands in for.
    pub(super) fn originals(&self) -> impl Iterator<Item = &Shape> {
        self.client_chain.iter().chain([&self.chain]).filter_map(Chain::original)
    }

    /// The size of the chain is zero until it has been made.
    pub(super) fn record(&self) -> VariantRecord {
        let (server, client) = (&self.chain, self.client_chain.as_ref());
        VariantRecord {
            name: self.name.clone(),
            group: self.tls.group.name().into(),
            provider: self.tls.provider.name().into(),
            algorithm: server.algorithms().remove(0),
            padded_to_bytes: server.padded_to_bytes(),
            chain_bytes: 0,
            features: Features {
                mixed_algorithms: server.mixed_algorithms(),
                stand_in: server.original().map(Shape::fingerprint),
                padding: server.padding().map(String::from),
                leaf_only: !self.sends_intermediates,
                client_algorithm: client.map(|chain| chain.algorithms().remove(0)),
                client_padded_to_bytes: client.and_then(Chain::padded_to_bytes),
                client_mixed_algorithms: client.and_then(Chain::mixed_algorithms),
                client_stand_in: client.and_then(Chain::original).map(Shape::fingerprint),
                client_padding: client.and_then(Chain::padding).map(String::from),
                client_hello_bytes: self.tls.client_hello_bytes,
                resumption: self.tls.resumption,
                retry: self.tls.retry,
                compression: self.tls.compression.then(|| "brotli".into()),
                ml_kem: self.tls.ml_kem.map(|library| library.name().into()),
                sized_scheme: false,
                group_bytes: None,
                address_validation: Some(self.tls.address_validation)
                    .filter(|&way| way != AddressValidation::None)
                    .map(|way| way.name().into()),
                command: self.server.as_ref().map(|server| server.command.clone()),
            },
        }
    }
}
