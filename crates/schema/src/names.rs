//! RFC 1123 names, as Kubernetes checks them.

/// The most bytes in a DNS label, and in a label's value.
pub const LONGEST_LABEL: usize = 63;
const LONGEST_SUBDOMAIN: usize = 253;

/// Whether `name` is an RFC 1123 label, as a namespace's name is.
pub fn is_dns_label(name: &str) -> bool {
    name.len() <= LONGEST_LABEL && is_word(name)
}

/// Whether `name` is an RFC 1123 subdomain, as most objects' names are. Kubernetes limits only its
/// whole length, not that of each part.
pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= LONGEST_SUBDOMAIN && name.split('.').all(is_word)
}

/// Whether `glob` is a namespace's name, in which `*` may stand for any text.
pub fn is_namespace_glob(glob: &str) -> bool {
    is_dns_label(&glob.replace('*', "x"))
}

/// Whether the API server would accept `key` for a label or an annotation.
pub fn is_qualified_name(key: &str) -> bool {
    let (prefix, name) =
        key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

/// Whether the API server would accept `value` for a label.
pub fn is_label_value(value: &str) -> bool {
    let allowed =
        |character: char| character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.');
    value.len() <= LONGEST_LABEL
        && value.chars().all(allowed)
        && value.trim_matches(['-', '_', '.']) == value
}

fn is_word(word: &str) -> bool {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    !word.is_empty() && word.bytes().all(is_allowed) && word.trim_matches('-') == word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_a_short_subdomain_without_dots() {
        let check = |name: &str| (is_dns_label(name), is_dns_subdomain(name));
        for name in ["a", "0", "a--b", &"a".repeat(63)] {
            assert_eq!(check(name), (true, true), "{name}");
        }
        for name in ["a.b", &"a".repeat(64), &"a".repeat(253)] {
            assert_eq!(check(name), (false, true), "{name}");
        }
        for name in ["", "A", "-a", "a-", "a_b", "é", "a.", "a..b", "a-.b", &"a".repeat(254)] {
            assert_eq!(check(name), (false, false), "{name}");
        }
    }
}
