//! Random expressions from `grammar.txt`, and random objects for them to read.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

const MAX_DEPTH: usize = 3;

pub struct Generator {
    random: fastrand::Rng,
    rules: BTreeMap<&'static str, Vec<&'static str>>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        for line in include_str!("grammar.txt")
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let (name, choices) = line.split_once(" = ").expect(line);
            rules.entry(name).or_default().extend(choices.split(" ¦ "));
        }
        Self { random: fastrand::Rng::with_seed(seed), rules }
    }

    pub fn expression(&mut self) -> String {
        self.expand("_start", 0, &[])
    }

    pub fn object(&mut self) -> Json {
        let text = self.expand("_object", 0, &[]);
        json!({"spec": serde_json::from_str::<Json>(&text).expect(&text)})
    }

    /// `scope` holds the types that a macro has bound a variable of, named `v_TYPE`.
    fn expand(&mut self, name: &str, depth: usize, scope: &[&str]) -> String {
        let is_text = name.starts_with('_');
        if !is_text && depth > 0 {
            match self.random.u8(..100) {
                0 => return self.expand("_stranger", 0, &[]),
                1..5 => return format!("dyn({})", self.expand("_stranger", 0, &[])),
                5..55 if scope.contains(&name) => return format!("v_{name}"),
                _ => {}
            }
        }
        let is_leaf =
            |choice: &&str| choice.split('`').skip(1).step_by(2).all(|hole| hole.starts_with('_'));
        let wants_leaf = self.random.usize(..MAX_DEPTH) < depth;
        let choices: Vec<&str> = self.rules[name]
            .iter()
            .copied()
            .filter(|choice| is_text || is_leaf(choice) == wants_leaf)
            .collect();
        let choice = self.random.choice(choices).unwrap_or(self.rules[name][0]);
        let filled: String = (choice.split('`').enumerate())
            .map(|(index, part)| {
                let mut words = part.split(' ');
                match words.next().filter(|_| index % 2 == 1) {
                    Some(hole) => self.expand(
                        hole,
                        depth + usize::from(!is_text),
                        &words.chain(scope.iter().copied()).collect::<Vec<_>>(),
                    ),
                    None => part.replace('∅', ""),
                }
            })
            .collect();
        if is_text || is_leaf(&choice) || depth == 0 { filled } else { format!("({filled})") }
    }
}
