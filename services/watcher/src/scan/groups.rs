//! Counts of results by rule, namespace, severity, category or label. No I/O.

use std::collections::{BTreeMap, HashMap};
use std::str::FromStr;
use std::sync::Arc;

use super::{Family, RuleResult, Summary};

/// Something that results are grouped by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dimension {
    /// `CAPABILITY/BINDING`.
    Rule,
    /// That of the top owner.
    Namespace,
    /// That of the rule.
    Severity,
    /// That of the rule.
    Category,
    /// The value of this label.
    Label(String),
}

impl FromStr for Dimension {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.split_once([':', '='])) {
            ("rule", _) => Ok(Self::Rule),
            ("namespace", _) => Ok(Self::Namespace),
            ("severity", _) => Ok(Self::Severity),
            ("category", _) => Ok(Self::Category),
            (_, Some(("label", key))) if !key.is_empty() => Ok(Self::Label(key.to_owned())),
            _ => Err("write rule, namespace, severity, category or label:KEY"),
        }
    }
}

impl Dimension {
    /// Its name, or the label's key.
    pub fn title(&self) -> &str {
        match self {
            Self::Rule => "rule",
            Self::Namespace => "namespace",
            Self::Severity => "severity",
            Self::Category => "category",
            Self::Label(key) => key,
        }
    }
}

/// The counts of each group.
pub struct Groups {
    /// What they are grouped by.
    pub dimensions: Vec<Dimension>,
    /// By a value for each dimension, which is empty where there is none.
    pub counts: BTreeMap<Vec<String>, Summary>,
    /// The labels among the dimensions that each Namespace has.
    pub(super) namespaces: HashMap<Arc<str>, Vec<(String, String)>>,
}

impl Groups {
    pub(super) fn new(dimensions: Vec<Dimension>) -> Self {
        Self { dimensions, counts: BTreeMap::new(), namespaces: HashMap::new() }
    }

    /// The keys of the labels among the dimensions.
    pub fn label_keys(&self) -> impl Iterator<Item = &String> {
        self.dimensions.iter().filter_map(|it| match it {
            Dimension::Label(key) => Some(key),
            _ => None,
        })
    }

    /// A label of the top owner, else of the nearest object under it, else of their Namespace.
    pub fn label<'a>(&'a self, family: &Family<'a>, key: &str) -> Option<&'a str> {
        let own = family.members.iter().copied().flat_map(|member| &member.labels);
        let around = self.namespaces.get(&family.top.key.namespace).into_iter().flatten();
        own.chain(around).find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub(super) fn add(&mut self, family: &Family<'_>) {
        for found in &family.results {
            let values = self.dimensions.iter().map(|it| self.value(it, family, found.result));
            let group = values.map(str::to_owned).collect();
            self.counts.entry(group).or_default().add(found.result.grade);
        }
    }

    fn value<'a>(&'a self, by: &Dimension, family: &Family<'a>, result: &'a RuleResult) -> &'a str {
        match by {
            Dimension::Rule => &result.rule,
            Dimension::Namespace => &family.top.key.namespace,
            Dimension::Severity => result.severity.unwrap_or_default(),
            Dimension::Category => result.category.as_deref().unwrap_or_default(),
            Dimension::Label(key) => self.label(family, key).unwrap_or_default(),
        }
    }
}
