use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::read;
use crate::{Limits, Problems, read_stream};

fn nested(levels: usize) -> [String; 4] {
    [
        "[".repeat(levels) + &"]".repeat(levels),
        "{\"a\":".repeat(levels) + "1" + &"}".repeat(levels),
        "- ".repeat(levels) + "a",
        (0..levels.min(1000)).map(|level| format!("{}a:\n", " ".repeat(level))).collect(),
    ]
}

#[test]
fn nesting_is_refused_just_past_the_limit() {
    for text in nested(256) {
        let (documents, problems) = read(text);
        assert!(documents.len() == 1 && problems.is_empty(), "{problems}");
    }
    for text in [257, 300, 100_000].into_iter().flat_map(nested) {
        let (documents, problems) = read(text);
        assert!(
            documents.is_empty() && problems.to_string().contains("limit of 256 levels"),
            "{problems}"
        );
    }
}

#[test]
fn aliases_cannot_nest_past_the_limit() {
    let (open, close) = ("[".repeat(200), "]".repeat(200));
    let (_, problems) = read(format!("a: &a {open}{close}\nb: {open}*a{close}"));
    assert!(problems.to_string().contains("limit of 256 levels"), "{problems}");
}

#[test]
fn runaway_aliases_are_refused() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9));
    let deep = "l0: &l0 x\n".to_owned() + &(1..30).map(level).collect::<String>();
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(10_000));
    for text in [deep, wide] {
        let (documents, problems) = read(text);
        assert!(
            documents.is_empty() && problems.to_string().contains("aliases expand past the limit"),
            "{problems}"
        );
    }
}

#[test]
fn an_endless_stream_stops_at_the_size_limit() {
    let mut problems = Problems::default();
    read_stream(
        "-",
        std::io::repeat(b'a'),
        &Limits { file_bytes: 1000, ..Limits::default() },
        &mut problems,
    );
    assert!(problems.to_string().contains("limit of 1000 bytes"), "{problems}");
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_read_or_reported_harmlessly(text in r#"(---|\n|\r|  |- |: |<<|&a |\*a|!!|[\[\]{}"'|>#,\\é\x1b1a]){0,24}"#) {
        let (documents, mut problems) = read(text);
        problems.extend(documents.iter().map(|document| document.problem_within(&super::key("a"), 1..3, "here")));
        prop_assert!(!problems.render(false).contains(|c: char| c.is_control() && c != '\n'));
    }
}
