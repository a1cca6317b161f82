//! Domain types shared by every stage. No I/O, and no import from the rest of the crate.

mod admin;
mod card;
mod clock;
pub mod format;
mod health;
mod history;
mod keyed_semaphore;
mod listing;
mod ownership;
mod principal;
mod report;
pub mod search;
mod secret;
mod shares;
mod site;
mod stored;
mod text;
mod uptime;

pub use admin::*;
pub use card::*;
pub use clock::*;
pub use health::*;
pub use history::*;
pub use keyed_semaphore::*;
pub use listing::*;
pub use ownership::*;
pub use principal::*;
pub use report::*;
pub use secret::*;
pub use shares::*;
pub use site::*;
pub use stored::*;
pub use text::*;
pub use uptime::*;

/// Declares an enum of fixed words, spelled the same in JSON, query strings, SQL and pages.
macro_rules! word_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* }) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash,
            serde::Serialize, serde::Deserialize, utoipa::ToSchema,
            strum::Display, strum::EnumString, strum::IntoStaticStr,
            strum::VariantNames, strum::VariantArray,
        )]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
        $(#[$meta])*
        pub enum $name { $($body)* }

        impl $name {
            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }
    };
}
pub(crate) use word_enum;
