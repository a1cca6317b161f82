//! The address of an outbound proxy.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use hyper::header::HeaderValue;
use percent_encoding::percent_decode_str;
use url::Url;

/// An HTTP proxy that takes `CONNECT`. Its password is never printed.
#[derive(Clone)]
pub struct ProxyUrl {
    pub(super) uri: Uri,
    /// The value of `Proxy-Authorization`.
    pub(super) authorization: Option<HeaderValue>,
}

impl FromStr for ProxyUrl {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, &'static str> {
        const FORM: &str =
            "give an HTTP proxy as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT";
        let typed = typed.trim();
        let scheme = if typed.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{typed}")).map_err(|_| FORM)?;
        if url.scheme() != "http" || url.path() != "/" {
            return Err(FORM);
        }
        let authorization = (!url.username().is_empty()).then(|| {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let encoded = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&pair)));
            HeaderValue::try_from(format!("Basic {encoded}")).expect("Base64 fits in a header")
        });
        let uri = url.origin().ascii_serialization().parse().map_err(|_| FORM)?;
        Ok(Self { uri, authorization })
    }
}

impl fmt::Debug for ProxyUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.uri)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_is_read_as_people_write_it_and_printed_without_its_password() {
        for typed in ["proxy.test:3128", " HTTP://Proxy.test:3128/\n", "a:p%40ss@proxy.test:3128"] {
            let proxy: ProxyUrl = typed.parse().unwrap();
            assert_eq!(format!("{proxy:?}"), "http://proxy.test:3128/");
            assert_eq!(
                proxy.authorization.is_some_and(|it| it == "Basic YTpwQHNz"),
                typed.contains('@')
            );
        }
        for wrong in ["", "socks5://proxy.test", "https://proxy.test", "http://proxy.test/wpad.dat"]
        {
            assert!(wrong.parse::<ProxyUrl>().is_err(), "{wrong}");
        }
    }
}
