//! Accepts arguments in the shapes that models and people really send.

use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text or a list of texts")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

/// Deserialises an optional list that may be given as a single string.
pub fn optional_list<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    Ok(Option::deserialize(from)?.map(|given| match given {
        OneOrMany::One(only) if only.trim().is_empty() => Vec::new(),
        OneOrMany::One(only) => vec![only],
        OneOrMany::Many(list) => list,
    }))
}

/// Deserialises like [`optional_list`], with an empty list for null.
pub fn list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    optional_list(from).map(Option::unwrap_or_default)
}

/// An enum that is written as a word and read in any letter case, with `-` and `_` optional.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, schemars::JsonSchema)]
        pub enum $name { $(#[serde(rename = $word)] $variant),+ }

        impl $name {
            /// Every value, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// Returns the word by which this value is written.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(given: &str) -> std::result::Result<Self, String> {
                let plain = |word: &str| word.trim().replace(['-', '_'], "").to_lowercase();
                let found = Self::ALL.iter().find(|known| plain(known.as_str()) == plain(given));
                found.copied().ok_or_else(|| {
                    format!("`{given}` is not one of {}", [$($word),+].join(", "))
                })
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D>(from: D) -> std::result::Result<Self, D::Error>
            where
                D: serde::Deserializer<'de>,
            {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use words;
