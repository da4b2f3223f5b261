//! Makes the tools' input schemas, as small as a model can still use.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

/// Returns the schema of a type. The doc comments of its fields and their types are part of it.
pub fn of<O: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<O>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.retain(|key, _| matches!(key.as_str(), "type" | "properties" | "required"));
    // Some model APIs refuse an object schema without `properties`.
    schema.entry("properties").or_insert_with(|| Map::new().into());
    schema.values_mut().for_each(drop_noise);
    schema
}

/// Returns the schema of an object with these properties.
pub fn object(properties: Value) -> Map<String, Value> {
    Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties)])
}

/// Every byte of a schema is sent with every model request, and `null` means "left out" anyway.
fn drop_noise(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    fields.retain(|key, _| !matches!(key.as_str(), "default" | "format" | "additionalProperties"));
    fields.retain(|key, value| key != "minimum" || *value != 0);
    if let Some(Value::Array(types)) = fields.get_mut("type") {
        fields["type"] = types.swap_remove(0);
    }
    if let Some(Value::Array(words)) = fields.get_mut("enum") {
        words.retain(|word| !word.is_null());
    }
    fields.values_mut().for_each(drop_noise);
}
