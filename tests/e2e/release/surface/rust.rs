//! The supported part of the client crate, read from its formatted source. Its types are also the
//! arguments and results of the operations.

use super::{Surface, read};
use crate::release::{entries, in_repository};

/// The `serde` options that decide a field's name on the wire.
const NAMING: [&str; 4] = ["rename", "alias", "flatten", "tag"];

fn sources() -> Vec<String> {
    let source = in_repository("client/core/src");
    let others = ["client.rs", "error.rs", "event.rs", "home.rs"].map(|file| source.join(file));
    let text = |file| {
        let whole = read(file);
        let lines = whole.lines().take_while(|line| *line != "#[cfg(test)]");
        lines.filter(|line| !line.trim().starts_with("//")).flat_map(|line| [line, "\n"]).collect()
    };
    entries(&source.join("api")).into_iter().chain(others).map(text).collect()
}

/// Each `Type, "name" -> Output`.
fn declarations() -> Vec<String> {
    let sources = sources().concat();
    let declared = sources.lines().filter_map(|line| line.strip_prefix("operation!("));
    let head = |rest: &str| rest.split(", |").next().unwrap().trim_end_matches(");").to_owned();
    declared.map(|rest| head(rest).replace("super::", "")).collect()
}

pub fn operations() -> Vec<String> {
    declarations().iter().map(|it| it.split('"').nth(1).unwrap().to_owned()).collect()
}

pub fn describe(surface: &mut Surface) {
    declarations().into_iter().for_each(|declared| surface.add("rust operations", declared));
    for source in sources() {
        // Items start in the first column, and their members are indented once.
        for item in source.replace("super::", "").split_inclusive("\n}") {
            describe_items(surface, item);
        }
    }
    let source = sources().concat();
    for words in source.split("\nwords!(").skip(1) {
        let (name, rest) = words.split_once('{').unwrap();
        let subject = format!("rust {}", name.split_whitespace().last().unwrap());
        let variants = rest.split('}').next().unwrap().split(',').map(str::trim);
        variants.filter(|it| !it.is_empty()).for_each(|variant| surface.add(&subject, variant));
    }
}

fn describe_items(surface: &mut Surface, text: &str) {
    let (mut subject, mut is_enum) = ("rust".to_owned(), false);
    let mut naming: Vec<&str> = Vec::new();
    for line in text.lines() {
        let code = line.trim().trim_end_matches([',', ';', '{', '}', ' ']);
        if let Some(options) = code.strip_prefix("#[serde(") {
            let options = options.trim_end_matches(")]").split(", ");
            naming.extend(options.filter(|it| NAMING.iter().any(|name| it.starts_with(name))));
        }
        if code.is_empty() || code.starts_with('#') {
            continue;
        }
        if !line.starts_with(' ') {
            let words: Vec<&str> = code.split([' ', '(', '<', ':']).collect();
            is_enum = code.starts_with("pub enum");
            subject = match words[..] {
                ["pub", "struct" | "enum" | "trait", name, ..] | ["impl", name] => {
                    format!("rust {name}")
                }
                _ => "rust".to_owned(),
            };
        }
        let is_public = code.starts_with("pub ") && !code.starts_with("pub use");
        if is_public || is_enum {
            let declared = if code.starts_with("pub const") {
                code.split(" = ").next().unwrap()
            } else {
                code
            };
            surface.add(&subject, declared);
            naming.iter().for_each(|it| surface.add(&subject, format!("{declared} ({it})")));
        }
        naming.clear();
    }
}
