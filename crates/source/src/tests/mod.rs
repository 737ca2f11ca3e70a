mod folders;
mod kubectl;
mod limits;
mod positions;
mod typed;

use crate::{Document, FieldPath, Limits, Problems, read_bytes};

fn read(text: impl AsRef<[u8]>) -> (Vec<Document>, Problems) {
    let mut problems = Problems::default();
    (read_bytes("f.yaml", text.as_ref(), &Limits::default(), &mut problems), problems)
}

fn document(text: &str) -> Document {
    let (mut documents, problems) = read(text);
    assert!(problems.is_empty() && documents.len() == 1, "{problems}");
    documents.remove(0)
}

fn key(name: &str) -> FieldPath {
    FieldPath::root().key(name)
}
