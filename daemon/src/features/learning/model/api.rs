//! Speaks Chat Completions and Anthropic's Messages: builds the request, and interprets each
//! response.

use ctxmgr_core::hosts::one_shot::{ANTHROPIC_USAGE, sum};
use ctxmgr_core::{Result, text};
use serde_json::{Value, json};
use ureq::http::Uri;

use super::http::{self, Response};
use super::{Cause, Failure, Limits, Outcome, Question, Reply, Retry, refusal};
use crate::features::learning::{error, schema};

/// These occur in the codes of a 429 that waiting does not cure.
const OUT_OF_MONEY: [&str; 4] =
    ["insufficient_quota", "credit_balance", "spend_limit", "usage_limit"];

/// The protocol that a server speaks.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    OpenAi,
    Anthropic,
}

/// A model behind an HTTP API, with what has been learned of the server's abilities.
pub struct Api {
    dialect: Dialect,
    url: Uri,
    model: Option<String>,
    pub(super) key: Option<String>,
    /// OpenAI's newer models refuse `max_tokens`, and Ollama ignores `max_completion_tokens`.
    limit_field: &'static str,
    sends_schema: bool,
}

impl Api {
    /// Makes a client, and fails if `base` is no address. It may be a bare host, end in a version,
    /// or be the whole address.
    pub fn new(
        dialect: Dialect,
        base: &str,
        model: Option<String>,
        key: Option<String>,
    ) -> Result<Self> {
        let base = base.trim_end_matches('/');
        let is_bare = base.matches('/').count() == 2;
        let url = match dialect {
            Dialect::OpenAi if is_bare => format!("{base}/v1/chat/completions"),
            Dialect::OpenAi => {
                format!("{}/chat/completions", base.trim_end_matches("/chat/completions"))
            }
            Dialect::Anthropic => {
                format!(
                    "{}/v1/messages",
                    base.trim_end_matches("/messages").trim_end_matches("/v1")
                )
            }
        };
        let url: Uri =
            url.parse().map_err(|_| error("`learning.url` is no address", "Correct it."))?;
        let is_openai = url.host() == Some("api.openai.com");
        let limit_field = if is_openai { "max_completion_tokens" } else { "max_tokens" };
        Ok(Self { dialect, url, model, key, limit_field, sends_schema: true })
    }

    /// Returns the JSON of the request.
    pub(super) fn body(&self, question: &Question, limits: &Limits) -> Value {
        let input = json!({"role": "user", "content": question.data.to_string()});
        let mut body = json!({self.limit_field: limits.output_tokens});
        if let Some(model) = &self.model {
            body["model"] = json!(model);
        }
        // A grammar that enforces a length stops in the middle of a sentence.
        let schema = schema::without(&question.schema, &["minLength", "maxLength"]);
        let (field, format) = match self.dialect {
            Dialect::OpenAi => {
                body["messages"] =
                    json!([{"role": "system", "content": question.instructions()}, input]);
                let schema = json!({"name": "proposals", "strict": true, "schema": schema});
                ("response_format", json!({"type": "json_schema", "json_schema": schema}))
            }
            Dialect::Anthropic => {
                (body["system"], body["messages"]) =
                    (question.instructions().into(), json!([input]));
                let schema = schema::without(&schema, &["maxItems"]);
                ("output_config", json!({"format": {"type": "json_schema", "schema": schema}}))
            }
        };
        if self.sends_schema {
            body[field] = format;
        }
        body
    }

    /// Makes one request. Fails if the server refuses it or gives no whole answer.
    pub(super) async fn send(&mut self, question: &Question, limits: &Limits) -> Outcome<Reply> {
        let mut headers = Vec::new();
        match self.dialect {
            Dialect::OpenAi => {
                headers
                    .extend(self.key.iter().map(|key| ("authorization", format!("Bearer {key}"))));
            }
            Dialect::Anthropic => {
                headers.push(("anthropic-version", "2023-06-01".to_owned()));
                headers.extend(self.key.clone().map(|key| ("x-api-key", key)));
            }
        }
        let body = self.body(question, limits).to_string();
        let response = http::post(&self.url, headers, body, limits).await?;
        let body = text::parse_json(&response.body).unwrap_or_default();
        match response.status {
            200..300 => self.reply(&body),
            _ => Err(self.refusal(&response, &body)),
        }
    }

