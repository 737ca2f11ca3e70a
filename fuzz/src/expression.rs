//! CEL, and its quantities.

use std::sync::LazyLock;

use postern_cel::{Budget, Environment, EvalError, Evaluation, Program, Type, Value};
use postern_json::Document;
use serde_json::{Value as Json, json};

/// Small, so that the search spends its time on new expressions.
const COST_LIMIT: u64 = 20_000;

/// Any text is refused at a place within it, or runs to an end within its budget, the same each time.
pub fn cel(input: &[u8]) {
    let Ok(source) = std::str::from_utf8(input) else { return };
    match environment().compile(source) {
        Ok(program) => {
            let object = json!({
                "int": i64::MIN, "float": 1.5, "text": "é\u{0}/a:1", "null": null, "yes": true,
                "list": [1, "a", [2.0], {"a": 1}], "map": {"a": {"b": []}, "": 0},
            });
            assert_eq!(run(&program, &object).ok(), run(&program, &object).ok());
        }
        Err(errors) => {
            assert!(!errors.is_empty());
            for error in errors {
                assert!(source.get(error.span.clone()).is_some(), "{error:?}");
            }
        }
    }
}

/// Two quantities, parted by a space, are refused or obey the laws of order and addition.
pub fn quantity(input: &[u8]) {
    static VALID: LazyLock<Program> =
        LazyLock::new(|| environment().compile("object.all(q, isQuantity(q))").unwrap());
    static LAWS: LazyLock<Program> = LazyLock::new(|| {
        let laws = "[quantity(object[0])].all(a, [quantity(object[1])].all(b,
            a.compareTo(a) == 0 && a.compareTo(b) == -b.compareTo(a)
            && a.isLessThan(b) == b.isGreaterThan(a)
            && a.sub(b).compareTo(quantity('0')) == a.compareTo(b)
            && a.add(b).sub(b).compareTo(a) == 0
            && (!a.isInteger() || quantity(string(a.asInteger())).compareTo(a) == 0)
            && type(a.asApproximateFloat()) == double))";
        environment().compile(laws).unwrap()
    });
    let Ok(text) = std::str::from_utf8(input) else { return };
    let pair = json!(text.split_once(' ').unwrap_or((text, "1")));
    let (is_valid, laws) = (run(&VALID, &pair), run(&LAWS, &pair));
    assert_ne!(laws.as_ref().ok(), Some(&json!(false)));
    assert!(is_valid.ok() != Some(json!(false)) || laws.is_err());
}

fn environment() -> Environment {
    let mut environment = Environment::new();
    environment.declare("object", Type::Dyn);
    environment
}

fn run(program: &Program, object: &Json) -> Result<Json, EvalError> {
    let document = Document::from_value(object).unwrap();
    let resolver = |_| Ok(Value::from(document.root()));
    let mut budget = Budget::default().with_expression_limit(COST_LIMIT);
    program.evaluate(&mut Evaluation::new(&resolver), &mut budget)?.to_json()
}
