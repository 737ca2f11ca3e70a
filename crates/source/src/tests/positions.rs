use super::{document, key, read};
use crate::{FieldPath, Problem, Problems};

fn position(problem: &Problem) -> (usize, usize) {
    (problem.line().unwrap(), problem.column().unwrap())
}

#[test]
fn a_problem_points_at_the_value_its_key_or_its_nearest_parent() {
    for (text, value, name, parent) in [
        ("# é\r\n---\r\nspec:\r\n  rules:\r\n  - é: 1\r\n    when: x\r\n", (6, 11), (6, 5), (4, 3)),
        ("{\"spec\": {\n\"rules\": [\n{\"é\": 1, \"when\": \"x\"}]}}", (3, 18), (3, 10), (2, 1)),
    ] {
        let (document, rules) = (document(text), key("spec").key("rules"));
        let when = rules.index(0).key("when");
        assert_eq!(when.to_string(), "spec.rules[0].when");
        assert_eq!(position(&document.problem(&when, "")), value);
        assert_eq!(position(&document.problem_at_key(&when, "")), name);
        assert_eq!(position(&document.problem(&rules.index(7).key("when"), "")), parent);
    }
}

#[test]
fn a_problem_points_inside_every_style_of_scalar() {
    for text in [
        "a: one && FAULT",
        "a: one &&\n  two FAULT # c",
        "a: 'it''s é FAULT' # c",
        "a: \"\\\"\\u00e9\\n\\\n   \\ FAULT\"  ",
        "a: |\n  one\n\n    two FAULT\n",
        "a: |- # c\r\n  # one\r\n  FAULT\r\n",
        "a: >2\n   one\n  two\n  FAULT\n",
        "a: &x !!str FAULT",
        r#"{"a": "\ud83d\ude00\t FAULT"}"#,
    ] {
        let document = document(text);
        let at = document.value()["a"].as_str().unwrap().find("FAULT").unwrap();
        let (line, column) = position(&document.problem_within(&key("a"), at..at + 5, ""));
        let pointed: String =
            text.lines().nth(line - 1).unwrap().chars().skip(column - 1).collect();
        assert!(pointed.starts_with("FAULT"), "{text:?} points at {pointed:?}");
    }
}

#[test]
fn a_broken_document_leaves_the_others_readable() {
    let (documents, problems) =
        read("a: 1\n---\n{b: 1} ]\n---\nkind: List\nitems:\n- c: 1\n- d: 1\n  d: 2\n");
    assert_eq!(documents.iter().map(|document| document.line()).collect::<Vec<_>>(), [1, 7, 9]);
    assert_eq!(
        problems.iter().map(Problem::is_error).collect::<Vec<_>>(),
        [true, false],
        "{problems}"
    );
}

#[test]
fn a_snippet_shows_the_line_and_cuts_a_huge_one() {
    let document = document(&format!(
        "\n\n\nfirst: 1\nlong: {{a: {0}, b: here, c: {0}}}\nlast: 1",
        "x".repeat(100_000)
    ));
    let drawn =
        Problems::from(document.problem(&key("long").key("b"), "bad \x1b[2J").with_help("mend it"))
            .render(false);
    for part in
        ["f.yaml:5:100016", "4 │ first: 1", "b: here", "6 │ last: 1", "bad \\u{1b}[2J", "mend it"]
    {
        assert!(drawn.contains(part), "{part} is not in\n{drawn}");
    }
    assert!(drawn.len() < 1000, "{drawn}");
}

#[test]
fn a_snippet_never_shows_a_secret() {
    for text in [
        "kind: Secret\ndata:\n  a: hunter2\n  a: hunter2",
        "stringData:\n  a: \"hunter2\n  b: hunter2\nkind: Secret",
        r#"{"kind":"List","items":[{"kind":"Secret","data":{"a":"hunter2"}},]}"#,
        "kind: Secret\ndata: {a: hunter2}\n--- oops",
    ] {
        let (documents, mut problems) = read(text);
        problems.extend(documents.iter().map(|document| document.problem(&FieldPath::root(), "")));
        let drawn = problems.render(false);
        assert!(drawn.contains("f.yaml:") && !drawn.contains("hunter2"), "{drawn}");
    }
}

#[test]
fn lists_within_lists_are_unpacked() {
    let (documents, _) =
        read("kind: List\nitems:\n- kind: PodList\n  items:\n  - a: 1\n- kind: Node");
    let found: Vec<_> =
        documents.iter().map(|document| (document.kind().unwrap(), document.line())).collect();
    assert_eq!(found, [("Pod", 5), ("Node", 6)]);
}

#[test]
fn a_message_names_what_the_eye_misses() {
    for (text, cause) in [
        ("a:\u{a0}1\nb: 2", "no-break space"),
        ("a: 1\nb:\u{a0}2\nc: 3", "no-break space"),
        ("a:\n\u{a0}\u{a0}b: 1", "no-break space"),
        ("```yaml\na: 1\n```", "Markdown"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2", "merge conflict"),
        ("// note\n{\"a\": 1}", "`//` comments"),
        ("a: {{ .Values.a }}", "helm template"),
        ("a:\n\tb: 1", "tabs"),
        ("a\0:\0", "UTF-16"),
    ] {
        let (_, problems) = read(text);
        assert!(problems.to_string().contains(cause), "{text:?} gives {problems}");
    }
}
