//! The `[[grants]]` tables: which claims give which rights.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::claims::{printable, scalar_text};
use super::{Assertion, SsoError};
use crate::model::{Account, ClaimValues, Credential, Labels, Rights, Scope, Team};

/// How many of a claim's values a refusal repeats.
const VALUES_SHOWN: usize = 10;

/// The rights of those callers from one issuer who have certain claims.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "GrantTable")]
pub struct Grant {
    issuer: String,
    /// Claims with their values, of which a caller needs all.
    conditions: Vec<(String, String)>,
    scope: Scope,
    team: Option<Team>,
    labels: Labels,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GrantTable {
    issuer: String,
    claim: Option<String>,
    value: Option<Value>,
    #[serde(default)]
    claims: Map<String, Value>,
    scope: Scope,
    team: Option<Team>,
    #[serde(default)]
    labels: Labels,
}

impl TryFrom<GrantTable> for Grant {
    type Error = String;

    fn try_from(table: GrantTable) -> Result<Self, String> {
        let GrantTable { issuer, claim, value, claims, scope, team, labels } = table;
        if claim.is_some() != value.is_some() {
            return Err("a grant's `claim` and `value` go together".to_owned());
        } else if scope == Scope::Admin && team.is_some() {
            return Err("`admin` covers the whole registry; a team takes `publish`".to_owned());
        } else if scope == Scope::Admin && !labels.is_empty() {
            return Err("an admin sees every listing, so `labels` cannot confine one".to_owned());
        }
        let mut conditions = Vec::new();
        for (claim, value) in claim.zip(value).into_iter().chain(claims) {
            add_conditions(claim, value, &mut conditions)?;
        }
        if conditions.is_empty() {
            return Err("a grant needs `claim` and `value`, or `claims`".to_owned());
        }
        Ok(Self { issuer, conditions, scope, team, labels })
    }
}

/// TOML makes tables of a name with dots that is not in quotes, so those are joined again.
fn add_conditions(
    claim: String,
    value: Value,
    to: &mut Vec<(String, String)>,
) -> Result<(), String> {
    if let Value::Object(members) = value {
        let mut members = members.into_iter();
        return members
            .try_for_each(|(name, it)| add_conditions(format!("{claim}.{name}"), it, to));
    }
    let value = scalar_text(&value).filter(|value| !value.is_empty());
    let fault = || format!("the claim `{claim}` needs one value; write a grant for each");
    to.push((claim.clone(), value.ok_or_else(fault)?));
    Ok(())
}

impl Grant {
    /// Returns whose callers it is for.
    pub(super) fn issuer(&self) -> &str {
        &self.issuer
    }

    fn matches(&self, claims: &ClaimValues) -> bool {
        let holds = |(claim, value): &(String, String)| {
            claims.get(claim).is_some_and(|values| values.contains(value))
        };
        self.conditions.iter().all(holds)
    }
}

/// All grants. A caller gets the widest scope and every team of those that match, and is confined
/// by the labels of each.
#[derive(Clone, Debug, Default)]
pub struct Grants(Vec<Grant>);

impl Grants {
    pub(super) fn new(grants: Vec<Grant>) -> Self {
        Self(grants)
    }

    fn of<'g>(&'g self, issuer: &'g str) -> impl Iterator<Item = &'g Grant> {
        self.0.iter().filter(move |grant| grant.issuer == issuer)
    }

    /// Returns the names of the claims that an issuer's grants look at.
    pub(super) fn claims_of<'g>(&'g self, issuer: &'g str) -> BTreeSet<&'g str> {
        self.of(issuer).flat_map(|grant| &grant.conditions).map(|(claim, _)| &**claim).collect()
    }

