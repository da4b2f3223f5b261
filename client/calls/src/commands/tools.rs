//! Recognises the programs that test, build and lint.

use super::ran::Check;
use super::ran::Ecosystem::{self, *};
use super::ran::Purpose::{self, *};
use super::scope::{self, Arguments};
use super::tasks;
use crate::shell::{listed, program};

/// A check that was recognised in a command, before its outcome is known.
pub struct Found {
    pub check: Check,
    /// The command, without the options that change only how it reports.
    pub words: String,
    /// This is false for a formatter or a project's script, whose pass counts but whose failure may
    /// have any cause.
    pub can_fail: bool,
}

/// Programs, with the subcommand that makes them a check if they need one.
const TOOLS: &[(Option<Ecosystem>, Purpose, &[&str])] = &[
    (Some(Go), Test, &["go test", "gotestsum", "ginkgo"]),
    (Some(Go), Build, &["go build"]),
    (Some(Go), Lint, &["go vet", "golangci-lint run", "staticcheck", "revive"]),
    (Some(Go), Format, &["gofmt", "gofumpt", "goimports", "go fmt", "golangci-lint fmt"]),
    (Some(Rust), Test, &["cargo test", "cargo t", "cargo nextest", "cross test", "cargo llvm-cov"]),
    (Some(Rust), Build, &["cargo build", "cargo b", "cargo check", "cargo c", "cross build"]),
    (Some(Rust), Lint, &["cargo clippy"]),
    (Some(Rust), Format, &["cargo fmt", "rustfmt"]),
    (Some(Js), Test, &["jest", "vitest", "mocha", "ava", "tap", "jasmine", "karma start"]),
    (Some(Js), Test, &["playwright test", "cypress run", "bun test", "deno test", "ng test"]),
    (Some(Js), Test, &["react-scripts test", "node --test", "tsx --test"]),
    (Some(Js), Build, &["vite build", "next build", "nuxt build", "astro build", "ng build"]),
    (Some(Js), Build, &["webpack", "tsup", "react-scripts build", "nest build"]),
    (Some(Js), Types, &["tsc", "tsgo", "vue-tsc", "svelte-check", "astro check", "deno check"]),
    (Some(Js), Lint, &["eslint", "oxlint", "stylelint", "biome check", "biome lint", "biome ci"]),
    (Some(Js), Lint, &["next lint", "ng lint", "deno lint"]),
    (Some(Js), Format, &["prettier", "biome format", "deno fmt", "dprint"]),
    (Some(Python), Test, &["pytest", "py.test", "unittest", "nose2", "hatch test"]),
    (Some(Python), Test, &["manage.py test", "django-admin test"]),
    (Some(Python), Types, &["mypy", "pyright", "basedpyright", "ty check", "pyrefly check"]),
    (Some(Python), Lint, &["ruff check", "flake8", "pylint"]),
    (Some(Python), Format, &["ruff format", "black", "isort"]),
    (Some(Python), Build, &["uv build", "poetry build"]),
    (Some(Jvm), Build, &["javac", "kotlinc"]),
    (Some(Jvm), Lint, &["ktlint", "detekt"]),
    (Some(Dotnet), Test, &["dotnet test"]),
    (Some(Dotnet), Build, &["dotnet build", "dotnet publish", "msbuild"]),
    (Some(Dotnet), Format, &["dotnet format"]),
    (Some(Ruby), Test, &["rspec", "rails test", "cucumber"]),
    (Some(Ruby), Lint, &["rubocop", "standardrb"]),
    (Some(Ruby), Types, &["srb tc"]),
    (Some(Php), Test, &["phpunit", "pest", "paratest", "artisan test"]),
    (Some(Php), Types, &["phpstan", "psalm"]),
    (Some(Php), Lint, &["phpcs"]),
    (Some(Php), Format, &["pint", "php-cs-fixer"]),
    (Some(Swift), Test, &["swift test", "xcodebuild test"]),
    (Some(Swift), Build, &["swift build", "xcodebuild build"]),
    (Some(Swift), Lint, &["swiftlint"]),
    (Some(Elixir), Test, &["mix test"]),
    (Some(Elixir), Build, &["mix compile"]),
    (Some(Elixir), Lint, &["mix credo"]),
    (Some(Elixir), Types, &["mix dialyzer"]),
    (Some(Elixir), Format, &["mix format"]),
    (Some(C), Test, &["ctest", "meson test"]),
    (Some(C), Build, &["cmake --build", "meson compile"]),
    (Some(C), Lint, &["clang-tidy", "cppcheck"]),
    (Some(C), Format, &["clang-format"]),
    (Some(Dart), Test, &["dart test", "flutter test"]),
    (Some(Dart), Build, &["flutter build"]),
    (Some(Dart), Lint, &["dart analyze", "flutter analyze"]),
    (Some(Haskell), Test, &["cabal test", "stack test"]),
    (Some(Haskell), Build, &["cabal build", "stack build"]),
    (Some(Zig), Test, &["zig test"]),
    (None, Test, &["bazel test", "bazelisk test", "buck2 test", "bats"]),
    (None, Build, &["bazel build", "bazelisk build", "buck2 build"]),
    (None, Lint, &["shellcheck", "actionlint", "hadolint", "yamllint", "pre-commit run"]),
    (None, Lint, &["terraform validate", "tflint", "markdownlint"]),
];

