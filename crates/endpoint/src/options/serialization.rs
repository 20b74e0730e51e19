//! Serializes groups and providers, so that the lab can send them to a guest (its virtual machine).
//! Deserializing validates each choice again, because the guest's CPU may have other features.

use miette::Report;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Group, MlKem, Provider};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredGroup {
    Named(String),
    Sized { client_bytes: usize, server_bytes: usize },
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredProvider {
    Named(String),
    WithMlKem { name: String, ml_kem: String },
}

impl Serialize for Group {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = match self.sizes_only() {
            Some([client_bytes, server_bytes]) => StoredGroup::Sized { client_bytes, server_bytes },
            None => StoredGroup::Named(self.name().into()),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Group {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let group = match StoredGroup::deserialize(deserializer)? {
            StoredGroup::Named(name) => name.parse(),
            StoredGroup::Sized { client_bytes, server_bytes } => {
                Self::sized(client_bytes, server_bytes)
            }
        };
        group.map_err(with_help)
    }
}

impl Serialize for Provider {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = self.name().into();
        let stored = match self {
            Self::KeyshareWith(chosen) => {
                StoredProvider::WithMlKem { name, ml_kem: chosen.name().into() }
            }
            Self::Keyshare | Self::AwsLc => StoredProvider::Named(name),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Provider {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let provider = match StoredProvider::deserialize(deserializer)? {
            StoredProvider::Named(name) => name.parse(),
            StoredProvider::WithMlKem { name, ml_kem } => {
                name.parse().and_then(|provider: Self| provider.with_ml_kem(ml_kem.parse()?))
            }
        };
        provider.map_err(with_help)
    }
}

impl Serialize for MlKem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for MlKem {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(with_help)
    }
}

/// Converts a report into a serde error. A serde error is a single string, so the report's help
/// text is appended to the cause.
fn with_help<E: Error>(error: Report) -> E {
    match error.help() {
        Some(help) => E::custom(format!("{error}: {help}")),
        None => E::custom(&error),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json, to_value};

    use super::*;

    #[test]
    fn every_choice_survives_json() {
        let sized = Group::sized(800, 768).unwrap();
        assert_eq!(to_value(sized).unwrap(), json!({ "client_bytes": 800, "server_bytes": 768 }));
        for group in Group::ALL.into_iter().chain([sized]) {
            assert_eq!(from_value::<Group>(to_value(group).unwrap()).unwrap(), group);
        }
        let mut providers = vec![Provider::Keyshare, Provider::AwsLc];
        for library in keyshare_provider::MlKem::available() {
            let library: MlKem = from_value(json!(library.name())).unwrap();
            assert_eq!(to_value(library).unwrap(), library.name());
            providers.push(Provider::Keyshare.with_ml_kem(library).unwrap());
        }
        for provider in providers {
            assert_eq!(from_value::<Provider>(to_value(provider).unwrap()).unwrap(), provider);
        }
    }

    #[test]
    fn choice_that_cannot_run_is_an_error_when_read() {
        for library in ["keyshare", "pqcrypto", "aws-lc"] {
            let read = from_value::<Provider>(json!({ "name": "keyshare", "ml_kem": library }));
            assert_eq!(read.ok(), Provider::Keyshare.with_ml_kem(library.parse().unwrap()).ok());
        }
        let mixed = from_value::<Provider>(json!({ "name": "aws-lc", "ml_kem": "pqcrypto" }));
        assert!(mixed.unwrap_err().to_string().contains("has only its own ML-KEM"));
        let empty = from_value::<Group>(json!({ "client_bytes": 0, "server_bytes": 1 }));
        assert!(empty.unwrap_err().to_string().contains("cannot have 0 bytes"));
        assert!(from_value::<Group>(json!("sized-kem")).is_err());
    }
}
