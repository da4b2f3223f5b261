//! Copilot CLI keeps todos in a table that the model changes with SQL. This follows the plain
//! statements that models write, and ignores any whose rows it cannot be sure of.

use super::activity::TodoChange;

#[derive(Clone, Debug, PartialEq)]
enum Token {
    /// In lower case.
    Word(String),
    Literal(String),
    Sign(char),
}
use Token::{Literal, Sign, Word};

fn tokens(sql: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = sql.chars().peekable();
    while let Some(c) = rest.next() {
        let mut text = String::new();
        match c {
            '\'' | '"' => {
                while let Some(inner) =
                    rest.next().filter(|n| *n != c || rest.next_if_eq(&c).is_some())
                {
                    text.push(inner);
                }
                tokens.push(Literal(text));
            }
            '-' if rest.peek() == Some(&'-') => drop(rest.find(|c| *c == '\n')),
            _ if c.is_alphanumeric() => {
                text.push(c);
                text.extend(std::iter::from_fn(|| {
                    rest.next_if(|c| c.is_alphanumeric() || *c == '_')
                }));
                tokens.push(if c.is_ascii_digit() {
                    Literal(text)
                } else {
                    Word(text.to_lowercase())
                });
            }
            _ if c.is_whitespace() => {}
            _ => tokens.push(Sign(c)),
        }
    }
    tokens
}

fn is(token: &Token, word: &str) -> bool {
    matches!(token, Word(text) if text == word)
}

fn literal(tokens: &[Token]) -> Option<String> {
    match tokens {
        [Literal(text)] => Some(text.clone()),
        _ => None,
    }
}

/// The comma-separated items of each outermost pair of brackets.
fn groups(tokens: &[Token]) -> Vec<Vec<&[Token]>> {
    let (mut groups, mut depth, mut start) = (Vec::<Vec<_>>::new(), 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        match (token, depth) {
            (Sign('('), 0) => groups.push(Vec::new()),
            (Sign(',' | ')'), 1) => {
                groups.last_mut().into_iter().for_each(|g| g.push(&tokens[start..at]))
            }
            (Word(word), 0) if word == "on" => break,
            _ => {}
        }
        if matches!((token, depth), (Sign('('), 0) | (Sign(','), 1)) {
            start = at + 1;
        }
        depth += i32::from(*token == Sign('(')) - i32::from(*token == Sign(')'));
    }
    groups
}

/// The ids that a statement's condition picks; `None` among them stands for all rows.
fn picked(tokens: &[Token]) -> Vec<Option<String>> {
    let Some(at) = tokens.iter().position(|token| is(token, "where")) else { return vec![None] };
    match &tokens[at + 1..] {
        [id, Sign('='), Literal(value)] if is(id, "id") => vec![Some(value.clone())],
        [id, within, list @ ..] if is(id, "id") && is(within, "in") => {
            groups(list).concat().into_iter().filter_map(literal).map(Some).collect()
        }
        _ => Vec::new(),
    }
}

fn statement(tokens: &[Token]) -> Vec<TodoChange> {
    let table = tokens.iter().take(5).position(|token| is(token, "todos"));
    let (Some(Word(verb)), Some(table)) = (tokens.first(), table) else { return Vec::new() };
    let rest = &tokens[table + 1..];
    match verb.as_str() {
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
                literal(&triples.find(|three| is(&three[0], name) && three[1] == Sign('='))?[2..])
            };
            let set = |id| TodoChange::Set { id, title: value("title"), status: value("status") };
            picked(rest).into_iter().map(set).collect()
        }
        "delete" => picked(rest).into_iter().map(|id| TodoChange::Remove { id }).collect(),
        _ => Vec::new(),
    }
}

pub fn changes(sql: &str) -> Vec<TodoChange> {
    tokens(sql).split(|token| *token == Sign(';')).flat_map(statement).collect()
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
