//! Measures several servers fairly.

use anyhow::{Context, Result};

use crate::engine::Running;
use crate::load::{self, Load, Measurement};
use crate::progress;
use crate::workload::Review;

#[derive(Clone, Copy)]
pub struct Rounds {
    pub count: u16,
    pub load: Load,
}

impl Rounds {
    /// Gives each cell's median. After a warm-up, they take turns within each round, so that a
    /// change in the machine's load touches them alike.
    pub fn measure(self, cells: &[(&Running, &Review)]) -> Result<Vec<Measurement>> {
        let mut measured = vec![Vec::new(); cells.len()];
        for round in 0..=self.count {
            let warming = round == 0;
            progress(&if warming { "warming up".into() } else { format!("round {round}") });
            for (&(running, review), rounds) in cells.iter().zip(&mut measured) {
                let (engine, case) = (running.engine, review.case);
                let turns = if warming { engine.warm_up_turns() } else { 1 };
                let load = Load { duration: self.load.duration * turns, ..self.load };
                let measurement = load::run(running, review, load);
                let measurement =
                    measurement.with_context(|| format!("{engine} failed on {case}"))?;
                rounds.extend((!warming).then_some(measurement));
            }
        }
        Ok(measured.iter().map(|rounds| Measurement::median(rounds)).collect())
    }
}
