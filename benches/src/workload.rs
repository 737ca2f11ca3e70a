//! The workload's requests, and the answers that its `RULES.md` demands.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use clap::ValueEnum;
use serde_json::{Value, json};

/// A request, and the phase that it is sent to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Case {
    /// Validate pod-allowed.json
    Allowed,
    /// Validate pod-denied.json
    Denied,
    /// Validate pod-large.json
    Large,
    /// Mutate pod-allowed.json
    Mutate,
    /// Mutate pod-large.json
    MutateLarge,
}

impl Case {
    pub fn mutates(self) -> bool {
        matches!(self, Self::Mutate | Self::MutateLarge)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// The rules that `pod-denied.json` breaks, by their numbers in `RULES.md`.
const BROKEN_RULES: [usize; 3] = [3, 8, 10];

pub struct Review {
    pub case: Case,
    pub body: Bytes,
    request: Value,
    /// The denial message of each rule, in order.
    messages: Vec<String>,
}

impl Review {
    pub fn read(workload: &Path, case: Case) -> Result<Self> {
        let read = |name: &str| {
            let path = workload.join(name);
            std::fs::read_to_string(&path)
                .with_context(|| format!("cannot read {}", path.display()))
        };
        let body = read(match case {
            Case::Allowed | Case::Mutate => "pod-allowed.json",
            Case::Denied => "pod-denied.json",
            Case::Large | Case::MutateLarge => "pod-large.json",
        })?;
        let messages = denial_messages(&read("RULES.md")?);
        ensure!(
            messages.len() == 10,
            "RULES.md lists {} validation rules, not ten",
            messages.len()
        );
        let request = serde_json::from_str::<Value>(&body)?["request"].clone();
        Ok(Self { case, body: body.into(), request, messages })
    }

    /// The Pod that the review is of.
    pub fn pod(&self) -> Value {
        self.request["object"].clone()
    }

    /// The same review, with copies of its first container until it has at least this size.
    pub fn grown_to(&self, bytes: usize) -> Result<Self> {
        let mut review: Value = serde_json::from_slice(&self.body)?;
        let containers = review.pointer_mut("/request/object/spec/containers");
        let containers =
            containers.and_then(Value::as_array_mut).context("it has no containers")?;
        let first = containers.first().context("it has no container")?.clone();
        let copies = bytes.saturating_sub(self.body.len()).div_ceil(first.to_string().len());
        containers.extend(std::iter::repeat_n(first, copies));
        let (body, request) = (review.to_string().into(), review["request"].take());
        Ok(Self { case: self.case, body, request, messages: self.messages.clone() })
    }

    /// Checks an answer's verdict, messages and patch.
    pub fn check(&self, status: u16, answer: &[u8]) -> Result<()> {
        let checked = || {
            ensure!(status == 200, "HTTP {status}");
            self.check_response(&serde_json::from_slice::<Value>(answer)?["response"])
        };
        checked().with_context(|| format!("it answered {}", String::from_utf8_lossy(answer)))
    }

    fn check_response(&self, response: &Value) -> Result<()> {
        ensure!(response["uid"] == self.request["uid"], "the uid is not the request's");
        ensure!(response["allowed"] == (self.case != Case::Denied), "the verdict is wrong");
        // Under some settings, a rule that fails to run allows with a warning.
        ensure!(response["warnings"][0].is_null(), "there are warnings");
        match self.case {
            Case::Allowed | Case::Large => Ok(()),
            Case::Denied => {
                self.check_messages(response["status"]["message"].as_str().unwrap_or(""))
            }
            Case::Mutate | Case::MutateLarge => {
                self.check_patch(response["patch"].as_str().context("there is no patch")?)
            }
        }
    }

    /// Formats differ in the order of messages, and in what they put around them.
    fn check_messages(&self, denial: &str) -> Result<()> {
        for (number, message) in (1..).zip(&self.messages) {
            let expected = usize::from(BROKEN_RULES.contains(&number));
            let found = denial.matches(message).count();
            ensure!(found == expected, "{message:?} is given {found} times, not {expected}");
        }
        Ok(())
    }

    fn check_patch(&self, encoded: &str) -> Result<()> {
        let patch: json_patch::Patch = serde_json::from_slice(&BASE64_STANDARD.decode(encoded)?)?;
        let (mut patched, mut expected) =
            (self.request["object"].clone(), self.request["object"].clone());
        json_patch::patch(&mut patched, &patch)?;
        if let Some(Value::Object(annotations)) = patched.pointer_mut("/metadata/annotations") {
            // Pepr marks what it has mutated.
            annotations.retain(|name, _| !name.contains(".pepr.dev/"));
        }
        let mutations = json!({
            "metadata": {"labels": {"example.com/admitted": "true"}},
            "spec": {"securityContext": {"seccompProfile": {"type": "RuntimeDefault"}}},
        });
        json_patch::merge(&mut expected, &mutations);
        ensure!(
            patched == expected,
            "the patch leaves {} undone",
            json_patch::diff(&patched, &expected)
        );
        Ok(())
    }
}

/// The last cell of each numbered row of the table under `## Validation`.
fn denial_messages(rules: &str) -> Vec<String> {
    let section = rules.split("\n## ").find(|section| section.starts_with("Validation"));
    let rows = section.unwrap_or_default().lines().filter_map(|line| {
        let mut cells = line.trim().trim_matches('|').split('|').map(str::trim);
        cells.next()?.parse::<u8>().ok()?;
        Some(cells.next_back()?.trim_matches('`').to_owned())
    });
    rows.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_answer_is_refused() {
        let workload = postern_tests::workload();
        let passes = |case, mut response: Value| {
            let review = Review::read(&workload, case).unwrap();
            response["uid"] = review.request["uid"].clone();
            review.check(200, json!({"response": response}).to_string().as_bytes()).is_ok()
        };
        let messages = Review::read(&workload, Case::Denied).unwrap().messages;
        let denial = |numbers: &[usize]| {
            let given: Vec<_> =
                numbers.iter().map(|number| messages[number - 1].as_str()).collect();
            json!({"allowed": false, "status": {"message": given.join("; ")}})
        };
        assert!(passes(Case::Denied, denial(&[10, 3, 8])));
        assert!(!passes(Case::Denied, denial(&[3, 8])));
        assert!(!passes(Case::Denied, denial(&[1, 3, 8, 10])));
        assert!(!passes(Case::Denied, json!({"allowed": true})));
        assert!(passes(Case::Allowed, json!({"allowed": true})));
        assert!(!passes(Case::Allowed, json!({"allowed": true, "warnings": ["a rule failed"]})));
        assert!(!passes(
            Case::Mutate,
            json!({"allowed": true, "patch": BASE64_STANDARD.encode("[]")})
        ));
    }
}
