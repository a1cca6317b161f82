//! Finding listings by the name of a label.

use sqlx::Row;
use sqlx::any::AnyRow;
use url::Url;

use super::record::placement_from;
use super::rows::{Columns, readable};
use super::{Result, Store};
use crate::model::{Placement, Visibility};

/// A listing that has a label, without its card.
#[derive(Clone, Debug)]
pub struct LabelledListing {
    pub id: String,
    pub card_url: Url,
    pub placement: Placement,
    /// The label's value.
    pub value: String,
}

impl Store {
    /// Returns the listings that have a team and a label of this name, and are not withdrawn.
    pub async fn team_listings_with_label(
        &self,
        visibility: &Visibility,
        name: &str,
    ) -> Result<Vec<LabelledListing>> {
        let sql = "SELECT id, card_url, placement FROM listings WHERE team IS NOT NULL \
            AND state NOT IN ('delisted', 'hidden') AND placement LIKE $1";
        let rows = sqlx::query(sql).bind(format!("%\"{name}\":%")).fetch_all(&self.readers).await?;
        let read = |row: &AnyRow| {
            let (id, card_url) = (row.try_get("id")?, row.parsed("card_url")?);
            let placement = placement_from(row)?;
            let value = placement.labels.get(name).map(str::to_owned);
            Ok(value.map(|value| LabelledListing { id, card_url, placement, value }))
        };
        let listings = readable(&rows, read).into_iter().flatten();
        Ok(listings.filter(|listing| visibility.sees(&listing.placement)).collect())
    }
}
