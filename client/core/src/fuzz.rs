//! Fuzz targets for what hosts and people write.

use std::fs;

use ctxmgr_fuzz::{assert_no_secret, fixture_lines, named_fixtures, run, samples, with_secrets};
use serde_json::{Value, json};

use crate::event::{Body, Event};
use crate::hosts::payload::Payload;
use crate::hosts::transcript::import::{Importer, Location, importable};
use crate::hosts::transcript::turns::MessageLine;
use crate::hosts::{self, HOSTS, activity};
use crate::markdown::{Document, wording};
use crate::queue::Entry;
use crate::redact::Redactor;
use crate::{Home, api, settings, text};

/// It can be queued and read back as it is, and holds no secret outside its ids.
fn check_event(event: Event) {
    let mut event = Redactor::default().apply(event).into_inner();
    if let Body::ToolStart(call) | Body::ToolEnd(call) = &mut event.body {
        activity::action(call);
        call.call_id = None;
    }
    assert_no_secret(&json!(event.body).to_string());
    let line = json!(Entry::Event(event.clone())).to_string();
    let read: Entry = api::from_json(&text::parse_json(line.as_bytes()).unwrap()).unwrap();
    let Entry::Event(read) = read else { panic!("{line} is no event") };
    assert_eq!((read.body.name(), read.at), (event.body.name(), event.at));
}

/// The event's name, and its payload on the following lines.
#[test]
fn payloads() {
    let seed = |(name, payload): (String, Vec<u8>)| {
        [name.split('.').next().unwrap().replace('-', "").into_bytes(), payload].join(&b'\n')
    };
    let mut seeds: Vec<_> = named_fixtures("hooks").into_iter().map(seed).collect();
    seeds.extend(samples("payloads.txt"));
    run(&seeds, |input| {
        let input = with_secrets(input);
        let (name, payload) = input.split_at(memchr::memchr(b'\n', &input).unwrap_or(0));
        let Ok(Value::Object(mut fields)) = text::parse_json(payload) else { return false };
        // An adapter may open the file that these name.
        fields.retain(|key, _| !key.to_lowercase().contains("transcript"));
        let (name, payload) = (text::decode(name), Payload(fields));
        payload.folder();
        let bodies = HOSTS.iter().filter_map(|host| {
            let sender = hosts::sender(host, &payload);
            assert!(std::ptr::eq(hosts::sender(sender, &payload), sender));
            (host.parse)(&name, &payload)
        });
        let check = |body: &Body| {
            let fields = json!({"id": "e", "at": 0, "origin": "o", "sessionId": "s",
                                "type": "session-end"});
            let mut event = Event { body: body.clone(), ..api::from_json(&fields).unwrap() };
            event.shorten();
            check_event(event);
        };
        let mut bodies: Vec<Body> = bodies.collect();
        bodies.dedup();
        bodies.iter().for_each(check);
        !bodies.is_empty()
    });
}

/// Every host's reader reads every transcript, and gives only sound events.
#[test]
fn transcripts() {
    let seeds = [fixture_lines("history", 6), fixture_lines("transcripts", 6)].concat();
    run(&seeds, |input| {
        let input = with_secrets(input);
        let lines: Vec<_> = (input.split(|byte| *byte == b'\n'))
            .inspect(|line| drop(MessageLine::parse(line)))
            .filter_map(|line| text::parse_json(line).ok().filter(Value::is_object))
            .collect();
        let mut told = false;
        for (host, history) in importable() {
            let mut importer = Importer::new(host, Location::default(), 1);
            let mut reader = (history.reader)();
            for line in &lines {
                (history.recognises)(line);
                if (history.may_have_items)(line.to_string().as_bytes()) {
                    reader.line(line.clone(), &mut importer);
                }
            }
            reader.end(&mut importer);
            importer.end();
            told |= !importer.events.is_empty();
            importer.events.into_iter().for_each(|(event, _)| check_event(event));
        }
        told
    });
}

/// A card says the same after it was written back, written anew, or edited into another.
#[test]
fn cards() {
    let seeds = samples("notes.txt");
    let said = |bytes: &[u8]| Document::parse(bytes).map(|card| card.memory("note.md"));
    let other = said(&seeds[1]).unwrap();
    run(&seeds, |input| {
        let Ok(mut card) = Document::parse(input) else { return false };
        let memory = card.memory("note.md");
        card.unread();
        let check = |how: &str, written: &Document, expected| {
            // A card that cannot be read back is refused, and not written.
            let Ok(read) = said(&written.bytes()) else { return };
            assert!(wording(&read) == wording(expected), "{how}:\n{read:?}\n{expected:?}");
        };
        assert!(said(&card.bytes()).is_ok());
        check("written back", &card, &memory);
        check("written anew", &Document::of(&memory), &memory);
        card.edit(&memory, &other);
        check("edited", &card, &other);
        true
    });
}

/// A setting that was set is read back, and the user's patterns outlast it.
#[test]
fn settings_file() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path());
    let setting = settings::find("agents.maxHops").unwrap();
    run(&samples("settings.txt"), |input| {
        fs::write(home.config(), input).unwrap();
        let before = settings::load(&home);
        if settings::set(&home, setting.key, Some("7")).is_err() {
            assert!(!before.problems.is_empty(), "a sound file could not be edited");
            assert_eq!(fs::read(home.config()).unwrap(), input);
            return false;
        }
        let after = settings::load(&home);
        assert_eq!(after.number(setting), 7);
        let patterns = &settings::REDACTION_PATTERNS;
        assert_eq!(after.list(patterns), before.list(patterns));
        assert!(after.problems.len() <= before.problems.len(), "{:?}", after.problems);
        true
    });
}

/// No token survives in any surroundings, and a second pass changes nothing.
#[test]
fn redaction() {
    let redactor = Redactor::default();
    run(&samples("secrets.txt"), |input| {
        let input = with_secrets(input);
        let given = String::from_utf8_lossy(&input);
        let once = redactor.text(&given);
        assert_no_secret(&once);
        assert_eq!(redactor.text(&once), once);

        let limit = 40 + input.len() % 160;
        let clipped = redactor.clipped(&given, limit);
        assert_no_secret(&clipped);
        assert!(clipped.len() <= limit);
        if let Ok(mut value) = text::parse_json(&input) {
            redactor.json_clipped(&mut value, limit * 2);
            assert_no_secret(&value.to_string());
        }
        once != given
    });
}
