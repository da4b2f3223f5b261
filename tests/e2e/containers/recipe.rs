//! Follows the manual's `devcontainer.json` as a dev container tool would.

use std::fs;

use serde_json::{Value, json};

use super::rig::{Container, Mount, machine};
use super::{SHOP, entry, pin, repository};
use crate::support::Run;
use crate::support::stored::{assert_mentions, assert_omits};

const PAGE: &str = include_str!("../../../docs/containers.md");
const FOLLOWED: [&str; 7] = [
    "image",
    "remoteUser",
    "initializeCommand",
    "mounts",
    "containerEnv",
    "remoteEnv",
    "postCreateCommand",
];

/// Reads the value of Docker's `--mount`.
fn mount(text: &Value) -> Mount {
    let options: Vec<&str> = text.as_str().unwrap().split(',').collect();
    let value = |name| options.iter().find_map(|option| option.strip_prefix(name)).unwrap();
    assert_eq!(value("type="), "bind");
    let mode = if options.contains(&"readonly") { "ro" } else { "rw" };
    (value("source=").into(), value("target=").to_owned(), mode)
}

#[test]
fn the_recipe_connects_a_containers_agents_and_leaves_the_machines_alone() {
    let world = machine();
    let shop = repository(&world, "shop");
    let recipe = PAGE.split("```json\n").nth(1).unwrap().split("```").next().unwrap();
    let recipe = (recipe.replace("${localEnv:HOME}", world.user_home().to_str().unwrap()))
        .replace("${containerEnv:PATH}", "/tools");
    let recipe: Value = serde_json::from_str(&recipe).unwrap();
    assert!(recipe.as_object().unwrap().keys().eq(FOLLOWED), "{recipe}");

    let initialize = recipe["initializeCommand"].as_array().unwrap();
    let words: Vec<&str> = initialize.iter().map(|word| word.as_str().unwrap()).collect();
    Run::new(world.command(words[0])).args(&words[1..]).dir(&shop).ok();
    pin(&world, &shop, "Prices are whole cents.");
    let mut mounts: Vec<Mount> = recipe["mounts"].as_array().unwrap().iter().map(mount).collect();
    mounts.push((shop, SHOP.to_owned(), "rw"));
    let mut container = Container::start(&world, &mounts, SHOP);
    for (name, value) in
        ["containerEnv", "remoteEnv"].iter().flat_map(|it| recipe[it].as_object().unwrap())
    {
        container = container.with_env(name, value.as_str().unwrap());
    }
    // The image has two agents that setup finds by their folders.
    container.shell("mkdir -p ~/.cursor ~/.config/Code/User");
    let listing = || {
        let names = fs::read_dir(world.home().root()).unwrap().map(|it| it.unwrap().file_name());
        format!("{:?}", names.collect::<Vec<_>>())
    };
    let said = container.shell(recipe["postCreateCommand"].as_str().unwrap());
    assert_eq!(said.matches("a test hook reached the daemon").count(), 2, "{said}");
    assert_omits(&listing(), &["marketplace", "setup", "service"]);
    let stored = format!("{SHOP} is stored as {}", world.path("user/code/shop").display());
    assert_mentions(&container.ctxmgr(&["doctor"]).ok(), &[&stored]);

    let hooks = container.shell("cat ~/.cursor/plugins/local/contextmanager/hooks/hooks.json");
    let hooks: Value = serde_json::from_str(&hooks).unwrap();
    let hook = container.run(&[
        "sh",
        "-c",
        hooks["hooks"]["sessionStart"][0]["command"].as_str().unwrap(),
    ]);
    let payload = json!({"conversation_id": "inside", "workspace_roots": [SHOP]});
    assert_mentions(&hook.stdin(payload.to_string()).ok(), &["whole cents"]);
    assert_eq!(entry(&world, "inside")["projectName"], "shop");
}
