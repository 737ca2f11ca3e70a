/// The known name that `given` is most likely a misspelling of, if any is close.
pub fn nearest<'k>(given: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let (name, edits) = closest(given, known)?;
    (edits <= name.len().max(given.len()) / 3 || edits == 1 && name.len() > 1).then_some(name)
}

/// The known name at the fewest edits from `given`, whatever the letter case.
pub(super) fn closest<'k>(
    given: &str,
    known: impl IntoIterator<Item = &'k str>,
) -> Option<(&'k str, usize)> {
    // Comparing costs the product of the lengths, and no name is this long.
    let given: String = given.chars().take(300).flat_map(char::to_lowercase).collect();
    known
        .into_iter()
        .map(|name| (name, strsim::osa_distance(&given, &name.to_lowercase())))
        .min_by_key(|(_, edits)| *edits)
}
