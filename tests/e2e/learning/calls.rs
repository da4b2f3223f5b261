//! Retries, time-outs, unusable answers and the daily cap.

use std::time::Duration;

use super::server::refuse;
use super::*;

fn waiting(api: &str) -> Shop {
    let shop = Shop::learning(api);
    shop.turn("refunds");
    shop
}

#[test]
fn a_busy_server_is_tried_again_no_sooner_than_it_asks() {
    for (api, busy) in APIS.into_iter().zip([503, 529]) {
        let shop = waiting(api);
        let steps =
            [refuse(429, "retry-after: 2\r\n", "slow"), refuse(busy, "", "busy"), one_note()];
        assert_fields(&shop.learn(steps), json!({"turns": 1, "tokens": TOKENS}));
        let requests = shop.model.requests();
        assert!(requests[1].at - requests[0].at >= Duration::from_secs(2));
        assert_fields(&shop.state(), json!({"callsToday": 3, "lastError": null}));
    }
}

#[test]
fn two_retries_are_the_most_and_a_success_clears_the_error() {
    let shop = waiting(APIS[0]);
    let error = shop.fail([Step::HangUp, refuse(500, "", "first"), refuse(500, "", "second")]);
    assert_mentions(&error, &["500: second"]);
    assert_mentions(&shop.ctxmgr(&["status"]).ok(), &["500: second", "1 turn waiting"]);
    assert_eq!(shop.learn([one_note()])["turns"], 1);
    assert_fields(&shop.state(), json!({"callsToday": 4, "lastError": null}));
}

#[test]
fn what_waiting_does_not_cure_is_not_retried() {
    let shop = waiting(APIS[0]);
    let cases = [
        (refuse(401, "", "no"), "learning.keyFile"),
        (refuse(400, "", "API key not valid."), "learning.keyFile"),
        (refuse(404, "", "no such model"), "no such model"),
        (refuse(429, "", "insufficient_quota"), "credit"),
        (refuse(429, "retry-after: 3600\r\n", "later"), "busy"),
        (refuse(503, "x-should-retry: false\r\n", "closed"), "closed"),
        (refuse(307, "location: /elsewhere\r\n", ""), "Redirects are not followed"),
    ];
    for (earlier, (step, cause)) in cases.into_iter().enumerate() {
        assert_mentions(&shop.fail([step]), &[cause]);
        assert_eq!(shop.model.requests().len(), earlier + 1, "{cause}");
    }
    assert_fields(&shop.state(), json!({"waitingTurns": 1, "tokensToday": 0}));
}

#[test]
fn a_request_is_adapted_to_what_the_server_refuses() {
    let shop = waiting(APIS[0]);
    shop.learn([
        refuse(400, "", "Use 'max_completion_tokens' instead."),
        refuse(400, "", "response_format is not supported"),
        one_note(),
    ]);
    let adapted =
        json!({"max_completion_tokens": 4096, "max_tokens": null, "response_format": null});
    assert_fields(&shop.model.requests()[2].body, adapted);
}

#[test]
fn a_silent_model_times_out_and_is_charged_in_full() {
    let shop = waiting(APIS[0]);
    shop.set("learning.timeoutSeconds", "1");
    assert_mentions(&shop.fail([]), &["within 1 s", "learning.timeoutSeconds"]);
    let state = shop.state();
    assert_fields(&state, json!({"callsToday": 1, "waitingTurns": 1}));
    assert!(state["tokensToday"].as_u64().unwrap() > 4096);
}

#[test]
fn an_unusable_answer_names_its_fault_and_keeps_the_turn() {
    let whole = |body: String| Step::Respond { status: 200, headers: "", body };
    let cut = json!({"choices": [{"message": {"content": "{"}, "finish_reason": "length"}]});
    for (api, step, cause) in [
        (APIS[0], Step::Say("I could not say.".into()), "not the JSON object"),
        (APIS[0], say(json!({"conventions": "none"})), "`conventions` is not a list"),
        (APIS[0], whole(cut.to_string()), "cut off"),
        (APIS[0], whole("<html>".into()), "holds no answer"),
        (APIS[0], Step::Say("a".repeat(2 << 20)), "larger than 1 MiB"),
        (APIS[1], whole(json!({"content": [], "stop_reason": "refusal"}).to_string()), "refused"),
    ] {
        let shop = waiting(api);
        assert_mentions(&shop.fail([step]), &[cause]);
        assert_eq!((shop.candidates().len(), &shop.state()["waitingTurns"]), (0, &json!(1)));
    }
}

#[test]
fn a_turn_that_fails_three_times_is_given_up_but_stays_stored() {
    let shop = waiting(APIS[0]);
    for _ in 0..3 {
        shop.fail([Step::Say("No.".into())]);
    }
    assert_eq!(shop.ctxmgr(&["learn"]).ok(), "No turns are waiting.\n");
    assert_eq!(shop.world.records("observation").len(), 1);
}

#[test]
fn a_call_that_might_pass_the_cap_is_not_made() {
    let shop = waiting(APIS[0]);
    shop.set("learning.dailyTokens", "12000");
    let costly = json!({
        "choices": [{"message": {"content": r#"{"conventions": []}"#}}],
        "usage": {"total_tokens": 7000},
    });
    shop.learn([Step::Respond { status: 200, headers: "", body: costly.to_string() }]);
    shop.turn("taxes");
    assert_mentions(&shop.fail([]), &["daily cap", "7000 of 12000"]);
    assert_eq!(shop.model.requests().len(), 1);

    shop.world.stop_daemon();
    shop.world.sql("UPDATE learning_usage SET day = day - 1");
    shop.world.start_daemon();
    assert_eq!(shop.learn([one_note()])["turns"], 1);
    assert_eq!(shop.state()["tokensToday"], TOKENS);
}

#[test]
fn a_crash_during_a_call_forgives_no_tokens_and_loses_no_turn() {
    let shop = Shop::learning(APIS[0]);
    shop.set("learning.batchSize", "1");
    shop.turn("refunds");
    shop.model.wait_for_requests(1);
    let reserved = shop.state()["tokensToday"].as_u64().unwrap();
    assert!(reserved > 4096);
    shop.world.kill_daemon();
    shop.world.start_daemon();
    shop.model.wait_for_requests(2);
    shop.model.follow([one_note()]);
    wait_until("the proposal", || shop.candidates().len() == 1);
    assert_eq!(shop.state()["tokensToday"], reserved + TOKENS);
}
