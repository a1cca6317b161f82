//! Checking the JWTs that programs send as bearer tokens.

use std::sync::Arc;

use super::claims::printable;
use super::provider::{IdentityProvider, KeyLocation};
use super::{Assertion, SsoError, TokenSettings};
use crate::model::Clock;
use crate::verify::Jwt;

/// The issuers of `[[tokens]]`.
pub struct BearerTokens {
    issuers: Vec<(TokenSettings, Arc<IdentityProvider>)>,
    clock: Clock,
}

impl BearerTokens {
    /// Sets the issuers up, without contacting any.
    pub fn new(tables: &[TokenSettings], clock: &Clock) -> anyhow::Result<Self> {
        let with_provider = |table: &TokenSettings| {
            let keys = match (table.jwks_url.clone(), table.jwks_file.clone()) {
                (Some(url), _) => KeyLocation::Url(url),
                (_, Some(file)) => KeyLocation::File(file),
                _ => KeyLocation::Discovered,
            };
            let (ca_file, token) = (table.ca_file.as_ref(), table.bearer_token_file.clone());
            Ok((table.clone(), IdentityProvider::new(&table.issuer, keys, ca_file, token, clock)?))
        };
        let issuers = tables.iter().map(with_provider).collect::<anyhow::Result<_>>()?;
        Ok(Self { issuers, clock: clock.clone() })
    }

    /// Returns whether any issuer is configured.
    pub fn has_issuers(&self) -> bool {
        !self.issuers.is_empty()
    }

    /// Returns what a token proves. In a request to the MCP server, `mcp_url` is that server's
    /// address, which MCP clients ask for as their audience.
    pub async fn verify(&self, jwt: Jwt<'_>, mcp_url: Option<&str>) -> Result<Assertion, SsoError> {
        let (now, issuer, audiences) = (self.clock.now(), jwt.text("iss"), jwt.audiences());
        jwt.check_form(now).map_err(SsoError::token)?;
        let mut refusal = SsoError::token(format_args!(
            "is from `{}`, which is not an issuer that this registry trusts",
            printable(issuer)
        ));
        let mut was_for_us = false;
        // An issuer can have a table for each audience, and two clusters can share a name.
        for (table, provider) in self.issuers.iter().filter(|(table, _)| table.issuer == issuer) {
            let resource = mcp_url.filter(|_| table.is_for_mcp());
            if audiences.iter().any(|&it| it == table.audience || Some(it) == resource) {
                let Err(error) = provider.check_signature(&jwt).await else {
                    let issued_at = jwt.time("iat").unwrap_or(now).min(now);
                    let ends_at = jwt.time("exp").unwrap_or(now);
                    return Ok(Assertion {
                        claims: jwt.claims,
                        route: "token",
                        issued_at,
                        ends_at,
                    });
                };
                (refusal, was_for_us) = (error, true);
            } else if !was_for_us {
                refusal = SsoError::token(format_args!(
                    "has the audience `{}`, and this registry's is `{}`",
                    printable(&audiences.join(", ")),
                    table.audience
                ));
            }
        }
        Err(refusal)
    }
}
