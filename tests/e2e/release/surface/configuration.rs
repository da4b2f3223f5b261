//! Settings, environment variables, and the hook commands that installed plugins hold.

use ctxmgr_core::{hosts, settings};
use serde_json::Value;

use super::{Surface, read};
use crate::release::{entries, in_repository};

pub fn describe(surface: &mut Surface) {
    for setting in settings::ALL {
        let subject = format!("setting {}", setting.key);
        let default: Value = setting.default_value();
        surface.add_shape(&subject, "value", &default);
        match setting.shape {
            settings::Shape::Number { min, max, .. } => {
                surface.add(&subject, format!("from {min} to {max}"));
            }
            settings::Shape::Choice { options, .. } => {
                options.iter().for_each(|option| surface.add(&subject, format!("takes {option}")));
            }
            _ => {}
        }
    }
    let manual = read(in_repository("docs/settings.md"));
    for name in manual.split('`').filter(|word| word.starts_with("CONTEXTMANAGER_")) {
        surface.add("environment", name);
    }
    for host in hosts::names() {
        surface.add(&format!("ctxmgr-hook {host}"), "exists");
    }
    let plugins = entries(&in_repository("plugins"));
    let files = plugins.iter().flat_map(|it| [it.join("hooks.json"), it.join("hooks/hooks.json")]);
    for text in files.filter(|file| file.exists()).map(read) {
        for call in text.split("\\\" ctxmgr-hook ").skip(1) {
            let mut words = call.split(' ');
            let (host, event) = (words.next().unwrap(), words.next().unwrap());
            surface.add(&format!("ctxmgr-hook {host}"), event);
        }
    }
}