/// With these a tool only answers a question, or never ends.
const NO_RUN: &str = "--help -h -help --version -V --init --list -list --list-tests --listTests \
    --collect-only --co --fixtures --markers --showConfig --show-config --print-config --explain \
    --listFilesOnly --show-only --watch --watchAll --ui --just-print --tasks";
const ONLY_CHECKS: &str = "--check -check -c -l --list-different --verify-no-changes --check-only \
    --check-formatted --dry-run --test check -d --diff";
/// Programs that run the rest of their line somewhere, or with something set up.
const LAUNCHERS: &str = "docker docker-compose podman nix direnv conda mamba micromamba dotenv \
    devbox asdf rbenv pyenv fnm volta op doppler xargs flock mise rustup hatch pixi c8 nyc sail";

/// Returns the checks in a command that runs in `folder`. A task runner may be given several.
pub fn recognise(words: &[String], folder: &str) -> Vec<Found> {
    let Some((name, rest)) = words.split_first() else { return Vec::new() };
    let has = |list: &str| rest.iter().any(|word| listed(list, word));
    if has(NO_RUN) || rest.iter().any(|word| word.starts_with("-list=")) {
        return Vec::new();
    }
    if let Some(found) = tool(words, folder) {
        return vec![found];
    }
    let name = program(name);
    let inner = |at: usize| {
        let words = &rest[at..];
        let found = tool(words, folder).map(|found| vec![found]);
        found.unwrap_or_else(|| tasks::recognise(words, folder))
    };
    if name.starts_with("python") || listed("php ruby sh bash", name) {
        return if rest.is_empty() { Vec::new() } else { inner(0) };
    }
    let found = tasks::recognise(words, folder);
    let launches = listed("xargs flock dotenv c8 nyc sail", name) || has("exec x run develop --");
    if !found.is_empty() || !listed(LAUNCHERS, name) || !launches {
        return found;
    }
    let starts = (0..rest.len().min(16)).filter(|at| !rest[*at].contains(':'));
    starts.map(inner).find(|found| !found.is_empty()).unwrap_or_default()
}

/// Returns the check that a known program runs by itself.
pub fn tool(words: &[String], folder: &str) -> Option<Found> {
    let (name, rest) = words.split_first()?;
    let name = program(name);
    let name = name.split('@').next().unwrap_or(name);
    let has = |list: &str| rest.iter().any(|word| listed(list, word));
    // The subcommand is the first operand, apart from the values of options that may precede it.
    let is_value =
        |at: usize| at > 0 && listed("-C --manifest-path --color --config", &rest[at - 1]);
    let first = (0..rest.len()).find(|at| !rest[*at].starts_with(['-', '+']) && !is_value(*at));
    let place_of = |subcommand: &str| match subcommand.starts_with('-') || name == "xcodebuild" {
        true => rest.iter().position(|word| word == subcommand),
        false => first.filter(|at| rest[*at] == subcommand),
    };
    let (ecosystem, mut purpose, tool, subcommand) =
        TOOLS.iter().find_map(|(ecosystem, purpose, tools)| {
            tools.iter().find_map(|tool| {
                let at = match tool.strip_prefix(name)? {
                    "" => None,
                    subcommand => Some(place_of(subcommand.strip_prefix(' ')?)?),
                };
                Some((*ecosystem, *purpose, *tool, at))
            })
        })?;
    let mut arguments = rest.to_vec();
    subcommand.map(|at| arguments.remove(at));
    match arguments.first().map(String::as_str) {
        Some("list" | "init" | "watch" | "help" | "version" | "serve") => return None,
        Some("run" | "analyse" | "analyze" | "lint") => drop(arguments.remove(0)),
        _ => {}
    }
    let asks = match name {
        "tsc" => has("-v -w"),
        "ctest" => has("-N"),
        _ => purpose != Format && has("--dry-run"),
    };
    if asks {
        return None;
    }
    if has("--no-run") || (tool == "go test" && has("-c")) {
        purpose = Build;
    }
    let Arguments { scope, folder, kept } = scope::read(&arguments, ecosystem, name, folder);
    let tool = match tool {
        "cargo t" => "cargo test",
        "cargo b" => "cargo build",
        "cargo c" => "cargo check",
        tool => tool,
    };
    Some(Found {
        words: [tool.to_owned()].into_iter().chain(kept).collect::<Vec<_>>().join(" "),
        can_fail: purpose != Format || (has(ONLY_CHECKS) && !has("-w --write")),
        check: Check { purpose, ecosystem, tool: tool.into(), folder, scope, ..Check::default() },
    })
}
