//! What writes do to a key. No I/O.

use std::sync::Arc;

use super::model::{Footprint, Id, Record};
use super::{Error, StoreLimits};

/// The end of the year 9999, less the days that no timestamp can name.
const LAST_EXPIRY: u64 = 253_402_000_000_000;

/// A write to one key. A `ttl` is in milliseconds, and zero means for ever.
#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Set {
        value: Arc<str>,
        ttl: u64,
    },
    Remove,
    Swap {
        expected: Option<Arc<str>>,
        value: Option<Arc<str>>,
        ttl: u64,
    },
    Increment {
        delta: i64,
        ttl: u64,
    },
    /// Removes the record if it has expired.
    Expire,
}

impl Operation {
    pub fn value(&self) -> Option<&str> {
        match self {
            Self::Set { value, .. } => Some(value),
            Self::Swap { value, .. } => value.as_deref(),
            _ => None,
        }
    }

    pub fn removes(&self) -> bool {
        matches!(self, Self::Remove | Self::Swap { value: None, .. })
    }

    /// Whether doing it twice leaves and answers the same as doing it once.
    pub fn is_repeatable(&self) -> bool {
        matches!(self, Self::Set { .. } | Self::Remove | Self::Expire)
    }
}

/// What an operation found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Done,
    /// A swap found something else.
    Differs,
    Sum(i64),
}

/// All that decides what a write does.
#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    pub id: &'a Id,
    pub stored: Option<&'a Record>,
    /// What all other keys take.
    pub others: Footprint,
    pub limits: &'a StoreLimits,
    pub now: u64,
}

/// Several operations as one write.
#[derive(Debug)]
pub(crate) struct Plan {
    pub record: Option<Record>,
    /// Whether the storage must be written.
    pub writes: bool,
    /// One for each operation. One that fails leaves the record to the next as it was.
    pub answers: Vec<Result<Answer, Error>>,
}

impl Situation<'_> {
    /// Does `operations` in order.
    pub fn plan(&self, operations: &[Operation]) -> Plan {
        let mut record = self.stored.filter(|record| record.is_live(self.now)).cloned();
        let mut touched = false;
        let mut answers = Vec::with_capacity(operations.len());
        for operation in operations {
            let answer = self.apply(operation, &mut record);
            touched |= match operation {
                Operation::Expire => record.is_none(),
                _ => matches!(answer, Ok(Answer::Done | Answer::Sum(_))),
            };
            answers.push(answer);
        }
        Plan { writes: touched && (record.is_some() || self.stored.is_some()), record, answers }
    }

    fn apply(&self, operation: &Operation, record: &mut Option<Record>) -> Result<Answer, Error> {
        let fresh =
            |value: &Arc<str>, ttl| Record { value: value.clone(), expires: self.expiry(ttl) };
        let (next, answer) = match operation {
            Operation::Expire => return Ok(Answer::Done),
            Operation::Set { value, ttl } => (Some(fresh(value, *ttl)), Answer::Done),
            Operation::Remove => (None, Answer::Done),
            Operation::Swap { expected, value, ttl } => {
                if record.as_ref().map(|record| &record.value) != expected.as_ref() {
                    return Ok(Answer::Differs);
                }
                (value.as_ref().map(|value| fresh(value, *ttl)), Answer::Done)
            }
            Operation::Increment { delta, ttl } => {
                let sum = add(record.as_ref(), *delta)?;
                let expires = record.as_ref().map_or(self.expiry(*ttl), |record| record.expires);
                (Some(Record { value: sum.to_string().into(), expires }), Answer::Sum(sum))
            }
        };
        let (before, after) =
            (self.id.footprint(record.as_ref()), self.id.footprint(next.as_ref()));
        self.limits.check_growth(self.others, before, after)?;
        *record = next;
        Ok(answer)
    }

    fn expiry(&self, ttl: u64) -> Option<u64> {
        (ttl > 0).then(|| self.now.saturating_add(ttl).min(LAST_EXPIRY))
    }
}

fn add(counter: Option<&Record>, delta: i64) -> Result<i64, Error> {
    let count = counter.map_or(Ok(0), |record| record.value.parse::<i64>()).map_err(|_| {
        Error::Unfit("the key holds no decimal 64-bit integer; set it to one, or remove it".into())
    })?;
    count.checked_add(delta).ok_or(Error::Unfit("the sum does not fit a 64-bit integer".into()))
}
