//! The real application over loopback, against publishers that the tests set up.
//!
//! It runs on SQLite and the embedded index. With `AGENTDEX_TEST_DATABASE_URL` and
//! `AGENTDEX_TEST_MEILI_URL` the same tests run on PostgreSQL and Meilisearch.

mod administration;
mod api;
mod command_line;
mod deploys;
mod deprecation;
mod diffs;
mod discovery;
mod durability;
mod events;
mod fail_over;
mod fetch_safety;
mod formats;
mod freshness;
mod fuzz;
mod health;
mod history;
mod https;
mod kubernetes;
mod layout;
mod limits;
mod moderation;
mod moves;
mod name_server;
mod openapi;
mod ownership;
mod pages;
mod private;
mod protected;
mod protocols;
mod quotas;
mod reaching;
mod registration;
mod resilience;
mod search;
mod source_tree;
mod sso;
mod support;
mod teams;
mod trust;
mod verdicts;
mod webhooks;
mod workers;
