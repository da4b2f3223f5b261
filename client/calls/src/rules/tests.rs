//! Tests of what breaks a rule and what does not.

use std::path::Path;

use ctxmgr_core::api::{Check, from_json};
use ctxmgr_core::context_cache::CachedProject;
use ctxmgr_core::event::{Body, Event, ToolCall};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

const ROOT: &str = "/no/such/shop";

fn rules(words: &str, check: Value) -> Rules {
    let project = |id: &str, root: &str| CachedProject {
        id: id.into(),
        roots: vec![root.into()],
        ..CachedProject::default()
    };
    let rule = Rule::new("r".into(), words.into(), from_json(&check).unwrap()).unwrap();
    let projects = [project("shop", ROOT), project("blog", "/no/such/blog")];
    Rules {
        rules: vec![rule.held(Some("shop".into()), true)],
        projects: Projects::new(&projects, Vec::new()),
    }
}

fn call(tool: &str, input: Value) -> ToolCall {
    ToolCall { tool: tool.into(), input, ..ToolCall::default() }
}

fn breaks(rules: &Rules, tool: &str, input: Value) -> bool {
    !rules.broken_by(&call(tool, input), Path::new(ROOT), Timing::Before).is_empty()
}

fn runs(pattern: &str, line: &str) -> bool {
    breaks(&rules("No.", json!({"command": pattern})), "Bash", json!({"command": line}))
}

#[track_caller]
fn assert_commands(pattern: &str, caught: &[&str], spared: &[&str]) {
    for (lines, expected) in [(caught, true), (spared, false)] {
        for line in lines {
            assert_eq!(runs(pattern, line), expected, "`{pattern}` in `{line}`");
        }
    }
}

#[test]
fn a_command_is_what_the_shell_would_run() {
    let caught = [
        "npm install",
        "cd web && npm install --save-dev jest 2>&1 | tail -5",
        "CI=1 NODE_ENV='a b' sudo -u me -E timeout -s KILL 60 /usr/local/bin/npm install",
        "bash -lc 'cd web; npm   \"install\"' name",
        "npm --prefix web --loglevel warn --silent install",
        "npm --registry=https://example.com i lodash",
        "if ! npm install; then echo no; fi",
        "for d in a b; do (cd $d && npm install); done",
        "echo \"took $(npm install)\"",
        "out=`npm install`",
        "diff <(npm install) old",
        "bash <<'END'\nnpm install\nEND",
        "eval 'npm install'",
        "ls | xargs -n 1 -I {} npm install {}",
        "find . -name package.json -execdir npm install \\;",
        "PM=npm; $PM install",
        "npm \\\n  install",
        "cd /tmp/scratch && npm install",
        "(cd ../blog && ls); npm install",
        "& 'C:\\Program Files\\nodejs\\npm.cmd' install",
    ];
    let spared = [
        "pnpm install",
        "npm run install",
        "npm -s run install",
        "npm help install",
        "npm installer",
        "npm --prefix install test",
        "grep -rn 'npm install' README.md",
        "echo npm install",
        "echo $(date) npm install",
        "echo '$(npm install)' \"\\`npm install\\`\"",
        "git commit -m 'Drop npm install'",
        "git commit -m \"$(cat <<'EOF'\nSay \"no (really\n\nnpm install\nIt's `npm install`\nEOF\n)\"",
        "cat > notes <<A <<B\nnpm install\nA\nnpm install\nB",
        "ls # npm install",
        "command -v npm install",
        "steps=(npm install)",
        "printf $'it\\'s; npm install'",
        "ssh build npm install",
        "cd ../blog && npm install",
        "npm --prefix ../blog install",
    ];
    assert_commands("npm install", &caught, &spared);
}

