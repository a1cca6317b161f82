//! The code keeps to the table of modules in `docs/architecture.md`, has no import cycles, and
//! documents its public items. The docs have no dead link.

use std::path::Path;

use regex::Regex;
use tempfile::TempDir;

use crate::source_tree::SourceTree;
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

#[test]
fn no_files_import_each_other_in_a_circle() {
    let cycles = SourceTree::read(Path::new("src")).cycles();
    assert!(
        cycles.is_empty(),
        "Each arrow is an import, with one name that causes it:\n{}",
        cycles.join("\n")
    );
}

/// The `missing_docs` lint would also demand a comment on every field and variant.
#[test]
fn every_public_type_function_and_constant_has_a_doc_comment() {
    let missing = SourceTree::read(Path::new("src")).undocumented;
    assert!(missing.is_empty(), "These need a doc comment:\n{}", missing.join("\n"));
}

#[test]
fn links_between_the_docs_lead_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor_of = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let files = [".", "docs"].into_iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let pages = files.map(|file| file.unwrap().path());
    for page in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |anchor: regex::Match| {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor.as_str())
            };
            let leads_there = target.exists() && found.get(2).is_none_or(has_heading);
            assert!(leads_there, "{} has the dead link {}", page.display(), &found[0]);
        }
    }
}

fn tree_of(files: &[(&str, &str)]) -> SourceTree {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    SourceTree::read(folder.path())
}

#[test]
fn a_cycle_is_found_however_the_import_is_written() {
    let cycles = |b: &str| {
        tree_of(&[
            ("lib.rs", "mod m;"),
            ("m/mod.rs", "mod a; mod b; pub use a::A; pub use b::*;"),
            ("m/a.rs", "use super::B; pub struct A(B);"),
            ("m/b.rs", &format!("pub struct B; {b}")),
        ])
        .cycles()
    };
    assert_eq!(cycles(""), [""; 0]);
    for import in [
        "use crate::m::{a::{A as Other}};",
        "fn f(_: super::A) {}",
        "use super::*; fn f(_: A) {}",
        "use super::a::{self}; fn f() { a::A::new(); }",
        "fn f() { vec![crate::m::A::new()]; }",
    ] {
        assert_eq!(cycles(import), ["m/a.rs -(B)-> m/b.rs -(A)-> m/a.rs"], "{import}");
    }
}

#[test]
fn a_parent_that_uses_its_child_may_not_be_used_by_it() {
    let tree = tree_of(&[
        ("lib.rs", "mod child; pub use child::Child; pub struct Parent(Child);"),
        ("child.rs", "pub struct Child(Box<crate::Parent>);"),
    ]);
    assert_eq!(tree.cycles(), ["child.rs -(Parent)-> lib.rs -(Child)-> child.rs"]);
}

#[test]
fn fields_variants_and_private_items_need_no_doc_comment() {
    let source =
        "#[doc = \"A.\"] pub struct A { pub field: u8 } pub enum B { Variant } fn private() {}
        impl A { pub fn method() {} fn helper() {} } pub const C: u8 = 0;";
    assert_eq!(
        tree_of(&[("lib.rs", source)]).undocumented,
        ["lib.rs: B", "lib.rs: method", "lib.rs: C"]
    );
}
