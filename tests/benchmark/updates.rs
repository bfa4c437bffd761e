//! The peer on PostgreSQL: a row for each key, and a conditional `UPDATE` for each change.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::future::try_join_all;
use leasehold_tests::postgres::Postgres;
use serde_json::{Value, json};
use tokio_postgres::NoTls;

const KEYS: i32 = 100_000;
const VALUE: &str = "0123456789abcdef";
const LENGTH: Duration = Duration::from_secs(5);

/// Each connection has one change in flight, since a connection commits one at a time.
pub async fn run(connections: usize) -> anyhow::Result<Value> {
    let server = Postgres::start().await;
    server.sql(&format!(
        "CREATE TABLE entries (key integer PRIMARY KEY, value bytea NOT NULL) WITH (fillfactor = 80);
         INSERT INTO entries SELECT generate_series(1, {KEYS}), '{VALUE}';
         GRANT ALL ON entries TO game; ANALYZE entries"
    ));
    let connect = async |_| {
        let (client, connection) = tokio_postgres::connect(&server.url(), NoTls).await?;
        tokio::spawn(connection);
        let update = client.prepare("UPDATE entries SET value = $2 WHERE key = $1 AND value = $2").await?;
        anyhow::Ok((client, update))
    };
    let clients = try_join_all((0..connections).map(connect)).await?;
    let start = Instant::now();
    let work = clients.into_iter().map(|(client, update)| async move {
        let mut latencies = Vec::new();
        while start.elapsed() < LENGTH {
            let (key, sent) = (rand::random_range(1..=KEYS), Instant::now());
            ensure!(client.execute(&update, &[&key, &VALUE.as_bytes()]).await? == 1, "no row was changed");
            latencies.push(sent.elapsed());
        }
        Ok(latencies)
    });
    let mut latencies = try_join_all(work).await?.concat();
    let rate = latencies.len() as f64 / start.elapsed().as_secs_f64();
    latencies.sort_unstable();
    let [p50, p99] = [50, 99].map(|rank| latencies[latencies.len() * rank / 100].as_secs_f64() * 1e3);
    Ok(json!({ "ops_per_s": rate, "p50_ms": p50, "p99_ms": p99 }))
}
