//! Makes any text one literal word for a shell.

/// Quotes for a POSIX shell. Hosts replace `$NAME` and `${NAME}` before the shell sees a command,
/// so the quotes are closed and reopened after each `$`.
pub fn posix(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''").replace('$', "$''"))
}

/// Quotes for PowerShell.
pub fn powershell(text: &str) -> String {
    let mut quoted = String::from("'");
    for character in text.chars() {
        // PowerShell also ends a string at a typographic quote.
        if matches!(character, '\'' | '‘' | '’' | '‚' | '‛') {
            quoted.push(character);
        }
        quoted.push(character);
    }
    quoted + "'"
}

/// Escapes a path for PowerShell without quotes, which would make it a string and not a command.
pub fn powershell_bare(path: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || r"\/:._-".contains(c);
    path.chars().flat_map(|c| (!is_plain(c)).then_some('`').into_iter().chain([c])).collect()
}

/// Joins a command for a person to read, and quotes only the words that need it.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let plain = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "-_./@:".contains(c));
    let quote = if cfg!(windows) { powershell } else { posix };
    let words: Vec<_> =
        words.into_iter().map(|word| if plain(word) { word.into() } else { quote(word) }).collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(unix)]
    #[test]
    fn the_shell_reads_back_what_was_quoted() {
        for text in ["/home/dév o'test", r#"a "b" `id` \ ;*"#, "$HOME ${HOME} $'x' $", "two\nlines"]
        {
            let script = format!("printf %s {}", posix(text));
            assert!(!script.contains("$H") && !script.contains("${"), "{script}");
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), text);
        }
    }

    #[test]
    fn powershell_quotes_are_doubled() {
        assert_eq!(powershell(r"C:\Dév O'Test\d’x $y"), r"'C:\Dév O''Test\d’’x $y'");
    }
}
