//! Builds the JSON Schema of an answer, which is an object of lists, and reads an answer against
//! it.

use ctxmgr_core::text;
use serde_json::{Map, Value, json};

/// Returns the schema of an object that has exactly these fields.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let required: Vec<&str> = fields.iter().map(|field| field.0).collect();
    let properties = Value::from_iter(fields);
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

/// Returns the schema of a list of bounded length.
pub fn list(item: Value, least: usize, most: usize) -> Value {
    json!({"type": "array", "items": item, "minItems": least, "maxItems": most})
}

/// Returns the schema of a text that is not empty.
pub fn string(max_chars: usize) -> Value {
    json!({"type": "string", "minLength": 1, "maxLength": max_chars})
}

/// Returns the schema of a choice among these words.
pub fn one_of(words: impl IntoIterator<Item = impl ToString>) -> Value {
    let words: Vec<String> = words.into_iter().map(|word| word.to_string()).collect();
    json!({"type": "string", "enum": words})
}

/// Returns the name by which the model knows a source. It is shorter than an id, and so copied more
/// surely.
pub fn label(index: usize) -> String {
    format!("t{}", index + 1)
}

/// Returns the schema of a list that names some of the `count` sources that were sent, and no
/// other.
pub fn sources(count: usize) -> Value {
    list(one_of((0..count).map(label)), 1, count)
}

/// Returns the schema without the keywords that an API refuses. They still hold for the answer.
pub fn without(schema: &Value, keywords: &[&str]) -> Value {
    match schema {
        Value::Object(fields) => (fields.iter())
            .filter(|(name, _)| !keywords.contains(&name.as_str()))
            .map(|(name, inner)| (name, without(inner, keywords)))
            .collect(),
        other => other.clone(),
    }
}

/// The items of an answer that fit the schema, and the number of those that do not.
#[derive(Debug, Default)]
pub struct Items {
    /// Each item comes with the name of its list.
    pub valid: Vec<(String, Value)>,
    pub refused: usize,
}

/// Reads the items of an answer. One bad item costs only itself, but an answer with nothing else is
/// refused. Every text passes through `clean` before it is measured. The error never quotes the
/// answer.
pub fn read(answer: &str, schema: &Value, clean: &dyn Fn(&str) -> String) -> Result<Items, String> {
    let lists = schema["properties"].as_object().cloned().unwrap_or_default();
    let found =
        find_object(answer, &lists).ok_or("it is not the JSON object that was asked for")?;
    let (mut items, mut first_problem) = (Items::default(), None);
    for (name, list) in &lists {
        let given = match &found[name] {
            Value::Null => &[][..],
            other => other.as_array().ok_or_else(|| format!("`{name}` is not a list"))?,
        };
        for (index, item) in given.iter().enumerate() {
            let checked = match index < bound(list, "maxItems") {
                true => conform(item, &list["items"], name, clean),
                false => Err(format!("`{name}` is too long")),
            };
            match checked {
                Ok(item) => items.valid.push((name.clone(), item)),
                Err(problem) => {
                    items.refused += 1;
                    first_problem.get_or_insert(problem);
                }
            }
        }
    }
    first_problem.filter(|_| items.valid.is_empty()).map_or(Ok(items), Err)
}

/// Finds the answer's object, past any thinking, code fence and words around it.
fn find_object(answer: &str, lists: &Map<String, Value>) -> Option<Value> {
    const MAX_TRIES: usize = 50;
    let thought = answer.trim_start().strip_prefix("<think>");
    let answer = thought.map_or(Some(answer), |rest| Some(rest.split_once("</think>")?.1))?;
    let answer = text::mend_surrogates(answer);
    answer.match_indices('{').take(MAX_TRIES).find_map(|(start, _)| {
        let mut values = serde_json::Deserializer::from_str(&answer[start..]).into_iter::<Value>();
        values.next()?.ok().filter(|found| lists.keys().any(|name| found.get(name).is_some()))
    })
}

fn bound(schema: &Value, keyword: &str) -> usize {
    schema[keyword].as_u64().unwrap_or_default() as usize
}

/// Returns the value with only the fields that the schema names, and its words as the schema spells
/// them.
fn conform(
    value: &Value,
    schema: &Value,
    name: &str,
    clean: &dyn Fn(&str) -> String,
) -> Result<Value, String> {
    let within = |count: usize, least: &str, most: &str| {
        let (least, most) = (bound(schema, least), bound(schema, most));
        let problem = || format!("`{name}` has a length of {count}, not {least} to {most}");
        (least..=most).contains(&count).then_some(()).ok_or_else(problem)
    };
    match (schema["type"].as_str().unwrap_or_default(), value) {
        ("object", Value::Object(_)) => (schema["properties"].as_object().into_iter().flatten())
            .map(|(field, inner)| Ok((field, conform(&value[field], inner, field, clean)?)))
            .collect(),
        ("array", Value::Array(items)) => {
            within(items.len(), "minItems", "maxItems")?;
            items.iter().map(|item| conform(item, &schema["items"], name, clean)).collect()
        }
        ("string", Value::String(given)) => match schema["enum"].as_array() {
            Some(words) => (words.iter())
                .find(|word| word.as_str().is_some_and(|w| w.eq_ignore_ascii_case(given.trim())))
                .cloned()
                .ok_or_else(|| format!("`{name}` has a value that was not offered")),
            None => {
                let text = clean(given.trim());
                within(text.chars().count(), "minLength", "maxLength").map(|()| text.into())
            }
        },
        (expected, _) => Err(format!("`{name}` is missing or no {expected}")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(answer: &str) -> Result<Items, String> {
        let note = object([("text", string(20)), ("sources", sources(2))]);
        read(answer, &object([("notes", list(note, 0, 2))]), &str::to_owned)
    }

    #[test]
    fn each_bound_is_checked() {
        for (note, problem) in [
            (json!({"text": " ", "sources": ["t1"]}), "`text` has a length of 0"),
            (json!({"text": "é".repeat(21), "sources": ["t1"]}), "`text` has a length of 21"),
            (json!({"text": 7, "sources": ["t1"]}), "`text` is missing or no string"),
            (json!({"text": "a", "sources": []}), "`sources` has a length of 0"),
            (json!({"text": "a", "sources": ["t1", "t3"]}), "not offered"),
        ] {
            let error = parse(&json!({"notes": [note]}).to_string()).unwrap_err();
            assert!(error.contains(problem), "{error}");
        }
        let good = json!({"text": "a", "sources": ["T2"], "more": 1});
        let items = parse(&json!({"notes": [good, null, good]}).to_string()).unwrap();
        assert_eq!(items.valid, [("notes".into(), json!({"text": "a", "sources": ["t2"]}))]);
        assert_eq!(items.refused, 2);
        assert!(parse(r#"<think>{"notes": []}"#).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(9), ..ProptestConfig::default()
        })]

        #[test]
        fn words_around_an_answer_change_nothing(
            before in "[a-zé{}`\n ]{0,30}", text in "[a-z\"\\\\{}`é]{1,20}", after in ".{0,30}",
        ) {
            let note = json!({"text": text, "sources": ["t1"]});
            let whole = json!({"notes": [note]}).to_string();
            let items = parse(&format!("{before}```json\n{whole}\n```{after}")).unwrap();
            prop_assert_eq!(&items.valid[0].1, &note);
            let cut = &whole[..whole.len() - 1];
            prop_assert!(parse(cut).is_err());
        }
    }
}
