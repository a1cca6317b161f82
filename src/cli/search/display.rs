//! What `search` and `show` share in their output.

use comfy_table::{ContentArrangement, Table, presets};

use crate::cli::terminal::plain;
use crate::model::{Placement, SeenBy, SignatureStatus};

/// Lays rows out in columns, wrapped if a width is given. Every cell is treated as untrusted text.
pub(super) fn table(
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
    width: Option<u16>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    if let Some(width) = width {
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
    }
    table.add_rows(
        rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(|cell| plain(&cell)))),
    );
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// Names a signature's state. A valid one by someone else's key must not read like the publisher's.
pub(super) fn trust(status: SignatureStatus, verified: bool) -> String {
    match status {
        SignatureStatus::Valid if verified => "verified".to_owned(),
        SignatureStatus::Valid => "signed, not verified".to_owned(),
        other => other.to_string(),
    }
}

/// Names a listing's team, and says if nobody else sees the listing. It is empty if there is none.
pub(super) fn team(placement: &Placement) -> String {
    let note = if placement.visibility == SeenBy::Team { " (team only)" } else { "" };
    placement.team.as_ref().map(|team| format!("{team}{note}")).unwrap_or_default()
}
