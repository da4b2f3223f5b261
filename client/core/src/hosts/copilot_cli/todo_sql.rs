//! Copilot CLI keeps todos in a table that the model changes with SQL. This follows the plain
//! statements that models write, and ignores any whose rows it cannot be sure of.

use sqlparser::dialect::AnsiDialect;
use sqlparser::tokenizer::Token::{self, Comma, Eq, LParen, RParen, SemiColon};
use sqlparser::tokenizer::Tokenizer;

use crate::hosts::activity::TodoChange;

/// Returns the tokens without white space and comments.
fn tokens(sql: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    // SQLite's dialect would link the library's whole parser into the hook shim.
    let result = Tokenizer::new(&AnsiDialect {}, sql).tokenize_with_location_into_buf(&mut tokens);
    // A long query is stored cut short. The tokens before the cut still count, and the end marker
    // keeps a condition that was cut from looking whole.
    let tokens = tokens.into_iter().map(|read| read.token).chain(result.err().map(|_| Token::EOF));
    tokens.filter(|token| !matches!(token, Token::Whitespace(_))).collect()
}

/// Whether the token is this keyword or name.
fn is(token: &Token, name: &str) -> bool {
    matches!(token, Token::Word(word) if word.value.eq_ignore_ascii_case(name))
}

/// Returns the value of an expression that is one string or number.
fn literal(tokens: &[Token]) -> Option<String> {
    match tokens {
        [Token::SingleQuotedString(text) | Token::Number(text, _)] => Some(text.clone()),
        // SQLite takes a name in double quotes for a string when no column has that name.
        [Token::Word(word)] if word.quote_style == Some('"') => Some(word.value.clone()),
        _ => None,
    }
}

/// Returns the comma-separated items of each outermost pair of brackets.
fn groups(tokens: &[Token]) -> Vec<Vec<&[Token]>> {
    let (mut groups, mut depth, mut start) = (Vec::<Vec<_>>::new(), 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        match (token, depth) {
            (LParen, 0) => groups.push(Vec::new()),
            (Comma | RParen, 1) => {
                groups.last_mut().into_iter().for_each(|g| g.push(&tokens[start..at]))
            }
            (_, 0) if is(token, "on") => break,
            _ => {}
        }
        if matches!((token, depth), (LParen, 0) | (Comma, 1)) {
            start = at + 1;
        }
        depth += i32::from(*token == LParen) - i32::from(*token == RParen);
    }
    groups
}

/// Returns the ids that a statement's condition picks. `None` among them stands for all rows.
fn picked(tokens: &[Token]) -> Vec<Option<String>> {
    let Some(at) = tokens.iter().position(|token| is(token, "where")) else { return vec![None] };
    match &tokens[at + 1..] {
        [id, Eq, value @ ..] if is(id, "id") => Vec::from_iter(literal(value).map(Some)),
        [id, within, list @ ..] if is(id, "id") && is(within, "in") => {
            groups(list).concat().into_iter().filter_map(literal).map(Some).collect()
        }
        _ => Vec::new(),
    }
}

fn statement(tokens: &[Token]) -> Vec<TodoChange> {
    let table = tokens.iter().take(5).position(|token| is(token, "todos"));
    let (Some(Token::Word(verb)), Some(table)) = (tokens.first(), table) else { return Vec::new() };
    let rest = &tokens[table + 1..];
    match verb.value.to_lowercase().as_str() {
        "insert" | "replace" => {
            let groups = groups(rest);
            let Some((columns, rows)) = groups.split_first() else { return Vec::new() };
            let set = |row: &Vec<&[Token]>| {
                let value = |name| {
                    let column = columns.iter().position(|c| matches!(c, [only] if is(only, name)));
                    literal(row.get(column?)?)
                };
                let id = Some(value("id").or_else(|| value("title"))?);
                Some(TodoChange::Set { id, title: value("title"), status: value("status") })
            };
            rows.iter().filter_map(set).collect()
        }
        "update" => {
            let assignments = rest.split(|token| is(token, "where")).next().unwrap_or_default();
            let value = |name| {
                let mut triples = assignments.windows(3);
                literal(&triples.find(|three| is(&three[0], name) && three[1] == Eq)?[2..])
            };
            let set = |id| TodoChange::Set { id, title: value("title"), status: value("status") };
            picked(rest).into_iter().map(set).collect()
        }
        "delete" => picked(rest).into_iter().map(|id| TodoChange::Remove { id }).collect(),
        _ => Vec::new(),
    }
}

/// Returns the changes that a query makes to the `todos` table, in order.
pub fn changes(sql: &str) -> Vec<TodoChange> {
    tokens(sql).split(|token| *token == SemiColon).flat_map(statement).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn set(id: &str, title: Option<&str>, status: Option<&str>) -> TodoChange {
        TodoChange::Set {
            id: Some(id.into()),
            title: title.map(Into::into),
            status: status.map(Into::into),
        }
    }

    #[test]
    fn plain_statements_are_followed() {
        let sql = "INSERT OR REPLACE INTO todos (id, created, title) VALUES
                     ('a', datetime('now', 'utc'), 'Don''t; stop'), (2, NULL, 'Two'); -- it's set
                   update todos set status = 'done' where id in ('a', 2);
                   UPDATE todos SET status = 'done' WHERE status = 'blocked';
                   INSERT INTO todo_deps (id) VALUES ('a'); SELECT * FROM todos;
                   DELETE FROM todos WHERE id = 'a'";
        let expected = [
            set("a", Some("Don't; stop"), None),
            set("2", Some("Two"), None),
            set("a", None, Some("done")),
            set("2", None, Some("done")),
            TodoChange::Remove { id: Some("a".into()) },
        ];
        assert_eq!(changes(sql), expected);
    }

    #[test]
    fn a_query_that_is_cut_short_gives_only_its_whole_values() {
        let sql = r#"insert into todos (id, title) values ("a", 'One'), ('b', 'Tw"#;
        assert_eq!(changes(sql), [set("a", Some("One"), None), set("b", None, None)]);
        assert_eq!(changes("delete from todos where id = 'a' 'b"), []);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_title_is_read_back(title in "\\PC{0,30}", junk in "[(),' =]{0,12}") {
            let quoted = title.replace('\'', "''");
            let sql = format!("insert into todos (id, title) values ('a', '{quoted}'); insert into todos {junk}");
            prop_assert_eq!(&changes(&sql)[0], &set("a", Some(&title), None));
        }
    }
}
