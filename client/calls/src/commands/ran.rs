//! What a command line did, as it is kept beside its timeline entry.

use serde::{Deserialize, Serialize};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The checks and effects of one command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ran {
    /// Its checks, as far as their outcome is known.
    #[serde(skip_serializing_if = "is_default")]
    pub checks: Vec<Check>,
    /// What it did to the checkout, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub effects: Vec<Effect>,
    /// A subagent ran it, perhaps as an experiment.
    #[serde(skip_serializing_if = "is_default")]
    pub by_subagent: bool,
    /// A hash that is equal for two failures that read the same. It is absent if too little was
    /// shown to tell.
    #[serde(skip_serializing_if = "is_default")]
    pub error_hash: Option<u64>,
    /// It failed with an error that could have a known fix.
    #[serde(skip_serializing_if = "is_default")]
    pub has_cause: bool,
}

/// What a command did to the checkout.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Files, packages or services were altered.
    Changed,
    Committed,
    Stashed,
    Unstashed,
    /// Other code was checked out, or the changes were thrown away.
    Replaced,
}

/// One run of a test, build or lint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Check {
    pub purpose: Purpose,
    /// This is `None` for a runner such as `make`, which serves any ecosystem.
    #[serde(skip_serializing_if = "is_default")]
    pub ecosystem: Option<Ecosystem>,
    /// Such as `pytest`, `go vet` or `npm`.
    pub tool: String,
    /// The name that the project gave it, if the tool is a task runner.
    #[serde(skip_serializing_if = "is_default")]
    pub task: String,
    /// The folder in which it ran, relative to the checkout.
    #[serde(skip_serializing_if = "is_default")]
    pub folder: String,
    #[serde(skip_serializing_if = "is_default")]
    pub scope: Scope,
    pub outcome: Outcome,
    /// The tools that a task was seen to run.
    #[serde(skip_serializing_if = "is_default")]
    pub through: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub named: Named,
}

/// What a check is for. The order matters: `Test` and `All` are those that run tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    Format,
    Lint,
    Types,
    Build,
    #[default]
    Test,
    /// A task such as `ci`, which stands for all the others.
    All,
}

/// The language or platform that a tool belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ecosystem {
    C,
    Dart,
    Dotnet,
    Elixir,
    Go,
    Haskell,
    Js,
    Jvm,
    Php,
    Python,
    Ruby,
    Rust,
    Swift,
    Zig,
}

/// What a run's arguments select. With none, it is everything in its folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    /// The paths, relative to the checkout. One that ends in `...` includes all below it.
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    /// Parts of the names of the tests to run.
    #[serde(skip_serializing_if = "is_default")]
    pub names: Vec<String>,
    /// Options that leave something out, such as `-p cart` or `-short`.
    #[serde(skip_serializing_if = "is_default")]
    pub limits: Vec<String>,
    /// Options that bring in what a plain run lacks, such as `-tags integration`.
    #[serde(skip_serializing_if = "is_default")]
    pub extras: Vec<String>,
}

/// How a check ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    #[default]
    Passed,
    Failed,
    /// This check or another one in the line failed, and the output does not say which.
    Suspect,
}

/// What a failure's output names as failing. A list that would be too long is left empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Named {
    /// Files or packages, as they were printed.
    #[serde(skip_serializing_if = "is_default")]
    pub places: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub tests: Vec<String>,
    /// The tests did not compile.
    #[serde(skip_serializing_if = "is_default")]
    pub is_unbuilt: bool,
}
