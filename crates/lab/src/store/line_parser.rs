//! Parses a line of `samples.jsonl`, and finds its place in the scenario.
//!
//! serde takes several times as long to read flattened fields, such as those of a path. All lines
//! of a cell spell those alike, so they are set aside as text, and parsed once for each cell.

use std::collections::HashMap;
use std::error::Error;
use std::fmt;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::grid::{Cell, Grid, Turn};
use crate::record::{CellKey, Digest, ScenarioRecord};

/// This bounds the memory that a file can take by spelling one cell in many ways.
const MAX_KNOWN_BYTES: usize = 64 << 20;

pub(super) struct LineParser<'a> {
    scenario: &'a ScenarioRecord,
    grid: Grid,
    key_fields: Vec<&'static str>,
    /// The fields of the latest line that name its cell, as the inside of a JSON object.
    key: String,
    /// The number of the cell for each such text that has been seen.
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

    /// The turn is `None` if the line is a sample, but cannot be one of this scenario.
    pub(super) fn parse(&mut self, line: &[u8]) -> Result<(Option<Turn>, Digest), Box<dyn Error>> {
        self.key.clear();
        let mut json = serde_json::Deserializer::from_str(str::from_utf8(line)?);
        let sieve = Sieve { fields: (), key_fields: &self.key_fields, key: &mut self.key };
        let sample = json.deserialize_map(sieve)?;
        json.end()?;

        let times = [sample.handshake_ms, sample.ttfb_ms, sample.ttlb_ms];
        let is_possible = times.iter().flatten().all(|time| (0.0..1e12).contains(time))
            && sample.round < self.scenario.samples;
        let cell = self.cell()?.filter(|_| is_possible);
        Ok((cell.map(|cell| Turn { cell, round: sample.round }), sample))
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

/// Copies the fields that name a cell to `key`, and lets the others through.
struct Sieve<'a, Fields> {
    fields: Fields,
    key_fields: &'a [&'static str],
    key: &'a mut String,
}

impl<'de> Visitor<'de> for Sieve<'_, ()> {
    type Value = Digest;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Digest, A::Error> {
        let sieve = Sieve { fields, key_fields: self.key_fields, key: self.key };
        Digest::deserialize(MapAccessDeserializer::new(sieve))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sieve<'_, A> {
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
