//! Column values to domain values, and back.

use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::{Result, StoreError};
use crate::model::{Time, time_from_millis};

pub(super) trait Columns {
    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T>;
    fn parsed<T: FromStr<Err: ToString>>(&self, column: &str) -> Result<T>;
    fn time(&self, column: &str) -> Result<Time>;
    fn optional_time(&self, column: &str) -> Result<Option<Time>>;
    fn flag(&self, column: &str) -> Result<bool>;
}

impl Columns for AnyRow {
    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        serde_json::from_str(self.try_get(column)?).map_err(StoreError::damaged)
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
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("domain types have string keys")
}

/// `$first, $first+1, ...` for an `IN` list. sqlx's own builder writes `?`, which PostgreSQL refuses.
pub(super) fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}
