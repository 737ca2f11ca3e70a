//! RE2 patterns.

/// Compiling is the `regex` crate's work, and a heavy pattern would only slow the search.
const HEAVIEST_COMPILED: u64 = 2_000;

/// A pattern is refused, or its translation is well formed. As a quoted literal it matches itself.
pub fn regex(input: &[u8]) {
    let Ok(pattern) = std::str::from_utf8(input) else { return };
    if !pattern.contains(r"\E") && pattern.len() < 64 {
        let literal = postern_re2::Regex::new(&format!(r"^\Q{pattern}\E$")).unwrap();
        assert!(literal.is_match(pattern) && !literal.is_match(&format!("{pattern}x")));
    }
    let Ok(translation) = postern_re2::translate(pattern) else { return };
    if postern_re2::weigh(pattern).unwrap() > HEAVIEST_COMPILED {
        return;
    }
    let mut parser = regex_syntax::ParserBuilder::new().nest_limit(u32::MAX).build();
    if let Err(error) = parser.parse(&translation) {
        panic!("{pattern:?} became {translation:?}: {error}");
    }
    if let Ok(regex) = postern_re2::Regex::new(pattern) {
        assert_eq!(regex.is_match(pattern), regex.find_all(pattern).count() > 0);
    }
}
