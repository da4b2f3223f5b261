//! Tells the scripts that put a space after a word from those that do not.

/// Tells whether a character is Chinese, Japanese, Korean or Thai, punctuation included. In these
/// scripts the next word or particle follows a name or a value directly.
pub fn is_unspaced(letter: char) -> bool {
    matches!(
        letter,
        '\u{e00}'..='\u{e7f}' | '\u{3000}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff00}'..='\u{ffef}'
    )
}

/// Tells whether a character is a letter of any other script.
pub fn is_spaced_letter(letter: char) -> bool {
    letter.is_alphabetic() && !is_unspaced(letter)
}