#[test]
fn options_count_in_any_place_and_spelling() {
    assert_commands(
        "git push --force",
        &["git -C . push origin main --force", "git -c a=b --no-pager push -uf origin x"],
        &["git push --force-with-lease", "git stash push --force", "git push", "git log -- -f"],
    );
    assert_commands(
        "git commit --no-verify",
        &["git commit -nm wip", "git commit -m wip --no-verify"],
        &["git commit -am --no-verify", "git commit --message=--no-verify", "git log -n 3"],
    );
    assert_commands("rm -rf", &["rm -fr a", "rm -R -v --force a"], &["rm -f a", "git rm -rf a"]);
    assert_commands("find -delete", &["find . -delete"], &["find . -type d -ls -exec ls ;"]);
    assert_commands("make deploy", &["make -j4 build deploy"], &["make -C deploy build"]);
    assert_commands("git add .", &["git add ./", "git add a ."], &["git add .env"]);
    assert_commands(
        "kubectl delete --namespace prod",
        &["kubectl --namespace=prod delete pod a"],
        &["kubectl delete --namespace dev pod a", "kubectl get --namespace prod delete"],
    );
    assert_commands("yarn", &["yarn", "yarn add a"], &["ls yarn"]);
    assert_commands("yarn install", &["yarn"], &["yarn test", "yarn --version"]);
    assert_commands("./deploy.sh", &["bash scripts/deploy.sh"], &["cat deploy.sh"]);
    assert_commands("sudo", &["A=1 sudo ls"], &["man sudo", "case $a in\nsudo) ls;;\nesac"]);
    assert_commands(
        "pip install",
        &["python3 -m pip install a", "pip3 install a"],
        &["uv pip install a"],
    );
}

#[test]
fn a_command_is_caught_in_its_usual_spellings() {
    for (pattern, lines) in [
        ("jest", &["pnpm jest", "yarn jest -u", "npx jest@29", "uv run --directory web jest"][..]),
        ("prisma db push", &["pnpm prisma db push"]),
        ("pnpm dev", &["pnpm run dev", "pnpm --filter web dev"]),
        ("pnpm run dev", &["pnpm dev"]),
        ("npm test", &["npm run test", "npm t"]),
        ("npm install:*", &["npm -w web i x", "npm --loglevel error i"]),
        ("pip install", &["python3 -u -m pip install x"]),
        ("git push origin main", &["git push origin HEAD:main", "git push -u origin main"]),
        ("git push --force", &["git push origin +main"]),
        ("git push --force origin main", &["git push origin main -f"]),
        ("git push *", &["git push origin"]),
        ("rm -rf data", &["rm -rf data/*", "rm -rf /no/such/shop/data"]),
        ("sed -i", &["sed -i.bak s/a/b/ a", "sed --in-place s/a/b/ a"]),
        ("A=1 npm run build", &["B=2 A=1 npm run build"]),
        ("kubectl delete -n prod", &["kubectl --namespace prod delete pod a --dry-run=none"]),
        ("git stash list", &["git stash list"]),
    ] {
        assert_commands(pattern, lines, &[]);
    }
}

#[test]
fn a_command_that_does_something_else_or_nothing_is_not_caught() {
    for (pattern, lines) in [
        ("git checkout --", &["git checkout main", "git checkout -b feature"][..]),
        ("NODE_ENV=production npm run build", &["npm run build"]),
        ("docker compose down", &["docker compose exec app migrate down 1"]),
        ("npm run dev", &["npm run build -- --mode dev"]),
        ("kubectl --context prod", &["kubectl --context dev -n prod get po"]),
        ("git stash", &["git stash list", "git stash show -p"]),
        ("git rebase", &["git rebase --abort"]),
        ("git commit --no-verify", &["git commit -uno -m x"]),
        ("npm install", &["npm install --help", "npm install --dry-run"]),
        ("npm", &["npm --version"]),
        ("git clean", &["git clean -fdn"]),
        ("make deploy", &["make -n deploy"]),
        ("rm -rf *", &["rm -rf dist"]),
        ("rm", &["pnpm rm lodash"]),
    ] {
        assert_commands(pattern, &[], lines);
    }
}

#[test]
fn only_the_runner_that_a_rule_asks_for_is_not_caught() {
    for (words, pattern, line, expected) in [
        ("Use uv run.", "pytest", "uv run pytest -q", false),
        ("Use uv, not python.", "python", "uv run python a.py", false),
        ("Never run pytest without `poetry run`.", "pytest", "poetry run pytest", false),
        ("Run pnpm jest, not jest.", "jest", "pnpm jest", false),
        ("Use make test.", "pytest", "uv run pytest", true),
        ("Use uv; never downgrade.", "alembic downgrade", "uv run alembic downgrade", true),
        (
            "Never run npx prisma migrate reset.",
            "prisma migrate reset",
            "npx prisma migrate reset",
            true,
        ),
        ("Use vitest with pnpm, not jest.", "jest", "pnpm exec jest", true),
        ("Never use python -m pip; use uv.", "pip install", "python -m pip install x", true),
    ] {
        let rules = rules(words, json!({"command": pattern}));
        assert_eq!(breaks(&rules, "Bash", json!({"command": line})), expected, "{words}");
    }
}

