//! A line of JSON for each object.

use std::io::{self, Write};

use postern_offline::Admission;
use postern_offline::eval::Judged;
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
struct Line<'a> {
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    template: Option<&'a str>,
    #[serde(flatten)]
    own: Answer<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pod: Option<Answer<'a>>,
}

#[derive(Serialize)]
struct Answer<'a> {
    allowed: bool,
    code: u16,
    message: &'a str,
    warnings: &'a [String],
    object: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    generated: Vec<&'a Value>,
}

impl<'a> From<&'a Admission> for Answer<'a> {
    fn from(admission: &'a Admission) -> Self {
        let Admission { allowed, code, message, warnings, object, .. } = admission;
        let object = (!admission.refused_in_mutation).then_some(object);
        let generated = admission.generated.iter().map(|(_, object)| object).collect();
        Self { allowed: *allowed, code: *code, message, warnings, object, generated }
    }
}

pub fn write(out: &mut impl Write, Judged { request, admission, pod }: &Judged) -> io::Result<()> {
    let line = Line {
        source: format!("{}:{}", request.source.file_name(), request.source.line()),
        template: request.source.helm_template(),
        own: admission.into(),
        pod: pod.as_ref().map(|pod| Answer::from(&pod.admission)),
    };
    serde_json::to_writer(&mut *out, &line)?;
    writeln!(out)
}
