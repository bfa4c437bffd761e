use std::{
    fs,
    path::{Path, PathBuf},
};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType,
    ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth},
    IsCa, KeyPair,
};

/// A certificate authority that writes PEM files into a folder.
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    folder: PathBuf,
}

/// The paths of a certificate, its key and its authority's certificate.
#[derive(Clone)]
pub struct Certificate {
    pub cert: String,
    pub key: String,
    pub ca: String,
}

impl Authority {
    pub fn new(folder: &Path, name: &str) -> Self {
        let mut own = CertificateParams::default();
        own.distinguished_name.push(DnType::CommonName, name);
        own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer =
            CertifiedIssuer::self_signed(own, KeyPair::generate().expect("a key")).expect("a certificate");
        Self { issuer, folder: folder.into() }
    }

    /// For a server and a client. It replaces the files of an earlier one of this name.
    pub fn issue(&self, name: &str, hosts: &[&str]) -> Certificate {
        let mut wanted = CertificateParams::new(Vec::from_iter(hosts.iter().map(ToString::to_string)))
            .expect("host names");
        wanted.distinguished_name.push(DnType::CommonName, name);
        wanted.extended_key_usages = vec![ServerAuth, ClientAuth];
        let key = KeyPair::generate().expect("a key");
        let write = |ending: &str, text: String| {
            let path = self.folder.join(format!("{name}.{ending}"));
            fs::write(&path, text).expect("the folder is writable");
            path.display().to_string()
        };
        Certificate {
            cert: write("crt", wanted.signed_by(&key, &self.issuer).expect("a certificate").pem()),
            key: write("key", key.serialize_pem()),
            ca: write("ca", self.issuer.pem()),
        }
    }
}
