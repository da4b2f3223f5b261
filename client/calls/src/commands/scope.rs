//! Reads from a check's arguments what it is run on.

use std::path::Path;

use ctxmgr_core::repository::real_path;
use ctxmgr_core::text::truncate;

use super::ran::Ecosystem::{self, *};
use super::ran::Scope;
use crate::shell::listed;

const MAX_ARGUMENTS: usize = 64;
const LONGEST_ARGUMENT: usize = 300;

/// A check's parsed arguments.
pub struct Arguments {
    pub scope: Scope,
    /// Where it runs, after options such as `-C`.
    pub folder: String,
    /// The arguments that select something.
    pub kept: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Name,
    Path,
    Folder,
    /// Its value is the package or target to which the run is limited.
    Unit,
    Limit,
    Extra,
    /// It changes only how the run reports, or when it stops.
    Ignored,
}

/// Returns an option's role, and whether it takes a value. An unknown option gives `None`, and is
/// treated as a switch that selects nothing.
fn role(option: &str, ecosystem: Option<Ecosystem>, program: &str) -> Option<(Role, bool)> {
    let is = |list: &str| listed(list, option);
    let is_package_manager = listed("npm pnpm yarn bun turbo nx lerna", program);
    Some(match ecosystem {
        Some(Rust) if is("-p --package --test --bin --example") => (Role::Unit, true),
        Some(Rust) if is("--features -F --target") => (Role::Extra, true),
        Some(Rust) if is("--workspace --all --all-features --all-targets --tests") => {
            (Role::Extra, false)
        }
        Some(Rust) if is("-D -W -A --profile") => (Role::Ignored, true),
        Some(Js) if is_package_manager && is("--filter -F --workspace -p --projects --scope") => {
            (Role::Unit, true)
        }
        Some(Js) if program == "npm" && is("-w") => (Role::Unit, true),
        Some(Js) if is_package_manager && is("-r --recursive --workspaces -ws") => {
            (Role::Extra, false)
        }
        Some(Js) if is("-p --project") => (Role::Unit, true),
        Some(Jvm) if is("-x --exclude-task") => (Role::Limit, true),
        Some(Jvm) if is("-pl --projects") => (Role::Unit, true),
        Some(Jvm) if is("-p --project-dir") => (Role::Folder, true),
        Some(Python) if is("-m") => (Role::Limit, true),
        Some(Python) if program == "unittest" && is("-s") => (Role::Path, true),
        Some(Ruby) if is("-e --example -n") => (Role::Name, true),
        Some(C) if is("--test-dir") => (Role::Ignored, true),
        _ if listed("make gmake ninja", program) && is("-k -t") => (Role::Ignored, false),
        _ if is(
            "-run --run-tests -k -t --testNamePattern --test-name-pattern -g --grep --tests \
            -Dtest --filter -R --test_filter --name -E --only -only-testing --testPathPattern \
            --testPathPatterns",
        ) =>
        {
            (Role::Name, true)
        }
        _ if is("-C --dir --cwd --prefix --directory") => (Role::Folder, true),
        _ if is("--manifest-path --target -scheme") => (Role::Unit, true),
        _ if is("-skip --skip --ignore --deselect --exclude --shard --select") => {
            (Role::Limit, true)
        }
        _ if is("-short --lib --doc --bins --changed --onlyChanged -DskipTests") => {
            (Role::Limit, false)
        }
        _ if is("-tags --tags --build-tags") => (Role::Extra, true),
        _ if is("-race --ignored --include-ignored") => (Role::Extra, false),
        _ if is(
            "-count -timeout --timeout -o -p -parallel -coverprofile -ldflags -j --jobs -n -f \
            --reporter --tb --maxfail --config --format --max-warnings --test-threads --workers \
            --maxWorkers --message-format --output-format --cov-report --ext --logger -W --seed \
            --configuration --verbosity -destination -project -workspace --file",
        ) =>
        {
            (Role::Ignored, true)
        }
        Some(Dotnet | Js | Python) if is("-c") => (Role::Ignored, true),
        Some(Dotnet) if is("-v") => (Role::Ignored, true),
        _ => return None,
    })
}

/// Returns whether an option is known to take the next word as its value.
pub fn takes_value(option: &str, ecosystem: Option<Ecosystem>, program: &str) -> bool {
    role(option, ecosystem, program).is_some_and(|(_, has_value)| has_value)
}

