//! The pull policy that an image's name implies.

/// `Always` for the tag `latest`, written or implied. A name that does not parse has no tag.
pub fn pull_policy(image: &str) -> &'static str {
    let (tagged, digest) = image.split_once('@').map_or((image, None), |(it, sum)| (it, Some(sum)));
    let (name, tag) = match tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, tag)) => (name, Some(tag)),
        None => (tagged, None),
    };
    let is_latest = tag.map_or(digest.is_none(), |tag| tag == "latest");
    if is_latest && is_name(name) && digest.is_none_or(is_digest) && !is_hex(image, 64) {
        "Always"
    } else {
        "IfNotPresent"
    }
}

fn is_name(name: &str) -> bool {
    let is_host = |first: &str| {
        first.starts_with(|it: char| it.is_ascii_alphanumeric() || it == '[')
            && first.chars().all(|it| it.is_ascii_alphanumeric() || ".-:[]".contains(it))
    };
    let path = name.split_once('/').filter(|(first, _)| is_host(first)).map_or(name, |it| it.1);
    path.split('/').all(is_component)
}

/// Runs of lower-case letters and digits, with one separator between each two.
fn is_component(component: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
    let is_separator = |it: &str| matches!(it, "." | "_" | "__") || it.chars().all(|it| it == '-');
    component.starts_with(is_plain)
        && component.ends_with(is_plain)
        && component.split(is_plain).all(is_separator)
}

fn is_digest(digest: &str) -> bool {
    [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)]
        .iter()
        .any(|(prefix, length)| digest.strip_prefix(prefix).is_some_and(|it| is_hex(it, *length)))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