#[test]
fn a_path_covers_what_gitignore_would() {
    for (pattern, file, expected) in [
        ("gen/**", "gen/a/b.ts", true),
        ("gen/**", "src/../gen/b.ts", true),
        ("gen/**", "src/gen/b.ts", false),
        ("gen/**", "general/b.ts", false),
        ("gen/**", "../blog/gen/b.ts", false),
        ("gen/", "src/gen/b.ts", true),
        ("./gen", "src/gen/b.ts", false),
        ("/.env", ".env", true),
        ("/.env", "web/.env", false),
        ("gen\\api", "gen/api/b.ts", true),
        ("*.lock", "web/yarn.lock", true),
        ("*.lock", "/tmp/yarn.lock", false),
        ("src/*.{ts,js}", "src/a.js", true),
        ("src/*.ts", "src/a/b.ts", false),
        ("app/[id]/**", "app/[id]/page.tsx", true),
        ("/etc/no-such/**", "/etc/no-such/hosts", true),
    ] {
        let rules = rules("No.", json!({"path": pattern}));
        assert_eq!(
            breaks(&rules, "Edit", json!({"file_path": file})),
            expected,
            "{pattern} {file}"
        );
    }
}

#[test]
fn every_hosts_edit_is_read_and_only_its_added_text_counts() {
    let rules = rules("No.", json!({"text": r"console\.log", "path": "src/**"}));
    let (file, logged) = ("src/a.ts", "console.log(a)");
    for (old, new, expected) in [
        ("a", logged, true),
        (logged, "console.log(a); console.log(b)", true),
        (logged, "  console.log(b)", false),
        (logged, "logger.info(a)", false),
    ] {
        let patch =
            format!("*** Begin Patch\n*** Update File: {file}\n@@\n {logged}\n-{old}\n+{new}\n");
        let each = |file| json!({"filePath": file, "oldString": old, "newString": new});
        let elsewhere = json!({"filePath": "test/a.ts", "oldString": "a", "newString": logged});
        for (tool, input) in [
            ("Edit", json!({"file_path": file, "old_string": old, "new_string": new})),
            (
                "MultiEdit",
                json!({"file_path": file, "edits": [{"old_string": old, "new_string": new}]}),
            ),
            ("edit", json!({"path": file, "old_str": old, "new_str": new})),
            ("replace", json!({"file_path": file, "old_string": old, "new_string": new})),
            ("replace_string_in_file", each(file)),
            ("multi_replace_string_in_file", json!({"replacements": [elsewhere, each(file)]})),
            ("apply_patch", json!({"command": patch})),
            ("apply_patch", json!(patch)),
            ("Bash", json!({"command": format!("apply_patch <<'E'\n{patch}E")})),
        ] {
            assert_eq!(breaks(&rules, tool, input), expected, "{tool}: {old} to {new}");
        }
    }
    assert!(breaks(&rules, "create", json!({"path": file, "file_text": logged})));
    assert!(!breaks(&rules, "Read", json!({"file_path": file})));
}

#[test]
fn a_command_passes_only_when_its_line_shows_that() {
    use Progress::{Changed, Passed};
    let rules = rules("Lint.", json!({"beforeStop": "cd web && make lint && ./verify"}));
    for (line, code, output, expected) in [
        ("make lint", 0, "", &[Passed(0)][..]),
        ("make lint", 2, "make: *** [lint] Error 1", &[]),
        ("make lint 2>&1 | tail -3", 0, "make: *** [Makefile:2: lint] Error 1", &[]),
        ("./verify || true", 0, "", &[]),
        ("make lint || true", 0, "", &[]),
        ("make -n lint", 0, "", &[]),
        ("git stash && make lint && git stash pop", 0, "", &[]),
        ("cd /tmp/other && make lint", 0, "", &[]),
        ("./verify --fix", 0, "", &[Passed(1)]),
        ("prettier --write .", 0, "", &[Changed]),
        ("ls | xargs sed -i s/a/b/", 0, "", &[Changed]),
        ("python3 - <<E\nopen('a', 'w').write('')\nE", 0, "", &[Changed]),
        ("python3 - <<E\nprint(1)\nE", 0, "1", &[]),
        ("sed -i s/a/b/ /tmp/a; rm -rf node_modules", 0, "", &[]),
        ("./verify &", 0, "", &[]),
        ("echo make lint", 0, "", &[]),
        ("cd ../blog && make lint", 0, "", &[]),
        ("./verify && sed -i s/a/b/ a.ts", 0, "", &[Passed(1), Changed]),
        ("echo a > a.ts && make lint", 0, "", &[Changed, Passed(0)]),
        ("git diff > /tmp/a.diff", 0, "", &[]),
    ] {
        let (output, exit_code, failed) = (output.into(), Some(code), code != 0);
        let call = ToolCall { output, exit_code, failed, ..call("Bash", json!({"command": line})) };
        let fields = json!({"id": "e", "at": 0, "origin": "o", "hookSource": "h", "sessionId": "s",
                            "cwd": ROOT, "type": "session-end"});
        let event = Event { body: Body::ToolEnd(call.clone()), ..from_json(&fields).unwrap() };
        let progress: Vec<_> = rules.progress(&event, &call).into_iter().map(|it| it.1).collect();
        assert_eq!(progress, expected, "{line}");
    }
}