    /// Returns the account that an assertion describes, whether or not it has any rights.
    pub fn account(&self, assertion: &Assertion) -> Account {
        let (issuer, mut kept) = (assertion.issuer(), ClaimValues::new());
        let read = |claim: &str| (claim.to_owned(), assertion.values(claim));
        let held: ClaimValues = self.claims_of(issuer).into_iter().map(read).collect();
        for (claim, value) in self.of(issuer).flat_map(|grant| &grant.conditions) {
            if held[claim].contains(value) {
                kept.entry(claim.clone()).or_default().insert(value.clone());
            }
        }
        // A grant that could not be looked at might have confined the caller.
        let confines_unseen = |grant: &Grant| {
            !grant.labels.is_empty() && grant.conditions.iter().any(|it| assertion.omits(&it.0))
        };
        if self.of(issuer).any(confines_unseen) {
            kept.clear();
        }
        assertion.account(kept)
    }

    /// Returns an account's rights, which are none if no grant matches or their labels clash.
    pub fn rights(&self, account: &Account) -> Option<Rights> {
        self.merged(account).ok().flatten()
    }

    /// Returns the credential of an assertion's account, or says why it has none.
    pub fn credential(
        &self,
        assertion: &Assertion,
        account: Account,
    ) -> Result<Credential, SsoError> {
        let why = match self.merged(&account) {
            Ok(Some(rights)) => return Ok(Credential::Account { account: account.into(), rights }),
            Ok(None) => self.omission(assertion).unwrap_or_else(|| self.mismatch(assertion)),
            Err(clash) => format!("Its grants contradict each other: {clash}."),
        };
        let name = account.name;
        Err(SsoError::NotGranted(format!("This registry gives no access to {name}. {why}")))
    }

    /// Says so if the provider left out a claim that a grant looks at.
    pub fn omission(&self, assertion: &Assertion) -> Option<String> {
        let claims = self.claims_of(assertion.issuer());
        let claim = claims.into_iter().find(|claim| assertion.omits(claim))?;
        Some(format!(
            "The account has too many {claim} to fit in a token, so the provider left `{claim}` \
             out, and grants that look at it give nothing. The operator can have the provider send \
             only the groups that are assigned to this application, or grant by application role."
        ))
    }

    /// It repeats the caller's own claims, and never a value that a grant wants.
    fn mismatch(&self, assertion: &Assertion) -> String {
        let describe = |claim: &str| {
            let values = assertion.values(claim);
            let shown = values.iter().take(VALUES_SHOWN).map(|it| format!("{:?}", printable(it)));
            let shown = Vec::from_iter(shown).join(", ");
            match values.len() {
                0 => format!("no `{claim}`"),
                1..=VALUES_SHOWN => format!("`{claim}` {shown}"),
                all => format!("`{claim}` {shown} and {} more", all - VALUES_SHOWN),
            }
        };
        match &Vec::from_iter(self.claims_of(assertion.issuer()).into_iter().map(describe))[..] {
            [] => "There is no grant for this issuer. Ask the operator for one.".to_owned(),
            sent => format!(
                "No grant matches what the provider sent: {}. Ask the operator for access.",
                sent.join("; ")
            ),
        }
    }

