//! Lists the migrations, which are embedded in the binary. sqlx's own macro for that would have a
//! release build compile SQLite, AWS-LC and all of sqlx a second time.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=migrations");
    let mut list = String::new();
    for file in fs::read_dir("migrations")? {
        let name = file?.file_name();
        let Some(name) = name.to_str().and_then(|name| name.strip_suffix(".sql")) else { continue };
        let (number, description) = name.split_once('_').ok_or("a migration has no number")?;
        let (number, description) = (number.parse::<i64>()?, description.replace('_', " "));
        let sql = fs::read_to_string(format!("migrations/{name}.sql"))?;
        list += &format!("({number}, {description:?}, {sql:?}),");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("migrations.rs"), format!("[{list}]"))?)
}
