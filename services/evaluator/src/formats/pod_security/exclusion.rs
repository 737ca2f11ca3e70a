//! `exclude`: one control, left out for chosen images.

use postern_re2::Regex;
use postern_source::{Document, FieldPath, Problem, Problems, nearest};

use super::InForce;
use super::controls::CONTROLS;
use super::field::Owner;
use super::pod::Pod;
use super::spec::ExcludeSpec;

/// All that a rule's entries say of one control.
#[derive(Default)]
pub(super) struct Exclusion {
    every_image: bool,
    images: Vec<Regex>,
}

/// For each container of a Pod, whether it is excluded. Never all of them.
pub(super) struct Excused(Vec<bool>);

impl Exclusion {
    /// `None` if the whole Pod is excluded, its own fields too.
    pub(super) fn of(&self, pod: &Pod<'_>) -> Option<Excused> {
        if self.every_image {
            return None;
        }
        if self.images.is_empty() {
            return Some(Excused(Vec::new()));
        }
        let matches = |image: &str| self.images.iter().any(|pattern| pattern.is_match(image));
        let excused: Vec<_> = pod.images().map(|image| image.is_some_and(matches)).collect();
        excused.contains(&false).then_some(Excused(excused))
    }
}

impl Excused {
    pub(super) fn covers(&self, owner: Owner<'_>) -> bool {
        matches!(owner, Owner::Container { position, .. } if self.0.get(position) == Some(&true))
    }
}

/// Adds the entry that stands at `at` to the control that it names.
pub(super) fn apply(
    entry: &ExcludeSpec,
    controls: &mut [InForce],
    document: &Document,
    at: &FieldPath,
    problems: &mut Problems,
) {
    let at_images = at.key("images");
    let patterns = entry.images.as_deref().unwrap_or_default();
    // A bare `images:` must not widen the exclusion to every image.
    if patterns.is_empty() && at_images.find(document.value()).is_some() {
        let problem = document.problem_at_key(&at_images, "`images` is empty");
        problems.push(problem.with_help("list some, or remove `images` to mean all of them"));
    }
    let mut images = Vec::new();
    for (index, pattern) in patterns.iter().enumerate() {
        match compile_glob(pattern) {
            Ok(image) => images.push(image),
            Err(fault) => problems.push(
                document
                    .problem(&at_images.index(index), format!("bad image pattern: {fault}"))
                    .with_help("write an image, with `*` for any text and `?` for any character"),
            ),
        }
    }
    match controls.iter_mut().find(|in_force| in_force.control.name == entry.control) {
        Some(InForce { exclusion, .. }) => {
            exclusion.every_image |= entry.images.is_none();
            exclusion.images.extend(images);
        }
        None => problems.push(not_in_force(&entry.control, document, &at.key("control"))),
    }
}

fn not_in_force(name: &str, document: &Document, at: &FieldPath) -> Problem {
    if let Some(control) = CONTROLS.iter().find(|control| control.name == name) {
        let (level, since) = (control.level.as_str(), control.first_version());
        let help = format!("`{name}` belongs to the level {level}, from v1.{since}");
        return document.problem(at, "this excludes nothing").with_help(help).as_warning();
    }
    let names = CONTROLS.map(|control| control.name);
    // The standard's own pages write names as `Host Ports`, and have one `Capabilities`.
    let squeezed = name.replace([' ', '-'], "").to_lowercase();
    let begun = |known: &&str| !squeezed.is_empty() && known.to_lowercase().starts_with(&squeezed);
    let mut guesses: Vec<_> = names.into_iter().filter(begun).collect();
    if guesses.is_empty() {
        guesses.extend(nearest(&squeezed, names));
    }
    let help = if guesses.is_empty() {
        format!("the controls are {}", names.join(", "))
    } else {
        format!("did you mean `{}`?", guesses.join("` or `"))
    };
    document.problem(at, format!("unknown Pod Security control `{name}`")).with_help(help)
}

fn compile_glob(pattern: &str) -> Result<Regex, String> {
    if pattern.is_empty() {
        return Err("it is empty".into());
    }
    let mut regex = String::from("^");
    for character in pattern.chars() {
        match character {
            '*' => regex.push_str(".*"),
            '?' => regex.push('.'),
            // Brackets hold a registry's IPv6 address.
            '.' | '[' | ']' => regex.extend(['\\', character]),
            'a'..='z' | 'A'..='Z' | '0'..='9' | '/' | ':' | '@' | '_' | '-' => {
                regex.push(character)
            }
            _ => return Err(format!("no image has {character:?} in its name")),
        }
    }
    regex.push('$');
    Regex::new(&regex).map_err(|error| error.to_string())
}
