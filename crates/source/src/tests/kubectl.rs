//! kubectl is the judge of what a file means. It runs offline, from PATH.

use std::process::Command;

use serde_json::Value;

use crate::{Limits, Problems, read_path};

const HEAD: &str = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n";
const JSON: &str = r#""apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}"#;

/// What kubectl and Postern each make of `bytes`; nothing where they refuse it.
fn readings(bytes: &[u8]) -> (Option<Vec<Value>>, Option<Vec<Value>>) {
    let folder = tempfile::tempdir().unwrap();
    let (file, config) = (folder.path().join("in.yaml"), folder.path().join("config"));
    std::fs::write(&file, bytes).unwrap();
    std::fs::write(&config, "").unwrap();
    let output = Command::new("kubectl")
        .args(["label", "--local", "-o", "json", "seen=yes", "-f"])
        .arg(&file)
        .env("KUBECONFIG", &config)
        .output()
        .expect("kubectl must be on PATH; scripts/test puts it there");
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    let unlabelled = |object: Result<Value, _>| {
        let mut object = object.unwrap();
        object["metadata"].as_object_mut().unwrap().remove("labels");
        object
    };
    let printed = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let theirs = output.status.success().then(|| printed.map(unlabelled).collect());

    let mut problems = Problems::default();
    let documents = read_path(&file, &Limits::default(), &mut problems);
    eprintln!("{problems}");
    (
        theirs,
        (!problems.has_errors())
            .then(|| documents.iter().map(|document| document.value().clone()).collect()),
    )
}

#[track_caller]
fn assert_agrees(bytes: impl AsRef<[u8]>) {
    let (theirs, ours) = readings(bytes.as_ref());
    let theirs = theirs.expect("kubectl refuses it");
    let ours = ours.expect("Postern refuses it");
    assert_eq!(ours.len(), theirs.len());
    let differing: Vec<_> =
        ours.iter().zip(&theirs).filter(|(ours, theirs)| ours != theirs).collect();
    assert!(differing.is_empty(), "(Postern, kubectl): {differing:#?}");
}

/// One document for each of `bodies`, so that a failure shows only those that differ.
fn stream<'a>(bodies: impl IntoIterator<Item = &'a str>, spell: impl Fn(&str) -> String) -> String {
    bodies.into_iter().map(|body| format!("---\n{HEAD}case: {body:?}\n{}\n", spell(body))).collect()
}

const WORDS: &str = "0644 0o644 0O17 089 08.5 00 -0 -0.0 +12 1_000 1__0 _1 1_ 0x1F 0X1f -0x1F +0x1F 0x 0x_1 0b101 -0b11 0b2 1e3 1E+3 \
    1e-7 1.5e300 1e999 1. .5 -.5 +.5 .5_0 ._5 . 1.0 1.10 3.14 1.2.3 100000.5 1234567.5 9007199254740993 9223372036854775807 \
    -9223372036854775808 1e18 12:30 190:20:30 2001-12-14 2001-12-14T21:59:43.10-05:00 yes Yes YES yEs y n N on Off \
    true True tRue -inf +inf +nan inf NaN -infinity 500m 1Gi 0e0 1e 0x1p3 + = é";

#[test]
fn scalars_mean_what_they_mean_to_kubectl() {
    let more = [
        "~",
        "null",
        "Null",
        "nULL",
        "",
        "<<",
        "9223372036854775808",
        "-9223372036854775809",
        "18446744073709551616",
        "0xFFFFFFFFFFFFFFFF",
        "1e21",
        "1.2345678901234567e18",
        "'0644'",
        "\"yes\"",
        "!!str 1",
        "!!str",
        "!!int \"3\"",
        "!!float 1",
        "!!bool yes",
        "!!null ''",
        "!!binary aGk=",
        "!!binary |\n  aGVs\n  bG8=",
        "!!binary 4oJB/w==",
        "!!timestamp 2001-12-14",
        "!custom 12",
        "! 12",
        "!!set {a, b}",
        "2001-12-14 21:59:43",
        "a #b",
        "a#b",
        "a\n  b\n\n  c",
        "|\n  a\n   b\n",
        "|+\n  a\n\n",
        ">-\n  a\n  b\n\n  c",
        "|2\n   a",
        "|",
        r#""\u00e9\x41\e\_\U0001F600""#,
        "'it''s'",
        "[a, b,]",
        "{a, b: }",
        "[a: 1]",
        "{a:1}",
        "{a:}",
        "[a:]",
        "{a:, b: 1}",
        r#""\\\\\'\'""#,
        "[a]#é",
        "'a'#",
        r#""it\'s""#,
        "[-, -a]",
        "[a, -]",
        "\"a\"#c",
        "[a,#c\n b]",
        "[\n1,\n2\n]",
        "\"a\nb\"",
        "\ta",
        "a\t# c",
        "[http://x/y, a:b]",
    ];
    assert_agrees(stream(WORDS.split(' ').chain(more), |word| format!("value: {word}")));
}

