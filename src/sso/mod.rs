//! Single sign-on: people sign in at an OpenID provider, programs show a JWT, and grants turn the
//! claims of both into rights. It contacts only the providers that the operator configures.

mod bearer;
mod claims;
mod code_flow;
mod error;
mod grants;
mod provider;
mod provider_client;
mod settings;

pub use bearer::BearerTokens;
pub use claims::{Assertion, LAPSE_TIME};
pub use code_flow::{CodeFlow, FlowSecret, ProviderAnswer};
pub use error::SsoError;
pub use grants::{Grant, Grants};
pub use settings::{SignInSettings, SsoSettings, TokenSettings};
