//! Parses a line of `samples.jsonl`, and finds which combination of network, HTTP workload and TLS
//! configuration the sample measured.
//!
//! serde is several times slower at reading flattened fields, such as the network's settings. Those
//! fields have the same text in every line of one combination, so they are collected as raw text
//! and parsed only once for each combination.

use std::collections::HashMap;
use std::error::Error;
use std::fmt;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::grid::{Cell, Grid, SampleId};
use crate::record::{CellKey, SampleMetrics, ScenarioRecord};

/// The size limit in bytes of the cache that maps the text of a line's network, HTTP workload and
/// TLS fields to the number of that combination. It bounds the memory used if a file writes the
/// same settings in many different ways.
const MAX_KNOWN_BYTES: usize = 64 << 20;

pub(super) struct LineParser<'a> {
    scenario: &'a ScenarioRecord,
    grid: Grid,
    key_fields: Vec<&'static str>,
    /// The fields of the current line that give its network, HTTP workload and TLS configuration,
    /// as JSON text without the enclosing braces.
    key: String,
    /// A cache from the text of a line's network, HTTP workload and TLS fields to the number of
    /// that combination in the scenario. The number is `None` if the scenario has no such
    /// combination.
    known: HashMap<String, Option<usize>>,
    known_bytes: usize,
}

impl<'a> LineParser<'a> {
    pub(super) fn new(scenario: &'a ScenarioRecord) -> Self {
        Self {
            scenario,
            grid: scenario.grid(),
            key_fields: CellKey::fields(),
            key: String::new(),
            known: HashMap::new(),
            known_bytes: 0,
        }
    }

    /// Parses one line into the sample's ID and its measurements. The ID is `None` if the line is a
    /// well-formed sample that cannot belong to this scenario.
    pub(super) fn parse(
        &mut self,
        line: &[u8],
    ) -> Result<(Option<SampleId>, SampleMetrics), Box<dyn Error>> {
        self.key.clear();
        let mut json = serde_json::Deserializer::from_str(str::from_utf8(line)?);
        let filter = KeyFilter { fields: (), key_fields: &self.key_fields, key: &mut self.key };
        let sample = json.deserialize_map(filter)?;
        json.end()?;

        let times = [sample.handshake_ms, sample.ttfb_ms, sample.ttlb_ms];
        let is_possible = times.iter().flatten().all(|time| (0.0..1e12).contains(time))
            && sample.round < self.scenario.samples;
        let cell = self.cell()?.filter(|_| is_possible);
        Ok((cell.map(|cell| SampleId { cell, round: sample.round }), sample))
    }

    fn cell(&mut self) -> serde_json::Result<Option<usize>> {
        if let Some(&cell) = self.known.get(&self.key) {
            return Ok(cell);
        }
        let cell = self.find(&serde_json::from_str(&format!("{{{}}}", self.key))?);
        if self.known_bytes < MAX_KNOWN_BYTES {
            self.known_bytes += self.key.len();
            self.known.insert(self.key.clone(), cell);
        }
        Ok(cell)
    }

    fn find(&self, key: &CellKey) -> Option<usize> {
        let ScenarioRecord { networks, transfers, tls, .. } = self.scenario;
        Some(self.grid.number(Cell {
            network: networks.iter().position(|network| *network == key.network)?,
            transfer: transfers.iter().position(|transfer| *transfer == key.transfer)?,
            variant: tls.iter().position(|variant| variant.name == key.tls)?,
        }))
    }
}

/// A serde adapter over a JSON object. It copies the fields that give the sample's network, HTTP
/// workload and TLS configuration to `key` as raw text, and passes the other fields on to be
/// deserialized.
struct KeyFilter<'a, Fields> {
    fields: Fields,
    key_fields: &'a [&'static str],
    key: &'a mut String,
}

impl<'de> Visitor<'de> for KeyFilter<'_, ()> {
    type Value = SampleMetrics;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<SampleMetrics, A::Error> {
        let filter = KeyFilter { fields, key_fields: self.key_fields, key: self.key };
        SampleMetrics::deserialize(MapAccessDeserializer::new(filter))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for KeyFilter<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(name) = self.fields.next_key::<&str>()? {
            if !self.key_fields.contains(&name) {
                return seed.deserialize(BorrowedStrDeserializer::new(name)).map(Some);
            }
            let opening = if self.key.is_empty() { "\"" } else { ",\"" };
            self.key.extend([opening, name, "\":", self.fields.next_value::<&RawValue>()?.get()]);
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.fields.next_value_seed(seed)
    }
}