#[test]
fn keys_become_the_same_strings() {
    assert_agrees(stream(WORDS.split(' ').chain([".inf", "-.inf", ".nan", "'<<'"]), |word| {
        format!("value:\n  {word}: x")
    }));
}

#[test]
fn anchors_merge_keys_and_duplicates_agree() {
    let bodies = [
        "a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}",
        "a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}",
        "a: &x {p: 1}\nb: &y {p: 2, q: 2}\nc: {<<: [*x, *y]}",
        "a: &x {p: 1}\nb: &y {p: 2, q: 2}\nc: {<<: *x, <<: *y}",
        "a: &x {p: {r: 1}}\nb: {<<: *x, p: {s: 1}}",
        "a: {<<: {p: 1}}",
        "a: &x 1\nb: &x 2\nc: *x",
        "a: &x name\n*x : 1",
        "a: {p: 1}\na: {q: 2}",
        "? a\n: 1\n? b",
    ];
    assert_agrees(stream(bodies, str::to_owned));
}

#[test]
fn encodings_and_line_ends_agree() {
    let text = format!(
        "# é\n{HEAD}text: |\n  é😀\n  two\nquoted: \"a\n  b\"\n--- # next\n{HEAD}last: |\n  no line end"
    );
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    assert_agrees(format!("\u{feff}{text}"));
    assert_agrees(text.replace('\n', "\r\n"));
    assert_agrees(utf16(u16::to_le_bytes));
    assert_agrees(utf16(u16::to_be_bytes));
    assert_agrees(format!("{HEAD}a: 1\n").replace('\n', "\r"));
    assert_agrees([HEAD.as_bytes(), b"latin: caf\xe9\n"].concat());
    assert_agrees(format!("{HEAD}---\n\u{feff}{HEAD}"));
}

#[test]
fn streams_and_lists_agree() {
    assert_agrees(format!("---\n---\n# nothing\n---   \nnull\n---#c\n{HEAD}...\n---\n\n{HEAD}---"));
    assert_agrees(format!(
        "\u{feff} {{{JSON}}}{{{JSON}, \"a\": 1, \"a\": [1.0, 1e3, -0, 9007199254740993, 1e30]}}\n\t{{{JSON}}}"
    ));
    assert_agrees(format!(
        r#"{{{JSON}, "text": "\ud83d\ude00 \ud83d \/ \" \\ \u0000", "<<": {{"a": "yes"}}}}"#
    ));
    assert_agrees(format!("# flow style\n{{{JSON}, a: yes}}"));
    assert_agrees(format!("apiVersion: v1\nkind: List\nitems:\n- {{{JSON}}}\n- {{{JSON}}}"));
    assert_agrees(
        "apiVersion: v1\nkind: PodList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]",
    );
    assert_agrees(format!(
        "{HEAD}---\n{{apiVersion: v1, kind: List, items: []}}\n---\n{{apiVersion: v1, kind: List, items: null}}"
    ));
    assert_agrees(format!("{HEAD}items: [{{metadata: {{name: b}}}}]"));
}

#[test]
fn what_kubectl_refuses_is_refused() {
    let bodies = [
        "a: .inf",
        "~: 1",
        "[a]: 1",
        "a: *none",
        "a: &x [*x]",
        "<<: 1",
        "a: !!int x",
        "a: !!binary '*'",
        "a:\n\tb: 1",
        "a: {{ .Values.a }}",
        "a: \u{1b}[0m",
        "--- text",
        "---\n- a",
        "a: &x 1\n---\nb: *x",
    ];
    for body in bodies {
        assert_eq!(readings(format!("{HEAD}{body}\n").as_bytes()), (None, None), "{body}");
    }
}
