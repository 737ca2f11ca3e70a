use std::ops::Range;

use serde_json::Value;

/// A value, and where each part of it stands in the file.
#[derive(Clone)]
pub(crate) struct Node {
    pub value: Value,
    pub place: Place,
}

/// How a scalar is quoted, which decides how its text maps to the file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Quotes {
    #[default]
    None,
    Single,
    Double,
}

/// Where a value stands. Offsets are narrow because there is one of these for every value.
#[derive(Clone, Default)]
pub(crate) struct Place {
    span: Range<u32>,
    key: Range<u32>,
    pub quotes: Quotes,
    /// In the order of the value's own fields or items.
    pub children: Box<[Place]>,
}

impl Place {
    pub fn new(span: Range<usize>, quotes: Quotes) -> Self {
        Self { span: narrow(span), quotes, ..Self::default() }
    }

    pub fn span(&self) -> Range<usize> {
        self.span.start as usize..self.span.end as usize
    }

    /// The key that the value stands under.
    pub fn key(&self) -> Option<Range<usize>> {
        (!self.key.is_empty()).then_some(self.key.start as usize..self.key.end as usize)
    }

    pub fn set_key(&mut self, key: Range<usize>) {
        self.key = narrow(key);
    }
}

fn narrow(range: Range<usize>) -> Range<u32> {
    let narrow = |offset| u32::try_from(offset).unwrap_or(u32::MAX);
    narrow(range.start)..narrow(range.end)
}
