use encoding_rs::{Encoding, UTF_8};

pub(crate) struct Decoded {
    pub text: String,
    /// Where the first undecodable byte became U+FFFD.
    pub first_replaced: Option<usize>,
}

/// UTF-8, or UTF-16 after a byte order mark. The error says what the bytes are instead.
pub(crate) fn decode(bytes: &[u8]) -> Result<Decoded, &'static str> {
    if bytes.starts_with(b"\xff\xfe\0\0") || bytes.starts_with(b"\0\0\xfe\xff") {
        return Err("the file is UTF-32, which kubectl does not read either");
    }
    if bytes.starts_with(b"\x1f\x8b") || bytes.starts_with(b"PK\x03\x04") {
        return Err("the file is compressed");
    }
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let (text, replaced) =
        encoding.decode_without_bom_handling(bytes.get(mark..).unwrap_or_default());
    if text.contains('\0') {
        return Err("the file holds NUL bytes: it is binary, or UTF-16 without a byte order mark");
    }
    let first_replaced = if replaced { text.find('\u{fffd}') } else { None };
    Ok(Decoded { text: text.into_owned(), first_replaced })
}
