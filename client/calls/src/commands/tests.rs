//! Tests of how command lines are classified, and of which pass resolves which failure.

use ctxmgr_core::api::EntryType::*;
use ctxmgr_core::event::ToolCall;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Judges a command line, and checks that the excerpt of its output is judged alike.
fn judged(command: &str, output: &str, code: i32) -> Classified {
    let root = Path::new("/no/shop");
    let judge =
        |output: &str| judge(&Run { command, output, exit: Exit::Code(code), cwd: root, root });
    let call = ToolCall {
        tool: "Bash".into(),
        input: serde_json::json!({"command": command}),
        output: output.into(),
        failed: code != 0,
        exit_code: Some(code),
        ..ToolCall::default()
    };
    let short = excerpt::of_call(&call).unwrap_or(call);
    assert_eq!(excerpt::of_call(&short), None, "{command}: {output}");
    let facts = |output: &str| {
        let Classified { kind, key, ran, is_filtered } = judge(output);
        let error = matches!(kind, TestFail | BuildFailure)
            .then(|| (gist(output), crate::errors::signature::of(&key, output)));
        (kind, key, ran, is_filtered, error)
    };
    assert_eq!(facts(&short.output), facts(output), "{command}: {output}");
    judge(output)
}

/// Checks every row, so that one run shows all that are wrong.
#[track_caller]
fn assert_all<T: std::fmt::Debug>(rows: impl IntoIterator<Item = T>, holds: impl Fn(&T) -> bool) {
    let wrong: Vec<String> =
        rows.into_iter().filter(|row| !holds(row)).map(|row| format!("{row:?}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const TESTS: &str = "cargo +nightly test -p a|cargo nextest run|npm test|npm run test:unit|\
    pnpm --filter web test|yarn jest|yarn workspace web test|bun test|bun run test|deno task test|\
    npx vitest run|pnpm -F web exec vitest run|node --test|npx playwright test|turbo run test|\
    nx run-many -t test|nx run web:test|python3 -m pytest -x|uv run --with cov pytest|tox -e py312|\
    poetry run python -m unittest|python manage.py test|go test ./...|make -C lib check|just test|\
    mise run test:ci|task test|./gradlew :app:testDebugUnitTest|mvn -q verify|sbt test|dotnet test|\
    bundle exec rspec|bin/rails test|rake spec|vendor/bin/phpunit|php artisan test|composer test|\
    swift test|xcodebuild -scheme Shop test|mix test|ctest --test-dir build|bazel test //...|\
    flutter test|docker compose exec web pytest|mise exec -- go test|bash -lc 'go test'|\
    cargo build && cargo test|CI=1 timeout 60 npm t|pwsh -NoProfile -Command 'dotnet test'";
const BUILDS: &str = "cargo build --release|cargo test --no-run|npm run build|go build ./...|\
    make -j 4|./gradlew build|gradle build -x test|mvn package -DskipTests|dotnet build|\
    node_modules/.bin/tsc|cmake --build build|swift build|mix compile|cargo clippy -- -D warnings|\
    cargo fmt --check|golangci-lint run|mise run lint|npx eslint .|pnpm typecheck|\
    npm run format:check|ruff check .|uv run mypy src|black --check .|bundle exec rubocop|\
    vendor/bin/phpstan analyse|shellcheck a.sh";
const OTHERS: &str = "echo cargo test|git commit -m 'npm test; make'|cat pytest.ini|npm ci|\
    npm install jest|yarn add vitest|make clean|make -n test|cargo run test|tsc --version|\
    go test --help|go test -list . ./...|pytest --collect-only|cargo test -- --list|mise tasks|\
    npm run test:watch|npm run dev|cargo fmt|prettier --write .|mise run fmt|python test_it.py|\
    node test.js|bun test.ts|./test.sh|go run ./cmd/test|cat <<EOF\ncargo test\nEOF|ls # make|\
    test -f x|which pytest|pip install pytest|docker build .|docker logs jest|make test-db-up";

#[test]
fn checks_are_recognised_in_every_ecosystem() {
    for (commands, kinds) in [
        (TESTS, [TestPass, TestFail]),
        (BUILDS, [BuildSuccess, BuildFailure]),
        (OTHERS, [BashSuccess, BashFailure]),
    ] {
        assert_all(commands.split('|'), |command| {
            [0, 1].map(|code| judged(command, "", code).kind) == kinds
        });
    }
}

#[test]
fn a_hidden_exit_code_is_read_from_the_output() {
    let cut = "ok  \tshop/a\t1s\nok  \tshop/b\t1s";
    let rows = [
        ("cargo test 2>&1 | tail", "test result: FAILED. 1 passed; 2 failed;", TestFail),
        ("cargo test | tail", "error: logged\ntest result: ok. 3 passed; 0 failed", TestPass),
        ("pytest || true", "=== \x1b[31m1 failed\x1b[0m, 2 passed in 0.1s ===", TestFail),
        ("pytest | tail -3", "attempt 1 failed\n2 passed in 0.1s", TestPass),
        ("npm test; echo done", "Tests:       1 failed, 3 passed, 4 total", TestFail),
        ("go test | tee log", "ok  \tshop/cart\t0.01s", TestPass),
        ("go test ./... | tail -2", cut, TestPass),
        ("go test ./... | head -2", cut, BashSuccess),
        ("go test ./... | grep ok", cut, BashSuccess),
        ("go test -run X ./a", "ok  \tshop/a\t1s [no tests to run]", BashSuccess),
        ("go build ./... | head", "./a.go:3:2: undefined: x", BuildFailure),
        ("gofmt -l .", "cart/total.go", BuildFailure),
        ("gofmt -l .", "", BuildSuccess),
        ("mvn test | tail", "Tests run: 5, Failures: 0, Errors: 0\nBUILD SUCCESS", TestPass),
        ("dotnet test | tail", "Passed! - Failed:     0, Passed:     5", TestPass),
        ("rspec | tail", "5 examples, 1 failure", TestFail),
        ("mix test | tail", "5 tests, 0 failures", TestPass),
        ("phpunit | tail", "OK (5 tests, 9 assertions)", TestPass),
        ("ctest | tail", "50% tests passed, 1 tests failed out of 2", TestFail),
        ("tsc | head", "a.ts(1,1): error TS2304: no", BuildFailure),
        ("tsc | head", "", BuildSuccess),
        ("mise run lint | tail -1", "Finished in 2s", BuildSuccess),
        ("tsc | grep cart", "", BashSuccess),
        ("make | tail", "make: *** [all] Error 2", BuildFailure),
        ("cargo test >/dev/null; echo done", "done", BashSuccess),
        ("cargo test >log 2>&1; echo \"exit: $?\"", "exit: 101", TestFail),
        ("go vet ./... && echo fine || echo bad", "fine", BuildSuccess),
        ("set -o pipefail; cargo test | grep x", "x", TestPass),
        ("npm test &", "", BashSuccess),
        ("cargo test &&\n echo fine", "error: expected by a test", TestPass),
    ];
    assert_all(rows, |(command, output, kind)| judged(command, output, 0).kind == *kind);
}

#[test]
fn a_chains_failure_goes_to_the_step_that_failed() {
    let chain = "just fmt && just lint && just test 2>&1 | tail -20";
    let rows = [
        (chain, "a.go:1:2: unused\nerror: Recipe `lint` failed", 1, "fmt+ lint-"),
        (chain, "a.go:1:2: unused", 1, "fmt+ lint-"),
        (chain, "--- FAIL: TestCart (0s)", 0, "fmt+ lint+ test-"),
        (chain, "ok  \tshop\t1s", 0, "fmt+ lint+ test+"),
        (chain, "", 0, "fmt+ lint+"),
        (chain, "error: Recipe `fmt` failed", 1, ""),
        ("make lint && make test", "", 2, "lint? test?"),
        ("make lint test", "make: *** [Makefile:3: test] Error 1", 2, "test-"),
        ("npm ci && npm test", "npm error code ERESOLVE", 1, ""),
        ("make test && git push", "3 passed\nerror: failed to push some refs", 1, "test+"),
        ("make build && ./shop", "error: no such order", 1, ""),
        ("make test | grep FAIL", "", 1, ""),
        ("git stash && make test; git stash pop", "1 failed", 0, ""),
        ("cd /elsewhere && make test", "1 failed", 1, ""),
    ];
    assert_all(rows, |(command, output, code, expected)| {
        let sign =
            |check: &Check| format!("{}{}", check.task, ["+", "-", "?"][check.outcome as usize]);
        let checks = judged(command, output, *code).ran.checks;
        checks.iter().map(sign).collect::<Vec<_>>().join(" ") == *expected
    });
}

#[test]
fn a_check_that_could_not_start_has_not_failed() {
    let rows = [
        ("pytest", "bash: pytest: command not found"),
        ("python -m pytest", "/usr/bin/python: No module named pytest"),
        ("pytest tests/gone.py", "ERROR: file or directory not found: tests/gone.py"),
        ("cd web && npm test", "bash: line 1: cd: web: No such file or directory"),
        ("npm run lint", "npm error Missing script: \"lint\""),
        ("make test", "make: *** No rule to make target 'test'.  Stop."),
        ("cargo test", "error: could not find `Cargo.toml` in `/no` or any parent directory"),
        ("cargo test a b", "error: unexpected argument 'b' found"),
        ("go test ./a", "stat /no/a: directory not found\nFAIL\t./a [setup failed]\nFAIL"),
        ("npx vitest run x", "No test files found, exiting with code 1"),
    ];
    assert_all(rows, |(command, output)| {
        let Classified { kind, ran, .. } = judged(command, output, 1);
        kind == BashFailure && ran.checks.is_empty()
    });
    assert_eq!(judged("pytest", "sh: git: command not found\n1 failed", 1).kind, TestFail);
}

#[test]
fn a_call_that_was_stopped_has_no_outcome() {
    let stopped = |output: &str, exit_code| {
        was_cut_short(&ToolCall {
            output: output.into(),
            exit_code,
            failed: true,
            ..ToolCall::default()
        })
    };
    assert!(stopped("1 failed", Some(124)) && stopped("", Some(-1)));
    assert!(stopped("Exit code 1\nCommand timed out after 2m\n1 failed", Some(1)));
    assert!(stopped("<tool_use_error>Sibling tool call errored</tool_use_error>", None));
    assert!(!stopped("Exit code 1\nError: Test timed out in 5000ms", Some(1)));
}

#[test]
fn the_key_ignores_dressing_but_not_the_folder() {
    let rows = [
        ("RUST_LOG=\"a b\" timeout 60 cargo  test cart 2>&1 | tail -5", "cargo test cart"),
        ("cd /no/shop && export X=1 && (time cargo test cart)", "cargo test cart"),
        ("T='cargo test'; $T cart > out.txt", "cargo test cart"),
        ("cargo test -- --nocapture", "cargo test"),
        ("cd web && npm run test", "web: npm test"),
        ("npm --prefix web test", "web: npm test"),
        ("cd cart && mise run test", "mise run test"),
        ("go test -v -count=1 -run TestA ./a", "go test -run=TestA ./a"),
    ];
    assert_all(rows, |(command, key)| judged(command, "1 failed", 1).key == *key);
}

fn is_settled((failure, output, pass): &(&str, &str, &str)) -> bool {
    let failure = judged(failure, output, 1).ran.checks.pop().expect(failure);
    assert_eq!(failure.outcome, Outcome::Failed);
    judged(pass, "", 0).ran.checks.iter().any(|pass| settles(pass, &failure))
}

const GO: &str = "--- FAIL: TestTax (0s)\nFAIL\nFAIL\ta.org/shop/cart\t1s";
const GO_UNBUILT: &str = "cart/tax.go:3:2: undefined: rate\nFAIL\ta.org/shop/cart [build failed]";
const PYTEST: &str = "FAILED tests/test_a.py::test_x - KeyError\nFAILED tests/test_a.py::test_y";

#[test]
fn a_pass_settles_what_it_covers() {
    let rows = [
        ("go test ./pkg -run TestX", "", "go test ./..."),
        ("cd pkg && go test -race -v", "", "go test ./pkg/... -count=1"),
        ("go test ./pkg -run TestX", "", "mise run test"),
        ("go test -tags integration ./it", "", "make test-integration"),
        ("go test -tags=integration ./it", "", "mise run test:ci"),
        ("mise run test:integration -- -run TestX", "", "mise run test:integration"),
        ("mise run test", GO, "go test ./..."),
        ("go test ./...", GO, "go test ./cart -run 'TestTax|TestSum'"),
        ("go test ./...", GO_UNBUILT, "go build ./..."),
        ("go build ./...", "cart/tax.go:3:2: undefined: rate", "go test ./cart -run TestSum"),
        ("cargo build", "", "cargo test"),
        ("cargo check -p cart", "", "cargo clippy --workspace"),
        ("cargo test -p cart --test totals tax", "", "cargo test -p cart"),
        ("cargo test --features x tax", "", "cargo nextest run --workspace --all-features"),
        ("cargo test", "test cart::tax ... FAILED", "cargo test tax"),
        ("cargo fmt --check", "", "cargo fmt --all"),
        ("npx vitest run src/a.test.ts -t adds", "", "npm test"),
        ("npm test -- cart", "", "pnpm test"),
        ("npm run test:unit", "", "npm test"),
        ("pnpm --filter web test", "", "pnpm -r test"),
        ("cd web && pnpm test", "", "turbo run test"),
        ("npm test", "FAIL src/cart.test.ts", "npx jest cart"),
        ("npx tsc --noEmit", "", "npm run typecheck"),
        ("npx eslint src/a.ts", "", "npm run lint"),
        ("npm run lint", "> eslint .\n1:2 error no", "npx eslint ."),
        ("pytest tests/test_a.py::TestA::test_x -xvs", "", "uv run pytest tests"),
        ("pytest -k tax", "", "tox"),
        ("pytest", PYTEST, "python -m pytest /no/shop/tests/test_a.py"),
        ("python -m unittest tests.test_a.TestA", "", "python -m unittest discover -s tests"),
        ("ruff check src/a.py", "", "ruff check ."),
        ("./gradlew :app:test --tests CartTest", "", "./gradlew test"),
        ("./gradlew test", "", "./gradlew clean build"),
        ("mvn package", "", "mvn test"),
        ("mvn test -Dtest=CartTest -pl cart", "", "./mvnw verify"),
        ("dotnet test Cart.Tests/Cart.Tests.csproj --filter Tax", "", "dotnet test Shop.sln"),
        ("rspec spec/cart_spec.rb:12", "", "bundle exec rake spec"),
        ("phpunit --filter testTax", "", "composer test"),
        ("swift test --filter Cart", "", "swift test"),
        ("mix test test/cart_test.exs:12", "", "mix test"),
        ("ctest -R cart", "", "ctest --output-on-failure"),
        ("bazel test //cart:tax_test", "", "bazel test //..."),
        ("make lint", "", "make ci"),
        ("pytest -k tax", "", "./scripts/test.sh"),
    ];
    assert_all(rows, is_settled);
}

#[test]
fn a_pass_settles_nothing_that_it_left_out() {
    let rows = [
        ("go test ./...", "", "go test ./cart"),
        ("go test ./...", "", "go test"),
        ("go test ./...", GO, "go test ./cart -run TestSum"),
        ("go test ./...", GO, "go test ./tax"),
        ("go test ./...", GO, "go test -short ./..."),
        ("go test ./...", GO, "go build ./..."),
        ("go test -race ./...", "WARNING: DATA RACE", "go test ./..."),
        ("go test -tags=integration ./it", "", "go test ./..."),
        ("mise run test:e2e", "", "mise run test"),
        ("mise run test", GO, "mise run test:integration"),
        ("mise run lint", "", "go vet ./..."),
        ("cargo test", "", "cargo test cart"),
        ("cargo test --workspace", "", "cargo test"),
        ("cargo test -p cart", "", "cargo test -p tax"),
        ("cargo clippy", "", "cargo test"),
        ("cd web && npm test", "", "cd api && npm test"),
        ("npx playwright test", "", "npm test"),
        ("npx tsc", "", "npx vitest run"),
        ("pytest", PYTEST, "pytest tests/test_a.py::test_x"),
        ("pytest", "", "npm test"),
        ("make test", PYTEST, "go test ./..."),
        ("flake8", "", "ruff check"),
        ("mvn test", "", "mvn package -DskipTests"),
    ];
    assert_all(rows, |row| !is_settled(row));
}

#[test]
fn a_commands_effect_on_the_checkout_is_known() {
    let rows: [(&str, &[Effect]); 9] = [
        ("npm run test:ci > out.txt", &[]),
        ("cat a.rs > /tmp/b.rs", &[]),
        ("git checkout -b tax", &[]),
        ("cd /elsewhere && git commit -am x", &[]),
        ("cat > a.rs <<EOF\nx\nEOF", &[Effect::Changed]),
        ("npx eslint --fix .", &[Effect::Changed]),
        ("cargo fmt && git commit -am x", &[Effect::Changed, Effect::Committed]),
        (
            "git stash; git pull; git stash pop",
            &[Effect::Stashed, Effect::Changed, Effect::Unstashed],
        ),
        ("git switch main", &[Effect::Replaced]),
    ];
    assert_all(rows, |(command, effects)| judged(command, "", 0).ran.effects == *effects);
}

#[test]
fn only_gits_own_commit_commits() {
    assert!(commits("git add . && git -C web commit -m 'a; b'"));
    assert_all(["git log --grep commit", "echo git commit", "git commit --dry-run"], |it| {
        !commits(it)
    });
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_test_run_is_found_before_any_text(rest in "[a-cé $=<>&|;()'\"\\\\\n#-]{0,60}") {
        prop_assert_eq!(judged(&format!("pytest && x {rest}"), "1 failed", 1).kind, TestFail);
    }

    #[test]
    fn a_check_is_settled_by_its_own_pass_whatever_its_arguments(
        check in prop::sample::select(Vec::from_iter(TESTS.split('|').chain(BUILDS.split('|')))),
        arguments in "( (-p|-k|-run|-tags|-C|--filter|--|-v|\\./\\.\\.\\.|[a-cé/.:*=]{1,6})){0,5}",
        output in prop::sample::select(vec!["", GO, GO_UNBUILT, PYTEST]),
    ) {
        let command = format!("{check}{arguments}");
        let passes = judged(&command, "", 0).ran.checks;
        for failure in judged(&command, output, 1).ran.checks {
            prop_assert!(passes.iter().any(|pass| settles(pass, &failure)), "{failure:?}");
        }
    }
}
