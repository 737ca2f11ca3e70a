//! What can be told from the first bytes of a review, when the rest will not be read.
//!
//! The API server writes the version, uid and namespace before the objects. They are all that an
//! answer by the failure policy needs.

use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};

/// The fields that came before the bytes ran out.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Head {
    pub api_version: Option<String>,
    pub uid: Option<String>,
    pub namespace: Option<String>,
}

impl Head {
    pub(crate) fn read(bytes: &[u8]) -> Self {
        let mut head = Self::default();
        let fields = Fields { head: &mut head, in_request: false };
        // The input is expected to end early. What was read by then stands.
        let _ = fields.deserialize(&mut serde_json::Deserializer::from_slice(bytes));
        head
    }
}

struct Fields<'a> {
    head: &'a mut Head,
    in_request: bool,
}

impl<'de> DeserializeSeed<'de> for Fields<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Fields<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match (self.in_request, key.as_str()) {
                (false, "apiVersion") => self.head.api_version = map.next_value()?,
                (false, "request") => {
                    map.next_value_seed(Fields { head: self.head, in_request: true })?;
                }
                (true, "uid") => self.head.uid = map.next_value()?,
                (true, "namespace") => self.head.namespace = map.next_value()?,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REVIEW: &str = r#"{"apiVersion":"admission.k8s.io/v1","request":{"uid":"u-1",
        "userInfo":{"uid":"other"},"namespace":"shop","object":{"namespace":"other"}}}"#;

    #[test]
    fn any_prefix_gives_whole_fields_or_none() {
        for end in 0..=REVIEW.len() {
            let (prefix, head) = (&REVIEW[..end], Head::read(&REVIEW.as_bytes()[..end]));
            assert_eq!(head.uid.as_deref(), prefix.contains("u-1\"").then_some("u-1"));
            assert_eq!(head.namespace.as_deref(), prefix.contains("shop\"").then_some("shop"));
        }
    }
}
