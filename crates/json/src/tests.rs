use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{Deferral, Document, Error, Fault};

fn parse(text: &str) -> Result<Document, Error> {
    Document::parse(text.to_owned().into())
}

fn value_of(text: &str) -> Value {
    parse(text).unwrap().root().to_value()
}

#[test]
fn integers_keep_all_their_bits() {
    let text = "[9007199254740993,-9223372036854775808,18446744073709551615,1.0]";
    assert_eq!(serde_json::to_string(&parse(text).unwrap().root()).unwrap(), text);
}

#[test]
fn the_last_of_equal_keys_wins_however_it_is_spelt() {
    let document = parse(r#"{"kind":"ConfigMap","a":1,"\u006bind":"Pod"}"#).unwrap();
    assert_eq!(document.root().get("kind").unwrap().as_str(), Some("Pod"));
    assert_eq!(document.root().as_object().unwrap().len(), 2);
}

#[test]
fn half_a_surrogate_pair_is_replaced() {
    assert_eq!(
        value_of(r#"["\ud83d\ude00","\ud83dx","\ud83d\u0041","\ude00"]"#),
        json!(["😀", "�x", "�A", "�"])
    );
}

#[test]
fn nesting_is_refused_one_level_past_the_limit() {
    let nested = |levels: usize| "[".repeat(levels) + &"]".repeat(levels);
    assert!(parse(&nested(256)).is_ok());
    assert_eq!(parse(&nested(257)).unwrap_err(), Error { fault: Fault::TooDeep(256), offset: 256 });
    let unlimited = Document::parse_with_depth(nested(100_000).into(), usize::MAX);
    assert_eq!(unlimited.unwrap_err().fault, Fault::TooDeep(1024));
}

#[test]
fn errors_say_what_and_where() {
    assert_eq!(
        parse(r#"{"a":[1,tr"#).unwrap_err().to_string(),
        "the JSON ends too early at byte 8"
    );
    assert_eq!(
        parse(r#"{"a" 1}"#).unwrap_err().to_string(),
        "invalid JSON: expected a colon at byte 5"
    );
    assert_eq!(parse("1e999").unwrap_err().fault, Fault::NumberOutOfRange);
    assert_eq!(
        Document::parse(vec![b'"', 0xff, b'"'].into()).unwrap_err(),
        Error { fault: Fault::NotUtf8, offset: 1 }
    );
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(?s).{0,20}".prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 48, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::Array),
            prop::collection::vec(("(?s).{0,4}", inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn reads_what_serde_json_writes(value in any_value()) {
        prop_assert_eq!(&value_of(&value.to_string()), &value);
        prop_assert_eq!(&value_of(&format!("{value:#}")), &value);
    }

    #[test]
    fn refuses_the_same_damage_as_serde_json(value in any_value(), at: prop::sample::Index, byte in 0u8..128) {
        let mut bytes = value.to_string().into_bytes();
        *at.get_mut(&mut bytes) = byte;
        let theirs = serde_json::from_slice::<Value>(&bytes);
        prop_assert_eq!(Document::parse(bytes.into()).is_ok(), theirs.is_ok());
    }

    #[test]
    fn a_deferred_value_reads_and_fails_as_any_other(
        value in any_value(), damage: Option<(prop::sample::Index, u8)>, depth in 1usize..7,
    ) {
        let mut bytes = format!(r#"{{"a":[{value}],"a": {{"a":{value:#}}},"b":{value}}}"#).into_bytes();
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte % 128);
        let read = |deferrals: &[Deferral]| {
            let parsed = Document::parse_deferring(bytes.clone().into(), depth, deferrals);
            parsed.map(|document| document.root().to_value())
        };
        prop_assert_eq!(read(&[Deferral { depth: 1, key: "a" }, Deferral { depth: 1, key: "b" }]), read(&[]));
    }

    #[test]
    fn objects_of_any_size_agree_with_serde_json(keys in prop::collection::vec("[a-h]{1,2}", 0..80)) {
        let members: Vec<_> = keys.iter().enumerate().map(|(at, key)| format!(r#""{key}":{at}"#)).collect();
        let text = format!("{{{}}}", members.join(","));
        let (ours, theirs) = (parse(&text).unwrap(), serde_json::from_str::<Value>(&text).unwrap());
        prop_assert_eq!(ours.root().as_object().unwrap().len(), theirs.as_object().unwrap().len());
        for key in keys.iter().map(String::as_str).chain(["z", ""]) {
            prop_assert_eq!(ours.root().get(key).and_then(|node| node.as_i64()), theirs[key].as_i64());
        }
    }
}

#[test]
fn a_deferral_holds_whatever_the_spacing_and_yields_to_deep_nesting() {
    let deferred = |value: &str| {
        let (text, deferral) = (format!(r#"{{"a":{value}}}"#), Deferral { depth: 1, key: "a" });
        let document = Document::parse_deferring(text.clone().into(), 256, &[deferral]).unwrap();
        assert_eq!(document.root().to_value(), value_of(&text));
        document.index.deferred.len()
    };
    assert_eq!(deferred(r#"{"k:{\"a\":1}":{},"b":[[],-1.5,null,"\\","\u00e9"]}"#), 1);
    assert_eq!(deferred(" { \"a\" : [ 1 , { } , [ ] ] ,\r\n\t\"b\" : true } "), 1);
    let nested = |levels: usize| "[".repeat(levels) + "0" + &"]".repeat(levels);
    assert_eq!((deferred(&nested(63)), deferred(&nested(64))), (1, 0));
}

#[test]
fn a_string_reads_alike_wherever_it_falls_in_a_block() {
    for (indent, length) in (0..140).flat_map(|indent| (0..140).map(move |it| (indent, it))) {
        let text = "x".repeat(length);
        let json = format!(r#"{}["{text}","{text}\"{text}"]"#, " ".repeat(indent));
        assert_eq!(value_of(&json), json!([text, format!("{text}\"{text}")]));
        assert_eq!(parse(&json[..json.len() - 2]).unwrap_err().fault, Fault::Truncated);
    }
}