    fn merged(&self, account: &Account) -> Result<Option<Rights>, String> {
        let matching = || self.of(&account.issuer).filter(|grant| grant.matches(&account.claims));
        let Some(scope) = matching().map(|grant| grant.scope).max() else { return Ok(None) };
        let mut rights = Rights { scope, teams: Default::default(), labels: Labels::default() };
        for grant in matching() {
            if let Some(team) = &grant.team {
                let held = rights.teams.entry(team.clone()).or_insert(grant.scope);
                *held = grant.scope.max(*held);
            }
            if scope != Scope::Admin {
                grant.labels.iter().try_for_each(|(name, it)| rights.labels.insert(name, it))?;
            }
        }
        Ok(Some(rights))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Returns the rights that these claims get from these grants, as JSON, or the refusal.
    fn granted(grants: &[Value], mut claims: Value) -> Result<Value, String> {
        let read = |grant: &Value| {
            let mut grant = grant.clone();
            grant["issuer"] = json!("i");
            serde_json::from_value(grant).unwrap()
        };
        (claims["iss"], claims["sub"]) = (json!("i"), json!("s"));
        let (claims, at) = (claims.as_object().unwrap().clone(), Default::default());
        let assertion = Assertion { claims, route: "token", issued_at: at, ends_at: at };
        let grants = Grants(grants.iter().map(read).collect());
        let credential = grants.credential(&assertion, grants.account(&assertion));
        credential.map(|it| json!(it.rights())).map_err(|error| error.to_string())
    }

    #[test]
    fn a_claim_is_found_in_every_shape_that_providers_send() {
        for (claim, value, claims, matches) in [
            ("groups", "a", json!({"groups": "a"}), true),
            ("groups", "a", json!({"groups": ["b", "a"]}), true),
            ("groups", "a", json!({"groups": ["A", "ab", "/a", "a b", {"a": "a"}]}), false),
            ("groups", "a", json!({"groups": "a b"}), false),
            ("scp", "a", json!({"scp": "b a"}), true),
            ("id", "7", json!({"id": 7}), true),
            ("realm_access.roles", "a", json!({"realm_access": {"roles": ["a"]}}), true),
            ("https://a.example/g", "a", json!({"https://a.example/g": ["a"]}), true),
            ("kubernetes.io.namespace", "a", json!({"kubernetes.io": {"namespace": "a"}}), true),
            ("email", "a", json!({"email": "a", "email_verified": true}), true),
            ("email", "a", json!({"email": "a", "email_verified": false}), false),
            ("email", "a", json!({"email": "a", "email_verified": "False"}), false),
        ] {
            let grant = json!({"claim": claim, "value": value, "scope": "read"});
            assert_eq!(granted(&[grant], claims.clone()).is_ok(), matches, "{claims}");
        }
    }

    #[test]
    fn a_grant_with_several_claims_needs_them_all() {
        let grant = [json!({"claims": {"a": 1, "b": {"c": "x"}}, "scope": "read"})];
        assert!(granted(&grant, json!({"a": "1", "b": {"c": "x"}})).is_ok());
        let refusal = granted(&grant, json!({"a": "1"})).unwrap_err();
        assert!(refusal.contains("`a` \"1\"; no `b.c`") && !refusal.contains('x'), "{refusal}");
    }

    #[test]
    fn teams_keep_their_own_scopes_and_every_label_confines() {
        let grants = [
            json!({"claim": "g", "value": "a", "scope": "read", "team": "a"}),
            json!({"claim": "g", "value": "b", "scope": "publish", "team": "b"}),
            json!({"claim": "g", "value": "prod", "scope": "read", "labels": {"env": "prod"}}),
            json!({"claim": "g", "value": "test", "scope": "read", "labels": {"env": "test"}}),
        ];
        let teams = json!({"a": "read", "b": "publish"});
        assert_eq!(
            granted(&grants, json!({"g": ["a", "b", "prod"]})),
            Ok(json!({"scope": "publish", "teams": teams, "labels": {"env": "prod"}}))
        );
        assert!(
            granted(&grants, json!({"g": ["prod", "test"]})).unwrap_err().contains("contradict")
        );
    }

    #[test]
    fn groups_that_were_left_out_cannot_free_a_caller_from_labels() {
        let by_role = json!({"claim": "roles", "value": "r", "scope": "read"});
        let mut by_group = json!({"claim": "groups", "value": "g", "scope": "read"});
        let claims = json!({"roles": ["r"], "_claim_names": {"groups": "src1"}});
        assert!(granted(&[by_role.clone(), by_group.clone()], claims.clone()).is_ok());
        by_group["labels"] = json!({"env": "prod"});
        assert!(granted(&[by_role, by_group], claims).unwrap_err().contains("too many groups"));
    }
}