/// Parses the arguments of a program that was started in `folder`.
pub fn read(
    words: &[String],
    ecosystem: Option<Ecosystem>,
    program: &str,
    folder: &str,
) -> Arguments {
    let (mut scope, mut kept, mut folder) = (Scope::default(), Vec::new(), folder.to_owned());
    let mut paths = Vec::new();
    let mut words = words.iter().take(MAX_ARGUMENTS).map(|word| truncate(word, LONGEST_ARGUMENT));
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            if operand(&word, ecosystem, program, &mut paths, &mut scope) {
                kept.push(word);
            }
            continue;
        }
        let (option, given) = word.split_once('=').map_or((&*word, None), |(a, b)| (a, Some(b)));
        let Some((role, has_value)) = role(option, ecosystem, program) else { continue };
        let value = match given {
            None if has_value => words.next().unwrap_or_default(),
            given => given.unwrap_or_default().to_owned(),
        };
        let both = if has_value { format!("{option}={value}") } else { option.to_owned() };
        match role {
            Role::Ignored => continue,
            Role::Folder => {
                folder = join(&folder, &value);
                continue;
            }
            Role::Name => scope.names.extend(alternatives(&value)),
            Role::Path => paths.push(value),
            Role::Unit => scope.limits.push(format!("unit={value}")),
            Role::Limit => scope.limits.push(both.clone()),
            Role::Extra if has_value => {
                scope.extras.extend(value.split([',', ' ']).map(Into::into))
            }
            Role::Extra => scope.extras.push(extra(option).to_owned()),
        }
        kept.push(both);
    }
    // Go alone leaves out what is below a folder, unless it is asked for.
    let is_flat = program == "go";
    if paths.is_empty() && is_flat {
        paths.push(".".to_owned());
    }
    let place = |path: &String| match join(&folder, path.trim_end_matches(".py")) {
        path if is_flat || path.ends_with("...") => path,
        path => join(&path, "..."),
    };
    scope.paths = paths.iter().map(place).collect();
    Arguments { scope, folder, kept }
}

/// Returns one name for the switches that mean the same.
fn extra(option: &str) -> &str {
    match option {
        "--all" | "-r" | "--recursive" | "--workspaces" | "-ws" => "--workspace",
        "--include-ignored" => "--ignored",
        "--tests" => "--all-targets",
        option => option,
    }
}

/// Adds an operand to `paths` or `scope`. Returns false if it selects nothing.
fn operand(
    word: &str,
    ecosystem: Option<Ecosystem>,
    program: &str,
    paths: &mut Vec<String>,
    scope: &mut Scope,
) -> bool {
    let is_ignored = word.starts_with('+') || word.parse::<u32>().is_ok() || word == "discover";
    if is_ignored || word.is_empty() || listed("cmake meson", program) {
        return false;
    }
    let is_dotted = listed("unittest manage.py", program) && !word.contains('/');
    let is_path = word.contains(['/', '.']) || matches!(ecosystem, Some(Python | Go | Ruby));
    if word.contains('=') {
        scope.limits.push(word.to_owned());
    } else if is_dotted {
        paths.push(word.trim_end_matches(".py").replace('.', "/"));
    } else if let Some(label) = word.strip_prefix("//") {
        paths.push(label.replace(":all", "").replace(':', "/"));
    } else if ecosystem == Some(Rust) || !(is_path || listed("src lib app test tests", word)) {
        scope.names.push(word.to_owned());
    } else if word.ends_with(".sln") || word.ends_with(".slnx") {
        return false;
    } else {
        // A test's name or line may follow its file, and a pattern stands for the folder above it.
        let (path, test) = word.split_once(':').filter(|it| it.0.len() > 1).unwrap_or((word, ""));
        scope.names.extend(test.rsplit(':').next().filter(|it| !it.is_empty()).map(Into::into));
        let fixed =
            path.split('/').take_while(|part| !part.contains('*') && !part.ends_with("proj"));
        paths.push(fixed.collect::<Vec<_>>().join("/"));
    }
    true
}

/// Returns the names in a filter such as `^(TestA|TestB)$` or `a or b`.
fn alternatives(filter: &str) -> Vec<String> {
    let names = filter.split(['|', ',']).flat_map(|part| part.split(" or "));
    let bare = names.map(|name| name.trim_matches(['^', '$', '(', ')', '*', '.', ' ', '\\']));
    bare.map(Into::into).collect()
}

/// Joins a path to `folder`, and resolves `.` and `..` without reading the disk.
pub fn join(folder: &str, path: &str) -> String {
    let path = path.replace('\\', "/");
    let whole =
        if is_absolute(&path) || folder.is_empty() { path } else { format!("{folder}/{path}") };
    let mut parts: Vec<&str> = Vec::new();
    for part in whole.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    format!("{}{}", if whole.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '~']) || path.get(1..3) == Some(":/")
}

/// Returns whether a path that is relative to the checkout leads out of it.
pub fn is_outside(path: &str) -> bool {
    is_absolute(path) || path.split('/').next() == Some("..")
}

/// Returns the words, with each absolute path into the checkout made relative to `folder`.
pub fn relative_words(words: &[String], folder: &Path, root: &Path) -> Vec<String> {
    let depth = folder.strip_prefix(root).map(|below| below.components().count());
    let relative = |word: &String| {
        let path = Some(Path::new(word)).filter(|path| path.is_absolute())?;
        let below = real_path(path).strip_prefix(root).ok()?.to_string_lossy().into_owned();
        Some(format!("./{}{below}", "../".repeat(*depth.as_ref().ok()?)))
    };
    let words = words.iter().take(MAX_ARGUMENTS);
    words.map(|word| relative(word).unwrap_or_else(|| word.clone())).collect()
}