    fn reply(&self, body: &Value) -> Outcome<Reply> {
        let (content, stop, tokens) = match self.dialect {
            Dialect::OpenAi => {
                let (choice, usage) = (&body["choices"][0], &body["usage"]);
                let has_refused =
                    choice["message"]["refusal"].as_str().is_some_and(|why| !why.is_empty());
                let stop =
                    if has_refused { Some("refusal") } else { choice["finish_reason"].as_str() };
                // Some servers count thinking in the total alone.
                let parts = sum(usage, &["prompt_tokens", "completion_tokens"]);
                (&choice["message"]["content"], stop, parts.max(sum(usage, &["total_tokens"])))
            }
            Dialect::Anthropic => (
                &body["content"],
                body["stop_reason"].as_str(),
                sum(&body["usage"], &ANTHROPIC_USAGE),
            ),
        };
        let tokens = tokens.filter(|tokens| *tokens > 0);
        let last_block =
            || content.as_array()?.iter().rev().find_map(|block| block["text"].as_str());
        let (message, hint) = match (stop, content.as_str().or_else(last_block)) {
            (Some("length" | "max_tokens" | "model_context_window_exceeded"), _) => (
                "the model's answer was cut off",
                "Raise `learning.maxOutputTokens` or the server's context size.",
            ),
            (Some("refusal" | "content_filter"), _) => {
                ("the model refused to answer", "If this repeats, choose another model.")
            }
            (Some("schema_enforcement_failed"), _) => {
                ("the model could not keep to the schema", "If this repeats, choose another model.")
            }
            (_, Some(text)) => return Ok(Reply { text: text.to_owned(), tokens }),
            (_, None) => (
                "the server's response holds no answer",
                "Check `learning.url` and `learning.backend`.",
            ),
        };
        Err(Failure::spent(tokens, message, hint))
    }

    /// Classifies an error response, and adapts the next request if the server has named what it
    /// does not support.
    fn refusal(&mut self, response: &Response, body: &Value) -> Failure {
        let status = response.status;
        let whole = text::decode(&response.body).to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| whole.contains(word));
        let is_unpaid = status == 402
            || (status == 429 && mentions(&OUT_OF_MONEY))
            || (status == 400 && mentions(&["credit balance", "usage limit"]));
        // Some services answer a bad key with 400.
        let is_bad_key =
            matches!(status, 401 | 403) || (status == 400 && refusal::is_about_access(&whole));
        let (cause, mut retry, hint) = match status {
            _ if is_unpaid => (Cause::Backend, Retry::No, "Check the account's credit and limits."),
            300..=399 => (
                Cause::Backend,
                Retry::No,
                "Redirects are not followed; set `learning.url` to the final address.",
            ),
            _ if is_bad_key => (
                Cause::Backend,
                Retry::No,
                "Check the key in `learning.keyFile` or `learning.keyVariable`.",
            ),
            404 | 405 => (Cause::Backend, Retry::No, "Check `learning.url` and `learning.model`."),
            409 | 429 | 503 | 529 => (Cause::Backend, Retry::Later, "It is busy; try again later."),
            408 | 500.. => (Cause::Question, Retry::Later, "Check the server, or try again later."),
            _ => (
                Cause::Question,
                Retry::No,
                "Check `learning.model` and the server's context size.",
            ),
        };
        match response.header("x-should-retry") {
            Some("true") if !is_unpaid => retry = Retry::Later,
            Some("false") => retry = Retry::No,
            _ => {}
        }
        if matches!(status, 400 | 422) {
            let is_chat = self.dialect == Dialect::OpenAi;
            if is_chat && self.limit_field == "max_tokens" && mentions(&["max_completion_tokens"]) {
                (self.limit_field, retry) = ("max_completion_tokens", Retry::AtOnce);
            } else if self.sends_schema
                && mentions(&[
                    "response_format",
                    "output_config",
                    "schema",
                    "structured output",
                    "output format",
                ])
            {
                (self.sends_schema, retry) = (false, Retry::AtOnce);
            }
        }
        let said = [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]];
        // An answer about a key tends to quote some of it.
        let said = said.iter().find_map(|text| text.as_str()).filter(|_| !is_bad_key);
        let said = said.map(|text| format!(": {text}")).unwrap_or_default();
        // A gateway that gave up says nothing of what the model did meanwhile.
        let tokens = (!matches!(status, 408 | 502 | 504 | 524)).then_some(0);
        let error = error(format!("the model's server answered {status}{said}"), hint);
        Failure { error, cause, wait: response.retry_after(), retry, tokens }
    }
}

#[test]
fn an_address_may_be_given_in_any_usual_form() {
    let url = |dialect, base| Api::new(dialect, base, None, None).unwrap().url.to_string();
    for base in ["http://h:1", "http://h:1/v1/", "http://h:1/v1/chat/completions"] {
        assert_eq!(url(Dialect::OpenAi, base), "http://h:1/v1/chat/completions");
    }
    assert_eq!(
        url(Dialect::OpenAi, "http://h/v1beta/openai"),
        "http://h/v1beta/openai/chat/completions"
    );
    for base in ["http://h/a", "http://h/a/v1", "http://h/a/v1/messages"] {
        assert_eq!(url(Dialect::Anthropic, base), "http://h/a/v1/messages");
    }
}
