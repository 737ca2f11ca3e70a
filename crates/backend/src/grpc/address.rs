//! Where a backend is.

use std::str::FromStr;

use postern_runtime::Error;
use postern_runtime::grpc::Target;

/// `[NAME=]URL[,URL...]`. Every address of every URL is a replica.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BackendAddress {
    /// For messages and metrics. The default is the first URL.
    pub name: String,
    /// At least one, and none twice.
    pub targets: Vec<Target>,
}

impl FromStr for BackendAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let named = text.trim().split_once('=').filter(|(name, _)| is_name(name));
        let urls = named.map_or(text, |(_, urls)| urls).trim().trim_end_matches(',');
        let (first, others) = urls.split_once(',').unwrap_or((urls, ""));
        let scheme = first.split_once("://").map_or("", |(scheme, _)| scheme);
        let first: Target = first.parse()?;
        let name = named.map_or_else(|| first.to_string(), |(name, _)| name.to_owned());
        let mut targets = vec![first];
        for url in others.split_terminator(',').map(str::trim) {
            let target = if url.contains("://") {
                url.parse()
            } else {
                format!("{scheme}://{url}").parse()
            }?;
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        Ok(Self { name, targets })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_may_be_named_and_share_its_scheme() {
        let address: BackendAddress = "quota=https://a:1, b:2,https://a:1,".parse().unwrap();
        assert_eq!(address.name, "quota");
        assert_eq!(address.targets, ["https://a:1", "https://b:2"].map(|url| url.parse().unwrap()));
        assert_eq!("http://a:1/,b:2".parse::<BackendAddress>().unwrap().name, "http://a:1");
        for text in ["", "quota=", "a:1,http://b:2", "http://a:1,,http://b:2"] {
            assert!(text.parse::<BackendAddress>().is_err(), "{text}");
        }
    }
}
