//! Certificates of an authority that a test makes.

use std::net::IpAddr;

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

/// A certificate with its private key.
pub struct Identity {
    pub certificate: X509,
    pub key: PKey<Private>,
}

impl Identity {
    /// With no issuer it is a certificate authority, and otherwise a server of that name or address.
    pub fn new(name: &str, issuer: Option<&Identity>) -> anyhow::Result<Self> {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
        let key = PKey::from_ec_key(EcKey::generate(&curve)?)?;
        let mut subject = X509Name::builder()?;
        subject.append_entry_by_nid(Nid::COMMONNAME, name)?;
        let subject = subject.build();

        let mut draft = X509::builder()?;
        draft.set_version(2)?;
        draft.set_subject_name(&subject)?;
        draft.set_issuer_name(issuer.map_or(&subject, |it| it.certificate.subject_name()))?;
        draft.set_pubkey(&key)?;
        draft.set_not_before(&*Asn1Time::from_unix(0)?)?;
        draft.set_not_after(&*Asn1Time::days_from_now(1)?)?;
        let extension = match issuer {
            None => BasicConstraints::new().critical().ca().build()?,
            Some(_) => {
                let (mut names, is_address) =
                    (SubjectAlternativeName::new(), name.parse::<IpAddr>().is_ok());
                if is_address { names.ip(name) } else { names.dns(name) }
                    .build(&draft.x509v3_context(None, None))?
            }
        };
        draft.append_extension(extension)?;
        draft.sign(issuer.map_or(&key, |it| &it.key), MessageDigest::sha256())?;
        Ok(Self { certificate: draft.build(), key })
    }
}
