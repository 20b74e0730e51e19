//! Parses a scenario's `[[tls]]` tables into the TLS configurations that a run compares.

use std::path::Path;

use keyshare_basics::read_text;
use keyshare_endpoint::{AddressValidation, Group, MlKem, Provider};
use miette::Result;

use super::chains;
use super::document::Node;
use super::values::{
    bytes_within, choice, client_hello_size, compression, label, list, named_file, optional,
};
use crate::chain::Chain;
use crate::variant::{OtherServer, Tls, Variant};

const MAX_VARIANTS: usize = 100;

/// Parses the `[[tls]]` tables, and checks that the TLS configurations' names are unique. File
/// names are relative to the scenario's folder, `here`.
pub(super) fn variants(node: Node<'_>, here: &Path) -> Result<Vec<Variant>> {
    let mut all: Vec<Variant> = Vec::new();
    for (table, variants) in
        node.items()?.into_iter().zip(list(node, |table| at_each_size(table, here))?)
    {
        for variant in variants {
            if all.iter().any(|earlier| earlier.name == variant.name) {
                let problem = format!("repeats the name {:?}", variant.name);
                return Err(table.error(&problem, "give each [[tls]] its own name"));
            }
            all.push(variant);
        }
        if all.len() > MAX_VARIANTS {
            let problem = format!("makes more variants than the limit of {MAX_VARIANTS}");
            return Err(table.error(&problem, "list fewer sizes, or split the scenario"));
        }
    }
    Ok(all)
}

/// Parses one `[[tls]]` table into a TLS configuration. If the table lists several sizes for the
/// server's certificate chain, it yields one configuration for each size.
fn at_each_size(table: Node<'_>, here: &Path) -> Result<Vec<Variant>> {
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
    let (chains, sends_intermediates) = chains::server_chain(chain, here)?;
    let provider = optional(provider, choice)?.unwrap_or_default();
    let variant = Variant {
        name: table.require(name, "name", "name = \"hybrid\"")?.parse(label)?,
        tls: Tls {
            group: key_exchange(table.require(group, "group", "group = \"X25519MLKEM768\"")?)?,
            provider,
            ml_kem: optional(ml_kem, |text| ml_kem_of(provider, text))?,
            client_hello_bytes: optional(client_hello_bytes, client_hello_size)?,
            resumption: is_set(resumption)?,
            retry: is_set(retry)?,
            compression: optional(compressed, compression)?.unwrap_or_default(),
            address_validation: optional(address_validation, choice)?.unwrap_or_default(),
        },
        chain: chains[0].clone(),
        sends_intermediates,
        client_chain: client_chain.map(|node| chains::client_chain(node, here)).transpose()?,
        server: command.map(|command| other_server(command, template, here)).transpose()?,
    };
    if let (None, Some(node)) = (command, template) {
        return Err(node.error("has no command to use it", "add one, or remove this"));
    }
    if let Some((node, feature)) = command.zip(feature_of_our_server(&variant)) {
        return Err(node
            .error(&format!("cannot go with {feature}"), "only our server has that; remove one"));
    }
    let sized = |chain: &Chain| {
        let kilobytes = chain.padded_to_bytes().unwrap_or_default() as f64 / 1e3;
        let name = format!("{}, {kilobytes} KB", variant.name);
        Variant { name, chain: chain.clone(), ..variant.clone() }
    };
    Ok(if chains.len() > 1 { chains.iter().map(sized).collect() } else { vec![variant] })
}

/// Parses the `group` key, which is either a group's name or a table with the sizes of the two key
/// shares.
fn key_exchange(node: Node<'_>) -> Result<Group> {
    if !node.is_table() {
        return node.parse(choice);
    }
    let [client, server] = node.table(["client_bytes", "server_bytes"])?;
    let size = |found, key: &str| {
        let share = node.require(found, key, &format!("{key} = 800"))?;
        share.parse(|text| bytes_within(text, 1..=Group::MAX_SHARE_BYTES))
    };
    Group::sized(size(client, "client_bytes")?, size(server, "server_bytes")?)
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

/// Names the first setting of a TLS configuration that only the built-in server supports, or
/// returns `None` if an external server could be used.
fn feature_of_our_server(variant: &Variant) -> Option<&'static str> {
    let staples = variant.chain.original().is_some_and(|shape| !shape.ocsp_response().is_empty());
    let features = [
        (staples, "chain.ocsp"),
        (variant.tls.address_validation != AddressValidation::None, "address_validation"),
        (variant.has_sized_scheme(), "a signature scheme that exists only as sizes"),
        (variant.tls.group.sizes_only().is_some(), "a group that exists only as sizes"),
    ];
    features.into_iter().find_map(|(is_used, feature)| is_used.then_some(feature))
}
