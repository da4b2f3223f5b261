//! The undamaged end of a JSON document. Read backwards, its nesting is known whatever came before.

use serde::de::IgnoredAny;

/// The containers around a place, outermost first, as the bits after a leading 1. An object is 1.
#[derive(Clone, Copy, PartialEq)]
pub struct Nesting(u16);

impl Nesting {
    pub const TOP: Self = Self(1);
    const DEEPEST: u32 = 8;

    pub fn inside(self, is_object: bool) -> Self {
        Self(self.0 << 1 | u16::from(is_object))
    }

    pub fn depth(self) -> u32 {
        self.0.ilog2()
    }

    /// Text after which a comma would be nested so.
    fn opening(self) -> String {
        let opener = |level: u32| if self.0 >> level & 1 == 1 { r#"{"":"# } else { "[" };
        (0..self.depth()).rev().map(opener).chain(["0"]).collect()
    }
}

/// The commas after the last damage, in order, by their place in the text.
pub fn commas(text: &str) -> Vec<(usize, Nesting)> {
    let bytes = text.as_bytes();
    let (mut commas, mut nesting, mut too_deep, mut is_quoted) =
        (Vec::new(), Nesting::TOP, 0, false);
    for (at, byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' => {
                let backslashes = bytes[..at].iter().rev().take_while(|byte| **byte == b'\\');
                is_quoted ^= backslashes.count() & 1 == 0;
            }
            _ if is_quoted => {}
            b'}' | b']' if nesting.depth() == Nesting::DEEPEST => too_deep += 1,
            b'}' | b']' => nesting = nesting.inside(*byte == b'}'),
            b'{' | b'[' if too_deep > 0 => too_deep -= 1,
            b'{' | b'[' | b',' if nesting == Nesting::TOP => break,
            b'{' | b'[' => nesting.0 >>= 1,
            b',' if too_deep == 0 => commas.push((at, nesting)),
            _ => {}
        }
    }
    let sound = commas.partition_point(|(at, nesting)| {
        serde_json::from_str::<IgnoredAny>(&(nesting.opening() + &text[*at..])).is_ok()
    });
    commas.truncate(sound);
    commas.reverse();
    commas
}
