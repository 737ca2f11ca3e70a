//! Records in a database file, for a process without a cluster.
//!
//! One process has the file at a time, so the mirror is always up to date, and answers reads.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use redb::{Database, ReadableTable, TableDefinition};

use super::Error;
use super::mirror::Mirror;
use super::model::{Id, Record, Stored};
use super::storage::{Fault, Storage, Write};

const FORMAT: u64 = 1;
/// The version of a store that was never written. Zero means "none" in the protocol.
const FIRST_VERSION: u64 = 1;
/// Everything is in the mirror too, so the cache serves only writes.
const CACHE_BYTES: usize = 4 << 20;

/// `format`, and the last `version`.
const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
/// From capability and key to version, expiry or zero, and value.
const ENTRIES: TableDefinition<(&str, &str), (u64, u64, &str)> = TableDefinition::new("entries");

type Failure = Box<dyn std::error::Error>;

pub(super) struct Embedded(Arc<File>);

struct File {
    path: PathBuf,
    mirror: Arc<Mirror>,
    database: Mutex<Option<Database>>,
}

impl Embedded {
    pub fn new(path: PathBuf, mirror: Arc<Mirror>) -> Self {
        Self(Arc::new(File { path, mirror, database: Mutex::default() }))
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&File, &mut Option<Database>) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let file = self.0.clone();
        let task = tokio::task::spawn_blocking(move || {
            work(&file, &mut file.database.lock().unwrap_or_else(PoisonError::into_inner))
        });
        task.await.unwrap_or_else(|_| Err(Fault::Failed(self.0.unusable("it is damaged"))))
    }
}

#[async_trait]
impl Storage for Embedded {
    async fn open(&self) -> Result<(), Fault> {
        // Whoever holds the lock is opening it or writing, and then there is a version.
        let is_open = self.0.database.try_lock().map_or(true, |database| database.is_some());
        if is_open && self.0.mirror.version() > 0 {
            return Ok(());
        }
        self.blocking(|file, database| {
            if file.path.try_exists().map_err(|error| Fault::Failed(file.unusable(error)))? {
                file.open(database)?;
            } else if file.mirror.version() == 0 {
                file.mirror.fill(BTreeMap::new(), FIRST_VERSION);
            }
            Ok(())
        })
        .await
    }

    async fn read(&self, id: &Id) -> Result<Option<Stored>, Fault> {
        self.open().await?;
        Ok(self.0.mirror.latest(id))
    }

    async fn write(&self, write: &Write) -> Result<u64, Fault> {
        let write = write.clone();
        self.blocking(move |file, database| {
            let opened = file.open(database)?;
            if file.mirror.latest(&write.id).map(|stored| stored.version) != write.expected {
                return Err(Fault::Conflict);
            }
            let version = file.mirror.version() + 1;
            if let Err(error) = commit(opened, &write, version) {
                // Opening it again repairs it, and shows whether the write was made.
                *database = None;
                let cause = file.unusable(error).to_string();
                return Err(Fault::Failed(Error::Ambiguous(cause)));
            }
            let Write { id, record, stamps, .. } = write;
            file.mirror.apply(id, record.map(|record| Stored { record, version, stamps }), version);
            Ok(version)
        })
        .await
    }

    async fn absent_at(&self, id: &Id) -> Result<u64, Fault> {
        Ok(self.0.mirror.scan(Some(&id.capability), &id.key, |entries, version| {
            let again = entries.next().filter(|(found, _)| *found == id);
            again.map_or(version, |(_, stored)| stored.version.saturating_sub(1))
        }))
    }

    async fn catch_up(&self, _: Option<&str>) -> Result<u64, Fault> {
        Ok(self.0.mirror.version())
    }
}

impl File {
    fn open<'a>(&self, database: &'a mut Option<Database>) -> Result<&'a Database, Fault> {
        let opened = match database.take() {
            Some(opened) => opened,
            None => self.load().map_err(|error| Fault::Failed(self.unusable(error)))?,
        };
        Ok(database.insert(opened))
    }

    fn load(&self) -> Result<Database, Failure> {
        if let Some(folder) = self.path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        // Values may be secrets.
        OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path)?;
        let database = match Database::builder().set_cache_size(CACHE_BYTES).create(&self.path) {
            Err(redb::DatabaseError::DatabaseAlreadyOpen) => Err("another process has it open")?,
            opened => opened?,
        };
        let (entries, version) = read_all(&database)?;
        tracing::info!(file = %self.path.display(), keys = entries.len(), "opened the store");
        if version != self.mirror.version() {
            self.mirror.fill(entries, version);
        }
        Ok(database)
    }

    fn unusable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Unavailable(format!(
            "cannot use the store's file {}: {cause}; mend that, or give another --store-file",
            self.path.display()
        ))
    }
}

fn read_all(database: &Database) -> Result<(BTreeMap<Id, Stored>, u64), Failure> {
    // Unlike a read, it finds empty tables in a new file. It is never committed.
    let transaction = database.begin_write()?;
    let meta = transaction.open_table(META)?;
    if let Some(format) = meta.get("format")?.map(|it| it.value()).filter(|it| *it != FORMAT) {
        Err(format!("it has format {format}, and this Postern knows only {FORMAT}"))?;
    }
    let version = meta.get("version")?.map_or(FIRST_VERSION, |version| version.value());
    let mut entries = BTreeMap::new();
    for row in transaction.open_table(ENTRIES)?.iter()? {
        let (id, stored) = row?;
        let ((capability, key), (version, expires, value)) = (id.value(), stored.value());
        let record = Record { value: value.into(), expires: Some(expires).filter(|at| *at > 0) };
        entries
            .insert(Id::new(capability, key), Stored { record, version, stamps: Arc::default() });
    }
    Ok((entries, version))
}

fn commit(database: &Database, write: &Write, version: u64) -> Result<(), Failure> {
    let transaction = database.begin_write()?;
    {
        let mut meta = transaction.open_table(META)?;
        meta.insert("format", FORMAT)?;
        meta.insert("version", version)?;
        let mut entries = transaction.open_table(ENTRIES)?;
        let id = (&*write.id.capability, &*write.id.key);
        match &write.record {
            Some(record) => {
                entries.insert(id, (version, record.expires.unwrap_or(0), &*record.value))?
            }
            None => entries.remove(id)?,
        };
    }
    Ok(transaction.commit()?)
}
