//! Fields of which an object may have only one. Kubernetes' schemas do not say so.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::Shape;
use crate::conventions::{self, TABLE, texts};

/// It holds in a struct that `declares` these fields. Its members are `fields` or, with none, all
/// of the struct's but those in `except`.
struct Union {
    declares: Vec<&'static str>,
    fields: Vec<&'static str>,
    except: Vec<&'static str>,
}

static UNIONS: LazyLock<Vec<Union>> = LazyLock::new(|| {
    let union = |entry: &'static serde_json::Value| {
        let [declares, fields, except] =
            ["declares", "fields", "except"].map(|part| texts(&entry[part]).collect());
        Union { declares, fields, except }
    };
    TABLE["unions"].as_array().into_iter().flatten().map(union).collect()
});

/// Whether the field `name` of a struct excludes the others for which this holds. Where no
/// schema shows what the struct is, the name `within` which it stands does.
pub(crate) fn is_alternative(shape: Shape<'_>, within: &str, name: &str) -> bool {
    if !shape.is_closed() {
        return conventions::is_alternative(within, name);
    }
    UNIONS.iter().any(|Union { declares, fields, except }| {
        (if fields.is_empty() { !except.contains(&name) } else { fields.contains(&name) })
            && declares.iter().all(|field| shape.declares(field))
            && shape.declares(name)
    })
}

/// Whether merging a field of this name can remove the fields beside it.
pub fn may_exclude_others(name: &str) -> bool {
    static MEMBERS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
        let groups = TABLE["alternatives"].as_array().into_iter().flatten();
        groups.flat_map(|group| texts(&group["fields"])).collect()
    });
    MEMBERS.contains(name)
}
