//! Postern's CEL against the real API server's, on hand-picked edges and on generated expressions.
//!
//! `POSTERN_CEL_SEED` and `POSTERN_CEL_COUNT` choose other and more generated expressions.

mod generator;
mod server;

use postern_cel::{Budget, Environment, Evaluation, Type, Value};
use postern_json::Document;
use serde_json::Value as Json;

use self::generator::Generator;

/// Each expression is a policy's variable. This is false, unless that variable fails.
const EVALUATES: &str = "[VARIABLE].size() == 0";
/// The variable's value as one line, short enough for many to fit the warnings of one response.
const SHOW: &str =
    "['%s'.format([[dyn(VARIABLE)]])].map(s, s.size() > 120 ? s.substring(s.size() - 120) : s)[0]";
const UNPRINTABLE: &str = "unprintable";

#[derive(Debug, PartialEq)]
enum Answer {
    Refused,
    /// Its static type, and for each object its value, or `None` for an error.
    Compiled(String, Vec<Option<String>>),
}

fn ours(source: &str, objects: &[Json]) -> Answer {
    let mut environment = Environment::new();
    let object_slot = environment.declare("object", Type::Dyn);
    environment.declare("oldObject", Type::Dyn);
    let Ok(program) = environment.compile(source) else { return Answer::Refused };
    // The server refuses a literal that cannot be converted, where Postern warns.
    if !program.warnings().is_empty() {
        return Answer::Refused;
    }
    environment.define("e", source).unwrap();
    let [evaluates, show] = [EVALUATES, SHOW]
        .map(|text| environment.compile(&text.replace("VARIABLE", "variables.e")).unwrap());
    let value = |object| {
        let document = Document::from_value(object).unwrap();
        let resolver =
            |slot| Ok(if slot == object_slot { document.root().into() } else { Value::Null });
        let (mut evaluation, mut budget) = (Evaluation::new(&resolver), Budget::default());
        evaluates.test(&mut evaluation, &mut budget).ok()?;
        Some(
            show.evaluate(&mut evaluation, &mut budget)
                .and_then(|text| text.to_text())
                .unwrap_or(UNPRINTABLE.into()),
        )
    };
    Answer::Compiled(program.result_type().to_string(), objects.iter().map(value).collect())
}

/// Fails on any difference, and returns the API server's answers.
fn compare(name: &str, sources: &[String], objects: &[Json]) -> Vec<Answer> {
    let answers = server::answers(name, sources, objects);
    let differences: Vec<String> = (sources.iter().zip(&answers))
        .map(|(source, theirs)| (source, theirs, ours(source, objects)))
        .filter(|(_, theirs, ours)| *theirs != ours)
        .map(|(source, theirs, ours)| {
            format!("{source}\n  server:  {theirs:?}\n  Postern: {ours:?}")
        })
        .collect();
    let inputs: Vec<String> = objects.iter().map(|object| object["spec"].to_string()).collect();
    assert!(
        differences.is_empty(),
        "{}\n{} differ, on\n{}",
        differences.join("\n"),
        differences.len(),
        inputs.join("\n")
    );
    answers
}

#[test]
fn edges_get_the_api_servers_answers() {
    let lines = include_str!("cel_differential/edges.txt").lines();
    let sources: Vec<String> =
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect();
    compare("edges", &sources, &[Generator::new(0).object()]);
}

#[test]
fn generated_expressions_get_the_api_servers_answers() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let mut generator = Generator::new(setting("POSTERN_CEL_SEED", 1));
    let objects: Vec<Json> = (0..3).map(|_| generator.object()).collect();
    let sources: Vec<String> =
        (0..setting("POSTERN_CEL_COUNT", 300)).map(|_| generator.expression()).collect();
    let answers = compare("generated", &sources, &objects);

    // Agreeing that everything is refused, or fails, would show nothing.
    let refused = answers.iter().filter(|answer| **answer == Answer::Refused).count();
    let with_value = answers
        .iter()
        .filter(|answer| matches!(answer, Answer::Compiled(_, values) if values[0].is_some()))
        .count();
    let failed = answers.len() - refused - with_value;
    println!("{with_value} gave a value, {failed} failed, {refused} were refused");
    assert!(with_value > answers.len() / 3 && failed > 0 && refused > 0);
}
