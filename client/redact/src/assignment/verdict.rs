//! Decides whether an assigned value is a secret, or code or prose that must stay readable.

use super::link::Link;
use super::operand::Operand;
use crate::name::{self, Secrecy};
use crate::{script, value};

/// The header rules find the credential after these, and leave the scheme readable.
const SCHEMES: &[&str] = &["apikey", "basic", "bearer", "digest", "negotiate", "ntlm", "token"];

/// A secret-looking name with its value and surroundings.
pub struct Assignment<'a> {
    pub before: &'a str,
    pub name: &'a str,
    pub secrecy: Secrecy,
    pub link: Link,
    pub operand: &'a Operand<'a>,
}

impl Assignment<'_> {
    /// Tells whether the value must be replaced.
    pub fn holds_secret(&self) -> bool {
        let sample = self.operand.sample;
        let is_bare = !self.operand.is_quoted();
        if (is_bare && self.is_code())
            || value::is_placeholder(sample)
            || value::is_path(sample)
            || self.starts_with_scheme()
            || self.is_unspaced_sentence()
        {
            return false;
        }
        match (self.secrecy, self.link) {
            (Secrecy::Password, Link::Adjacent) => self.is_credential() && self.ends_clause(),
            (Secrecy::Password, Link::Prose) => {
                self.is_credential()
                    || is_pin(sample)
                    || (!is_bare
                        && !self.operand.following().starts_with('`')
                        && self.is_literal_secret())
            }
            (Secrecy::Possible, Link::Adjacent | Link::Prose) => false,
            (Secrecy::Possible, _) | (_, Link::Adjacent) => value::looks_random(sample),
            (Secrecy::Likely, Link::Tight) if self.is_shell_variable() => {
                sample.chars().count() >= 5 && !is_number(sample)
            }
            (Secrecy::Likely, _) | (_, Link::Prose) => sample.len() >= 8 && self.is_credential(),
            (_, Link::Element) => {
                self.operand.following().trim_start().starts_with("</") || sample.len() > 64
            }
            (_, Link::Block { .. }) => true,
            _ if !is_bare => self.is_literal_secret(),
            (_, Link::Tight) => self.is_shell_variable() || !self.is_keyword_argument(),
            (_, Link::Argument) => self.is_argument(),
            (_, Link::Equals | Link::Colon) => self.is_credential() || self.is_plain_setting(),
        }
    }

    fn is_code(&self) -> bool {
        let sample = self.operand.sample;
        // In a shell, `plum.otter` and `!plum` are plain words.
        let is_shell_word = self.link == Link::Tight
            && self.is_shell_variable()
            && !sample.contains(['(', '[', '{', '<'])
            && !(sample.contains('.') && name::secrecy(sample).is_some());
        let is_hex_constant = sample.starts_with("0x") && sample.len() <= 10;
        is_hex_constant || (!is_shell_word && value::is_expression(sample))
    }

    /// `密码：至少8位` describes a password, and a sentence in such a script looks like one word.
    fn is_unspaced_sentence(&self) -> bool {
        let sample = self.operand.sample;
        sample.starts_with(script::is_unspaced)
            && !sample.ends_with(|c: char| c.is_ascii_digit())
            && name::is_translated(self.name)
    }

    fn starts_with_scheme(&self) -> bool {
        let first_word = self.operand.sample.split(' ').next().unwrap_or_default();
        name::is_one_of(name::split_last_word(self.name).1, &["auth", "authorization"])
            && name::is_one_of(first_word, SCHEMES)
    }

    fn is_credential(&self) -> bool {
        let sample = self.operand.sample;
        value::looks_like_credential(sample) && !self.names_a_variable()
    }

    /// `password = password2`, `token: next_token1`.
    fn names_a_variable(&self) -> bool {
        let sample = self.operand.sample;
        let digits = sample.bytes().filter(u8::is_ascii_digit).count();
        !self.operand.is_quoted()
            && digits <= 1
            && value::is_identifier(sample)
            && (self.is_secret_name(sample) || sample.contains('_'))
    }

    /// In `password = senha1` the word of another language is a password, not a variable.
    fn is_secret_name(&self, word: &str) -> bool {
        name::english_secrecy(word).is_some()
            || (name::is_translated(self.name) && name::is_translated(word))
    }

    /// Labels and messages are filed under "password" too, but they mention it.
    fn is_literal_secret(&self) -> bool {
        let sample = self.operand.sample;
        if !sample.contains(' ') {
            return !sample.eq_ignore_ascii_case(self.name)
                && sample.chars().any(char::is_alphanumeric);
        }
        let mentions_secret = sample.split([' ', ':']).any(|word| self.is_secret_name(word));
        !mentions_secret || value::has_digit(sample)
    }

    fn is_shell_variable(&self) -> bool {
        name::is_upper_case(self.name) && self.name != "PASS"
    }

    /// `connect(password=pw)`.
    fn is_keyword_argument(&self) -> bool {
        let sample = self.operand.sample;
        value::is_identifier(sample)
            && !self.is_credential()
            && (self.operand.following().starts_with([',', ')'])
                || self.before.ends_with('(')
                || self.before.ends_with(", ")
                || self.name.ends_with(sample))
    }

    /// `--password swordfish`, but not "the --password flag" or `--password --verbose`.
    fn is_argument(&self) -> bool {
        let sample = self.operand.sample;
        let is_plain_word = sample.bytes().all(|byte| byte.is_ascii_alphabetic());
        let is_usage = is_plain_word && name::is_upper_case(sample);
        let is_help_text = is_plain_word && self.starts_line() && !self.ends_line();
        let takes_no_value = sample.starts_with('-') || self.name.starts_with("--no-");
        let is_prose = sample.len() < 3
            || is_usage
            || is_help_text
            || sample.eq_ignore_ascii_case("password")
            || value::describes_option(sample);
        !takes_no_value && !is_prose
    }

    /// `password: swordfish` alone on its line, as in YAML and INI files.
    fn is_plain_setting(&self) -> bool {
        let sample = self.operand.sample;
        let is_type = sample.starts_with(|c: char| c.is_ascii_uppercase())
            && value::is_identifier(sample)
            && !self.is_shell_variable()
            && sample.len() < 24;
        let is_variable = (sample.contains('_') && !self.is_shell_variable())
            || (self.is_secret_name(sample) && self.link == Link::Equals);
        let is_phrase = self.secrecy == Secrecy::Password && sample.matches('-').count() >= 2;
        is_phrase
            || is_pin(sample)
            || (sample.len() >= 5
                && !(is_type || is_variable)
                && !["self.", "this."].iter().any(|owner| self.name.starts_with(owner))
                && self.starts_line()
                && self.ends_line())
    }

    fn starts_line(&self) -> bool {
        let before = self.before.trim_end_matches([' ', '\t', '-', '+']);
        // Agents' file readers put a line number and a tab or an arrow first.
        let before = before.trim_end_matches(|c: char| c.is_ascii_digit() || " →".contains(c));
        before.is_empty() || before.ends_with('\n') || before.ends_with("\\n")
    }

    fn ends_line(&self) -> bool {
        let rest = self.operand.following().trim_start_matches([' ', '\t']);
        rest.is_empty() || rest.starts_with(['\r', '\n', '#', '\\'])
    }

    /// Tells "password hunter2" from "password PBKDF2 rounds".
    fn ends_clause(&self) -> bool {
        let sample = self.operand.sample;
        self.ends_line()
            || !self.operand.following().starts_with(' ')
            || (sample.len() >= 7 && !name::is_upper_case(sample))
    }
}

fn is_number(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_pin(value: &str) -> bool {
    value.len() >= 4 && is_number(value)
}
