//! Why a request failed, in words that a site's owner can act on.

use std::error::Error;
use std::io;

use rustls::CertificateError;

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum FetchError {
    #[error("Only http and https addresses are fetched.")]
    Scheme,
    #[error("The address holds a user name or password. Serve it without one.")]
    UserInfo,
    #[error(
        "The address is internal (loopback, private or reserved). Serve it from a public address, \
         or have the operator add its network with --allow."
    )]
    InternalAddress,
    #[error(
        "The address is on an internal network. Reaching it takes a credential, and nothing from a \
         public origin may lead there."
    )]
    NeedsCredential,
    #[error("This registry reaches only the networks that its operator lists with --allow.")]
    NotAllowed,
    #[error("The host name was not found in DNS. Check its spelling and its A or AAAA record.")]
    NameNotFound,
    #[error("DNS gave no answer for the host name. Check the domain's name servers.")]
    DnsFailure,
    #[error(
        "The TLS handshake failed ({0}). Serve a valid certificate for this name, with its full chain."
    )]
    Tls(String),
    #[error(
        "The TLS handshake failed (UnknownIssuer): this registry does not trust the certificate's \
         authority. If that is a private one, the operator can name it as `ca_file` in a [[fetch]] \
         profile, or add it to the file that SSL_CERT_FILE names. Otherwise serve the full chain from a public authority."
    )]
    #[strum(serialize = "tls")]
    UnknownAuthority,
    #[error(
        "The server asks for a client certificate (mutual TLS), and got none that it accepts. The \
         operator can name one as `client_identity_file` in a [[fetch]] profile, which serves \
         callers with the publish scope."
    )]
    ClientCertificate,
    #[error("The [[fetch]] profile for this host has no credential to send: {0}.")]
    StoredCredential(String),
    #[error(
        "The stored credential was not sent. Over plain HTTP it goes only to a network that --allow \
         names, and not through a proxy (see --no-proxy). Use HTTPS."
    )]
    CredentialInClear,
    #[error("The answer repeats the stored credential that fetched it, so it was not kept.")]
    EchoedCredential,
    #[error("The proxy that --proxy names {0}.")]
    Proxy(&'static str),
    #[error(
        "The proxy opened no connection to the host. Check that the server runs, and that the proxy \
         permits CONNECT to its address and port. The operator can exempt a host with --no-proxy."
    )]
    NoTunnel,
    #[error("No connection could be made ({0}). Check that the server runs and its port is open.")]
    Connection(String),
    #[error("The answer was cut short or is not valid HTTP.")]
    Garbled,
    #[error(
        "The answer is past the limit on framing: 128 KiB of 1xx answers and headers, or far more \
         chunks or gzip members than its content needs."
    )]
    ExcessFraming,
    #[error(
        "The answer's Content-Encoding ({0}) cannot be decoded. Send it as gzip, or with none."
    )]
    Coding(&'static str),
    #[error("Timed out: no complete answer came within {0} s.")]
    Timeout(u64),
    #[error("The answer is too large: the limit is {} KiB after decompression.", .0 / 1024)]
    TooLarge(usize),
    #[error("The redirects form a loop.")]
    RedirectLoop,
    #[error("There are more than {0} redirects. Redirect straight to the final address.")]
    TooManyRedirects(usize),
    #[error("The redirect has no usable Location header.")]
    BadRedirect,
    #[error("The registry has too many requests waiting for this host. Try again shortly.")]
    HostBusy,
    #[error(
        "The registry is at its limit of large answers arriving at once: 32 MiB from one site, and \
         128 MiB in all. Try again shortly."
    )]
    NoRoom,
    #[error(
        "Callers have had this site fetched as often as its limit allows. Try again in a minute."
    )]
    SiteLimit,
    #[error(
        "The registry's own network is not working ({0}). If its way out is a proxy, the operator \
         names that with --proxy."
    )]
    OwnNetwork(String),
}

impl FetchError {
    /// Returns the code of the finding that reports it.
    pub fn code(&self) -> &'static str {
        self.into()
    }

    /// Returns whether the network policy refused it, so nothing was sent.
    pub fn is_refusal(&self) -> bool {
        use FetchError::*;
        matches!(
            self,
            Scheme | UserInfo | InternalAddress | NeedsCredential | NotAllowed | CredentialInClear
        )
    }

    /// Returns whether the fault is the registry's, so it says nothing about the host.
    pub fn is_local(&self) -> bool {
        use FetchError::*;
        matches!(
            self,
            HostBusy | NoRoom | SiteLimit | OwnNetwork(_) | Proxy(_) | StoredCredential(_)
        )
    }

    /// Returns whether the host gave no HTTP answer.
    pub fn is_unreachable(&self) -> bool {
        use FetchError::*;
        matches!(
            self,
            NameNotFound
                | DnsFailure
                | Tls(_)
                | UnknownAuthority
                | Connection(_)
                | NoTunnel
                | Garbled
                | ExcessFraming
                | Timeout(_)
        )
    }
}

impl From<hyper_util::client::legacy::Error> for FetchError {
    fn from(error: hyper_util::client::legacy::Error) -> Self {
        explain(&error, error.is_connect())
    }
}

impl From<hyper::Error> for FetchError {
    fn from(error: hyper::Error) -> Self {
        explain(&error, false)
    }
}

fn explain(error: &(dyn Error + 'static), is_connect: bool) -> FetchError {
    let mut io_error = None;
    for cause in std::iter::successors(Some(error), |&cause| cause_of(cause)) {
        // The resolver and the socket report their own.
        if let Some(own) = cause.downcast_ref::<FetchError>() {
            return own.clone();
        }
        if let Some(tls) = cause.downcast_ref::<rustls::Error>() {
            return match tls {
                rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
                    FetchError::UnknownAuthority
                }
                _ => FetchError::Tls(tls.to_string()),
            };
        }
        io_error = cause.downcast_ref::<io::Error>().or(io_error);
    }
    match io_error.filter(|_| is_connect) {
        Some(cause) if is_own_fault(cause) => FetchError::OwnNetwork(cause.to_string()),
        Some(cause) => FetchError::Connection(cause.kind().to_string()),
        None => FetchError::Garbled,
    }
}

/// `io::Error::source` skips the error that it wraps, which is where rustls puts its own.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}

fn is_own_fault(error: &io::Error) -> bool {
    use io::ErrorKind::{AddrNotAvailable, NetworkDown, NetworkUnreachable, OutOfMemory};
    const TOO_MANY_OPEN_FILES: [i32; 2] = [23, 24];
    matches!(error.kind(), NetworkDown | NetworkUnreachable | AddrNotAvailable | OutOfMemory)
        || error.raw_os_error().is_some_and(|code| TOO_MANY_OPEN_FILES.contains(&code))
}
