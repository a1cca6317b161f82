//! Column values to domain values, and back.

use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::{Result, StoreError};
use crate::model::{Time, UptimeLog, time_from_millis};

/// Typed reads of a row's columns.
pub(super) trait Columns {
    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T>;
    /// Reads JSON from a column in which null stands for the default.
    fn json_or_default<T: DeserializeOwned + Default>(&self, column: &str) -> Result<T>;
    fn parsed<T: FromStr<Err: ToString>>(&self, column: &str) -> Result<T>;
    fn time(&self, column: &str) -> Result<Time>;
    fn optional_time(&self, column: &str) -> Result<Option<Time>>;
    fn flag(&self, column: &str) -> Result<bool>;
    fn size(&self, column: &str) -> Result<usize>;
}

impl Columns for AnyRow {
    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        serde_json::from_str(self.try_get(column)?).map_err(StoreError::damaged)
    }

    fn json_or_default<T: DeserializeOwned + Default>(&self, column: &str) -> Result<T> {
        let json: Option<&str> = self.try_get(column)?;
        json.map_or(Ok(T::default()), serde_json::from_str).map_err(StoreError::damaged)
    }

    fn parsed<T: FromStr<Err: ToString>>(&self, column: &str) -> Result<T> {
        self.try_get::<&str, _>(column)?.parse().map_err(StoreError::damaged)
    }

    fn time(&self, column: &str) -> Result<Time> {
        Ok(time_from_millis(self.try_get(column)?))
    }

    fn optional_time(&self, column: &str) -> Result<Option<Time>> {
        Ok(self.try_get::<Option<i64>, _>(column)?.map(time_from_millis))
    }

    fn flag(&self, column: &str) -> Result<bool> {
        Ok(self.try_get::<i64, _>(column)? != 0)
    }

    fn size(&self, column: &str) -> Result<usize> {
        self.try_get::<i64, _>(column)?.try_into().map_err(StoreError::damaged)
    }
}

/// Reads each row. A damaged one is logged and left out, so that it cannot hold up the others.
pub(super) fn readable<T>(rows: &[AnyRow], read: impl Fn(&AnyRow) -> Result<T>) -> Vec<T> {
    let report = |row: &AnyRow, error: &StoreError| {
        let key = row.try_get::<&str, _>(0).unwrap_or_default();
        tracing::error!(key, "a damaged row is left out: {error}");
    };
    rows.iter().filter_map(|row| read(row).inspect_err(|error| report(row, error)).ok()).collect()
}

/// Returns how many rows make a page, going by their column `bytes`. The first always fits.
pub(super) fn rows_that_fit(rows: &[AnyRow]) -> Result<usize> {
    const PAGE_BYTES: usize = 1 << 20;
    let mut bytes = 0;
    for (at, row) in rows.iter().enumerate() {
        bytes += row.size("bytes")?;
        if at > 0 && bytes > PAGE_BYTES {
            return Ok(at);
        }
    }
    Ok(rows.len())
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("domain types have string keys")
}

/// Returns `$first, $first+1, ...`. sqlx's own builder writes `?`, which PostgreSQL refuses.
pub(super) fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}

/// Returns `count` ids, the given ones over and over, so that one prepared statement serves every length.
pub(super) fn padded(ids: &[impl AsRef<str>], count: usize) -> impl Iterator<Item = &str> {
    ids.iter().map(AsRef::as_ref).cycle().take(count)
}

/// Returns a value that could be read, and reports one that could not.
pub(super) fn unless_damaged<T>(id: &str, value: Result<T>) -> Option<T> {
    value.inspect_err(|error| tracing::error!(id, "{error}; it will be rebuilt")).ok()
}

pub(super) fn uptime_from(row: &AnyRow) -> Result<UptimeLog> {
    postcard::from_bytes(row.try_get("uptime")?).map_err(StoreError::damaged)
}
