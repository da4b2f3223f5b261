//! Holds the daemon's structure: which module may import which, and what only one of them may do.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the bottom up.
const LAYERS: [&str; 12] = [
    "error", "analysis", "system", "policy", "store", "services", "search", "features", "briefing",
    "ingest", "ops", "entry",
];

/// A source file without its comments and tests.
struct Source {
    /// Such as `["features", "team", "sync"]`.
    module: Vec<String>,
    code: String,
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut folders, mut sources) = (vec![root.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name: PathBuf = path.strip_prefix(&root).unwrap().with_extension("");
            let mut module: Vec<String> = name.iter().map(|it| it.display().to_string()).collect();
            module.retain(|name| name != "mod");
            if path.is_dir() {
                folders.push(path);
            } else if !["lib", "layers", "fuzz", "tests"].contains(&&**module.last().unwrap())
                && path.extension().is_some_and(|extension| extension == "rs")
            {
                let text = fs::read_to_string(path).unwrap();
                let code = text.split("mod tests {").next().unwrap().lines();
                let code = code.filter(|line| !line.trim_start().starts_with("//"));
                sources.push(Source { module, code: code.collect::<Vec<_>>().join("\n") });
            }
        }
    }
    assert!(sources.len() > 100, "the sources were not found");
    sources
}

impl Source {
    /// The names that it takes from the module `parent`, by a path from `crate` or `super`.
    fn names_from(&self, parent: &[&str]) -> BTreeSet<String> {
        let path = Regex::new(r"\b(crate|super)((?:::\w+)*)(?:::\{([^;]*)\})?").unwrap();
        let mut names = BTreeSet::new();
        for found in path.captures_iter(&self.code) {
            for leaf in found.get(3).map_or("", |list| list.as_str()).split(',') {
                let mut full: Vec<&str> = self.module.iter().map(String::as_str).collect();
                for step in [&found[1], &found[2], leaf.trim()].iter().flat_map(|it| it.split("::"))
                {
                    match step {
                        "crate" => full.clear(),
                        "super" => drop(full.pop()),
                        "" | "self" => {}
                        name => full.push(name),
                    }
                }
                let name = full.strip_prefix(parent).and_then(|rest| rest.first());
                names.extend(name.map(|name| name.to_string()));
            }
        }
        names
    }
}

#[test]
fn a_layer_imports_only_those_below_it() {
    let height = |name: &str| {
        LAYERS
            .iter()
            .position(|layer| *layer == name)
            .unwrap_or_else(|| panic!("`{name}` is no layer"))
    };
    for source in sources() {
        for name in source.names_from(&[]) {
            assert!(
                height(&name) <= height(&source.module[0]),
                "{:?} imports {name}",
                source.module
            );
        }
    }
}

#[test]
fn no_features_import_each_other() {
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for source in sources() {
        if let [layer, feature, ..] = &source.module[..]
            && layer == "features"
        {
            let others =
                source.names_from(&["features"]).into_iter().filter(|name| name != feature);
            imports.entry(feature.clone()).or_default().extend(others);
        }
    }
    assert!(imports["erase"].contains("tasks"), "imports are not being found");
    // Features that import none of the remaining ones are taken out, until only cycles are left.
    while let Some((leaf, _)) =
        imports.iter().find(|(_, uses)| uses.iter().all(|it| !imports.contains_key(it)))
    {
        imports.remove(&leaf.clone());
    }
    assert_eq!(imports, BTreeMap::new());
}

#[test]
fn each_of_these_is_done_in_one_place() {
    let rules: [(&str, &[&str]); 8] = [
        (r"\b(SELECT|INSERT INTO|DELETE FROM|PRAGMA) |\bsqlx::", &["store", "error"]),
        (r"\.exclusions\b", &["policy"]),
        (r"services\s*\.tombstones\b", &["policy", "services", "features/erase", "ops/forget"]),
        (r"\bApp\b", &["entry"]),
        (r"events::insert_all", &["ingest/pipeline"]),
        (r#"Command::new\("git"\)"#, &["system/git"]),
        (r"\b(SystemTime|Timestamp|ZonedDateTime)::now", &[]),
        (r#"\.detail\(|\.detail::|\.details\.(insert|get|contains_key)\(""#, &[]),
    ];
    let sources = sources();
    for (pattern, allowed) in rules {
        let pattern = Regex::new(pattern).unwrap();
        for source in sources.iter().filter(|source| pattern.is_match(&source.code)) {
            let module = source.module.join("/");
            assert!(allowed.iter().any(|it| module.starts_with(it)), "{module} has {pattern}");
        }
    }
}
