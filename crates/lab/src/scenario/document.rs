//! Wraps the values of a TOML document with their key and line number, so that every error can name
//! both.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::Path;

use keyshare_basics::help_of;
use miette::{Report, Result, miette};
use toml::Spanned;
use toml::de::DeValue;

pub(super) struct Document<'a> {
    text: &'a str,
    origin: &'a Path,
    root: Spanned<DeValue<'a>>,
}

impl<'a> Document<'a> {
    pub(super) fn parse(text: &'a str, origin: &'a Path) -> Result<Self> {
        let table = toml::de::DeTable::parse(text).map_err(|error| {
            let line = line_at(text, error.span().map_or(0, |span| span.start));
            // Pasted text may contain curly quotes, or Unicode spaces that look like plain spaces.
            let stray =
                text.lines().nth(line - 1).and_then(|line| line.chars().find(|c| !c.is_ascii()));
            let help = match stray {
                Some(c) => format!(
                    "the line has the character U+{:04X}; retype it with plain spaces and quotes",
                    c as u32
                ),
                None => {
                    "a scenario is TOML: values with units go in quotes, like rtt = \"35ms\"".into()
                }
            };
            miette!(help = help, "{}:{line}: {}", origin.display(), error.message())
        })?;
        Ok(Self {
            text,
            origin,
            root: Spanned::new(table.span(), DeValue::Table(table.into_inner())),
        })
    }

    pub(super) fn root(&self) -> Node<'_> {
        Node { document: self, key: "the scenario", value: &self.root }
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    document: &'a Document<'a>,
    key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Node<'a> {
    /// Builds an error about this value, whose message reads "FILE:LINE: KEY `problem`".
    pub(super) fn error(self, problem: &str, help: &str) -> Report {
        let line = line_at(self.document.text, self.value.span().start);
        miette!(
            help = help.to_owned(),
            "{}:{line}: {} {problem}",
            self.document.origin.display(),
            self.key
        )
    }

    /// Reads this value as a table, and returns the value of each of `keys`, in order. Any other
    /// key is an error.
    pub(super) fn table<const N: usize>(
        self,
        keys: [&'static str; N],
    ) -> Result<[Option<Self>; N]> {
        let help = format!("{} takes the keys {}", self.key, keys.join(", "));
        let table =
            self.value.get_ref().as_table().ok_or_else(|| self.error("must be a table", &help))?;
        let mut found = [None; N];
        for (key, value) in table {
            let node = Self { key: key.get_ref(), value, ..self };
            let slot = keys.iter().position(|known| *known == node.key);
            let unknown = || {
                let help =
                    format!("{help}; if the file is for a newer release of Keyshare, use that");
                node.error("is an unknown key", &help)
            };
            found[slot.ok_or_else(unknown)?] = Some(node);
        }
        Ok(found)
    }

    /// Unwraps the value `found` of a required key of this table. If the key is missing, the error
    /// suggests adding `example`.
    pub(super) fn require(self, found: Option<Self>, key: &str, example: &str) -> Result<Self> {
        found.ok_or_else(|| self.error(&format!("has no {key}"), &format!("add {example}")))
    }

    /// Returns the items of this list. A single value is treated as a list of one item, and an
    /// empty list is an error.
    pub(super) fn items(self) -> Result<Vec<Self>> {
        match self.value.get_ref().as_array() {
            None => Ok(vec![self]),
            Some(items) if items.is_empty() => {
                Err(self.error("is an empty list", "give it at least one value"))
            }
            Some(items) => Ok(items.iter().map(|value| Self { value, ..self }).collect()),
        }
    }

    /// Passes this value to `parse` as text, and adds the file, line and key to any error. A bare
    /// number is converted to text first.
    pub(super) fn parse<T>(self, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let text: Cow<'_, str> = match self.value.get_ref() {
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Integer(number) => number.to_string().into(),
            DeValue::Float(number) => number.to_string().into(),
            other => {
                let problem = format!("cannot be of type {}", other.type_str());
                return Err(self.error(&problem, "give one value, in quotes if it is not a number"));
            }
        };
        parse(&text).map_err(|error| self.error(&error.to_string(), &help_of(&error)))
    }

    pub(super) fn is_table(self) -> bool {
        self.value.get_ref().is_table()
    }

    pub(super) fn is_list(self) -> bool {
        self.value.get_ref().is_array()
    }

    pub(super) fn boolean(self) -> Result<bool> {
        let value = self.value.get_ref().as_bool();
        value.ok_or_else(|| {
            self.error(
                "is not true or false",
                "write one of them, in lower case and with no quotes",
            )
        })
    }

    pub(super) fn integer<T>(self, range: RangeInclusive<T>) -> Result<T>
    where
        T: std::str::FromStr + PartialOrd + std::fmt::Display,
    {
        self.parse(|text| {
            text.trim().parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
                let help = format!("use a whole number from {} to {}", range.start(), range.end());
                miette!(help = help, "cannot be {text}")
            })
        })
    }
}
