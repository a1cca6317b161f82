# The integration suite again, on PostgreSQL and Meilisearch.
cd "$(dirname "$0")/../.."
exec bash .ci/services.sh cargo test --locked --test it
