//! The `Exception` document.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use postern_core::Exception;
use postern_schema::Kinds;
use postern_source::{Document, FieldPath, Problems};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::manifest::name_path;
use crate::{Manifest, Purpose, When, check_subdomain_name};

/// Exempts some requests from some rules.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExceptionSpec {
    /// Each is `CAPABILITY/RULE` or `CAPABILITY/*`.
    rules: Vec<String>,
    /// The requests that are exempt. Events and subresources default to those of the rule.
    when: When,
    /// Why, for whoever reads this later.
    #[serde(default)]
    reason: String,
    /// When it stops applying: an RFC 3339 time, or a date, which means its start in UTC.
    expires: Option<String>,
}

/// An exception, with the place where it was written.
#[derive(Clone, Debug)]
pub struct DeclaredException {
    /// What the pipeline needs.
    pub exception: Exception,
    /// The CEL of `when.condition`, which is left for the evaluator to compile.
    pub condition: Option<String>,
    /// Its document.
    pub document: Document,
}

impl DeclaredException {
    pub(crate) fn read(
        document: &Document,
        kinds: &Kinds,
        problems: &mut Problems,
    ) -> Option<Self> {
        check_subdomain_name(document, &name_path(), problems);
        let spec: ExceptionSpec = Manifest::read_spec(document, None, problems)?;
        let at = FieldPath::root().key("spec");
        check_rules(&spec.rules, document, &at.key("rules"), problems);
        let selector =
            spec.when.compile(Purpose::Exception, kinds, document, &at.key("when"), problems);
        let exception = Exception {
            name: document.name().unwrap_or_default().into(),
            bindings: spec.rules,
            filter: selector.filter,
            reason: spec.reason,
            expires: spec
                .expires
                .and_then(|text| read_expiry(&text, document, &at.key("expires"), problems)),
            conditional: spec.when.condition.is_some(),
        };
        Some(Self { exception, condition: spec.when.condition, document: document.clone() })
    }
}

fn check_rules(rules: &[String], document: &Document, at: &FieldPath, problems: &mut Problems) {
    if rules.is_empty() {
        problems.push(document.problem(at, "this exception names no rule"));
    }
    for (index, entry) in rules.iter().enumerate() {
        if entry
            .split_once('/')
            .is_none_or(|(capability, rule)| capability.is_empty() || rule.is_empty())
        {
            let problem =
                document.problem(&at.index(index), format!("`{entry}` does not name a rule"));
            problems.push(
                problem.with_help("write `CAPABILITY/RULE`, or `CAPABILITY/*` for all its rules"),
            );
        }
    }
}

fn read_expiry(
    text: &str,
    document: &Document,
    at: &FieldPath,
    problems: &mut Problems,
) -> Option<Timestamp> {
    let start_of_day =
        || Date::strptime("%Y-%m-%d", text).ok()?.to_zoned(TimeZone::UTC).ok().map(Timestamp::from);
    let expires = text.parse().ok().or_else(start_of_day);
    match expires {
        None => {
            let problem =
                document.problem(at, format!("`{text}` is not a time with a zone, or a date"));
            problems.push(problem.with_help("write it like `2027-04-01T00:00:00Z`"));
        }
        Some(time) if time <= Timestamp::now() => {
            let problem = document.problem(at, "this exception has expired, and exempts nothing");
            problems.push(problem.with_help("remove it, or set a later time").as_warning());
        }
        Some(_) => {}
    }
    expires
}
