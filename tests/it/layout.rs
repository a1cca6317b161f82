//! The code keeps to the table of modules in `docs/architecture.md`.

use regex::Regex;

use crate::support::sources_under;

#[test]
fn imports_flow_down_the_documented_table() {
    let row = Regex::new(r"(?m)^\| `(\w+)` \|[^|]*\|([^|]*)\|([^|]*)\|$").unwrap();
    let rows: Vec<[&str; 3]> = row
        .captures_iter(include_str!("../../docs/architecture.md"))
        .map(|row| row.extract().1)
        .collect();
    let declared = include_str!("../../src/lib.rs").matches("pub mod ").count();
    assert_eq!(rows.len(), declared);

    for (at, [module, imports, _]) in rows.iter().enumerate() {
        let source = sources_under(&format!("src/{module}"));
        for (other_at, [other, _, sole_user_of]) in
            rows.iter().enumerate().filter(|(other_at, _)| *other_at != at)
        {
            let takes_all_below = imports.contains("everything") || imports.contains("all below");
            let may_import =
                other_at > at && takes_all_below != imports.contains(&format!("`{other}`"));
            assert!(
                may_import || !source.contains(&format!("crate::{other}")),
                "{module} imports {other}"
            );
            for library in
                sole_user_of.split(',').map(str::trim).filter(|library| !library.is_empty())
            {
                assert!(
                    !source.contains(&format!("{}::", library.replace('-', "_"))),
                    "{module} uses {library}"
                );
            }
        }
    }
}
