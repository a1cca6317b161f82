use std::collections::HashMap;
use std::net::IpAddr;

use agentdex::fetch::{Dns, FetchError};
use async_trait::async_trait;
use parking_lot::Mutex;

/// Knows only the names that a test gives it.
#[derive(Default)]
pub struct FakeDns {
    pub addresses: Mutex<HashMap<String, IpAddr>>,
    pub texts: Mutex<HashMap<String, String>>,
    pub asked: Mutex<Vec<String>>,
}

#[async_trait]
impl Dns for FakeDns {
    async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>, FetchError> {
        self.asked.lock().push(name.to_owned());
        self.addresses
            .lock()
            .get(name)
            .map(|&address| vec![address])
            .ok_or(FetchError::NameNotFound)
    }

    async fn texts(&self, name: &str) -> Result<Vec<String>, FetchError> {
        self.texts.lock().get(name).map(|text| vec![text.clone()]).ok_or(FetchError::NameNotFound)
    }
}
