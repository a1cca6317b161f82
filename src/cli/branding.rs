//! The arguments that give the website its own name and pages.

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use crate::registry::{Branding, DEFAULT_NAME};

const MAX_NAME_CHARACTERS: usize = 60;

/// The options for the website.
#[derive(Args)]
pub struct BrandingArgs {
    /// The directory's name, on every page and in its feeds
    #[arg(long, env = "AGENTDEX_SITE_NAME", value_name = "NAME", default_value = DEFAULT_NAME, value_parser = parse_name, help_heading = "Website")]
    site_name: String,

    /// A folder with any of about.md, terms.md and privacy.md, which are read at the start
    #[arg(long, env = "AGENTDEX_SITE_PAGES", value_name = "DIR", help_heading = "Website")]
    site_pages: Option<PathBuf>,
}

impl BrandingArgs {
    /// Reads the pages, and returns them with the name.
    pub fn read(self) -> anyhow::Result<Branding> {
        let pages = self.site_pages.map(|folder| {
            Branding::read_pages(&folder)
                .with_context(|| format!("--site-pages {}", folder.display()))
        });
        Ok(Branding { name: self.site_name, pages: pages.transpose()?.unwrap_or_default() })
    }
}

fn parse_name(typed: &str) -> Result<String, String> {
    let name = typed.trim();
    let has_fitting_length = (1..=MAX_NAME_CHARACTERS).contains(&name.chars().count());
    if has_fitting_length && !name.contains(char::is_control) {
        Ok(name.to_owned())
    } else {
        Err(format!("it must be one line of 1 to {MAX_NAME_CHARACTERS} characters"))
    }
}
