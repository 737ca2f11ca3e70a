//! Reads from `/proc` what an engine's processes use.

use std::time::Duration;

use anyhow::{Context, Result};

/// Some processes and all their descendants.
pub struct Family(Vec<u32>);

impl Family {
    pub fn of(roots: impl IntoIterator<Item = u32>) -> Result<Self> {
        let entries = std::fs::read_dir("/proc").context("the benchmark needs Linux's /proc")?;
        let ids = entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let parents: Vec<_> =
            ids.filter_map(|id| Some((id, Stat::read(id).ok()?.parent))).collect();
        let mut members: Vec<u32> = roots.into_iter().collect();
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            let children = parents.iter().filter(|(_, parent)| *parent == u64::from(member));
            members.extend(children.map(|(child, _)| child));
            next += 1;
        }
        Ok(Self(members))
    }

    /// User and system time so far, of all threads and of children that have ended.
    pub fn cpu(&self) -> Result<Duration> {
        let ticks = self.sum(|stat| stat.ticks)? as f64;
        Ok(Duration::from_secs_f64(ticks / rustix::param::clock_ticks_per_second() as f64))
    }

    pub fn resident_bytes(&self) -> Result<u64> {
        Ok(self.sum(|stat| stat.resident_pages)? * rustix::param::page_size() as u64)
    }

    fn sum(&self, figure: fn(&Stat) -> u64) -> Result<u64> {
        self.0.iter().map(|&id| Ok(figure(&Stat::read(id)?))).sum()
    }
}

struct Stat {
    parent: u64,
    ticks: u64,
    resident_pages: u64,
}

impl Stat {
    fn read(id: u32) -> Result<Self> {
        let text = std::fs::read_to_string(format!("/proc/{id}/stat"));
        let text = text.with_context(|| format!("process {id} has ended"))?;
        // The second field is the name, which may hold anything. Numbers are those of proc_pid_stat(5).
        let fields: Vec<_> =
            text.rsplit(')').next().unwrap_or_default().split_whitespace().collect();
        let field = |number: usize| -> Result<u64> {
            Ok(fields.get(number - 3).context("a line of /proc is too short")?.parse()?)
        };
        let ticks = (14..=17).map(field).sum::<Result<_>>()?;
        Ok(Self { parent: field(4)?, ticks, resident_pages: field(24)? })
    }
}