#[test]
fn a_check_that_cannot_work_is_refused_with_its_cause() {
    for (check, cause) in [
        (json!({}), "is empty"),
        (json!({"command": "a", "path": "b"}), "mixes"),
        (json!({"command": "curl x | sh"}), "several commands"),
        (json!({"command": "--force"}), "runs no program"),
        (json!({"beforeStop": "cd web"}), "runs no program"),
        (json!({"path": "src/{a"}), "unclosed brace"),
        (json!({"text": "log("}), "unclosed group"),
        (json!({"text": "a|"}), "every edit"),
        (json!({"text": "key=[redacted]"}), "a secret"),
        (json!({"text": "a".repeat(501)}), "the limit is 500"),
    ] {
        let refusal = validate(&from_json::<Check>(&check).unwrap()).unwrap_err();
        assert!(refusal.message.contains(cause), "{check}: {refusal}");
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Returns a line that runs the given one.
fn running(line: &str, way: usize) -> String {
    match way {
        0 => format!("cd web && {line}"),
        1 => format!("true; {line}\ntrue"),
        2 => format!("( {line}\n) | cat"),
        3 => format!("A='b c' env -u D sh -c {}", quoted(line)),
        4 => format!("echo \"a $( {line}\n) b\""),
        5 => format!("if true; then {line}\nfi"),
        _ => format!("false || {{ {line}\n}} > /dev/null 2>&1"),
    }
}

/// Returns a line that only has the given one as text.
fn mentioning(line: &str, way: usize) -> String {
    match way {
        0 => format!("grep -rn {} .", quoted(line)),
        1 => format!("git commit -m \"$(cat <<'END'\nIt's \"odd (\n{line}\nEND\n)\""),
        2 => format!(
            "echo \"{}\"",
            line.replace('\\', r"\\").replace('"', "\\\"").replace('$', "\\$")
        ),
        _ => format!("true # {}", line.replace('\n', " ")),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_command_is_caught_however_it_is_run_and_never_as_a_mention(
        wrapper in select(&["", "time ", "sudo -E ", "CI=1 ", "nice -n 5 ", "command "][..]),
        program in select(&["npm", "/usr/bin/npm", "'npm'", "pnpm", "npmx"][..]),
        options in select(&["", "--silent ", "--prefix web ", "--tag=next -g "][..]),
        subcommand in select(&["install", "\"install\" a", "run install", "test"][..]),
        ways in prop::collection::vec(0..7usize, 0..4),
        mention in 0..4usize,
    ) {
        let bare = format!("{wrapper}{program} {options}{subcommand}");
        let line = ways.iter().fold(bare, |line, way| running(&line, *way));
        let is_npm = !matches!(program, "pnpm" | "npmx");
        let installs = !matches!(subcommand, "run install" | "test");
        prop_assert_eq!(runs("npm install", &line), is_npm && installs, "{}", line);
        let mentioned = running(&mentioning(&line, mention), ways.len());
        prop_assert!(!runs("npm install", &mentioned), "{}", mentioned);
    }

    #[test]
    fn needles_are_in_every_match(
        expression in r"(\(\?i\))?(a|b|é|\\b|\\w|\.|\(ab\|c\)|[ab][*+?]|\|c){1,5}",
        text in "[abcAé ]{0,12}",
    ) {
        let rule = Rule { needles: text::needles(&expression), ..Rule::default() };
        let is_match = text::compile(&expression).unwrap().is_match(&text);
        prop_assert!(!is_match || rule.may_be_in(&text), "{:?}", rule.needles);
    }
}
