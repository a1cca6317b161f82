//! The parameters with which lists are paged.

use serde::Deserialize;
use utoipa::IntoParams;

/// Pages a list whose answer has a `nextCursor`.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CursorQuery {
    /// The `nextCursor` of the page before.
    pub cursor: Option<String>,
}

/// Pages a list whose answer is an array.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OffsetQuery {
    /// How many entries to skip. A page has at most 200.
    #[serde(default)]
    pub offset: u32,
}
