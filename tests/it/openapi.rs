//! The OpenAPI document is a snapshot, so that every change to the API shows in review.

use similar::TextDiff;

use crate::support::TestApp;

const SNAPSHOT: &str = "docs/openapi.json";

#[tokio::test]
async fn the_served_document_matches_its_snapshot() {
    let mut document = TestApp::start().await.get("/openapi.json").await.expect(200);
    // The order in which routes and members are declared is no part of the API.
    document.sort_all_objects();
    let served = format!("{document:#}\n");
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(SNAPSHOT, &served).unwrap();
    }
    let committed = std::fs::read_to_string(SNAPSHOT).unwrap();
    assert!(
        served == committed,
        "The OpenAPI document changed:\n\n{}\nIf that is intended, run this and commit {SNAPSHOT}:\n\n    \
         UPDATE_SNAPSHOTS=1 cargo test --test it openapi\n",
        TextDiff::from_lines(&committed, &served)
            .unified_diff()
            .context_radius(6)
            .header(SNAPSHOT, "served")
    );
}
