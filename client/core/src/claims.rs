//! Matches files against the paths that an agent has claimed.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// The compiled patterns of one agent's claims.
#[derive(Default)]
pub struct Claims(GlobSet);

impl Claims {
    /// Compiles patterns. Each covers what it matches and all below that. `[id]` is also a folder's
    /// own name.
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns.iter().map(|pattern| pattern.replace('\\', "/")) {
            for start in [globset::escape(&pattern), pattern] {
                for whole in [format!("{start}/**"), start] {
                    let glob = GlobBuilder::new(&whole).literal_separator(true).build();
                    set.add(glob.map_err(|error| error.to_string())?);
                }
            }
        }
        set.build().map(Self).map_err(|error| error.to_string())
    }

    /// Tells whether a path is claimed.
    pub fn cover(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

#[test]
fn a_claim_covers_a_file_a_folder_or_a_glob() {
    let claims = Claims::new(&["src/pay", "docs/*.md", "app/[id]"].map(String::from)).unwrap();
    for path in ["src/pay", "src/pay/card.rs", "docs/a.md", "app/[id]/page.tsx"] {
        assert!(claims.cover(path), "{path}");
    }
    for path in ["src/payroll.rs", "docs/old/a.md", "lib/src/pay"] {
        assert!(!claims.cover(path), "{path}");
    }
}
