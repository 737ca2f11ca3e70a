//! Reads certificates and keys, naming the file at fault.

use std::path::{Path, PathBuf};

use rustls::RootCertStore;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Error;

/// A file's bytes, less the byte order mark that some editors add.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = std::fs::read(path).map_err(|error| Error::Pem {
        path: path.to_owned(),
        problem: format!("cannot be read: {error}"),
    })?;
    Ok(bytes.strip_prefix(b"\xef\xbb\xbf").map(<[u8]>::to_vec).unwrap_or(bytes))
}

/// Every certificate of a CA bundle.
pub(crate) fn roots(path: &Path) -> Result<RootCertStore, Error> {
    Pem::read(path)?.roots()
}

/// PEM text, and the name that errors give it.
pub(super) struct Pem {
    pub(super) path: PathBuf,
    pub(super) text: Vec<u8>,
}

impl Pem {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        Ok(Self { path: path.to_owned(), text: read(path)? })
    }

    pub(super) fn problem(&self, problem: impl Into<String>) -> Error {
        Error::Pem { path: self.path.clone(), problem: problem.into() }
    }

    pub(super) fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, Error> {
        match CertificateDer::pem_slice_iter(&self.text).collect::<Result<Vec<_>, _>>() {
            Ok(found) if found.is_empty() => Err(self.problem(
                "holds no certificate; it must be PEM text with a BEGIN CERTIFICATE line",
            )),
            Ok(found) => Ok(found),
            Err(_) => {
                Err(self.problem("holds a certificate that is cut short or is not valid PEM"))
            }
        }
    }

    /// The first PKCS#1, PKCS#8 or SEC1 key.
    pub(super) fn private_key(&self) -> Result<PrivateKeyDer<'static>, Error> {
        // The parser's own errors may quote the key.
        PrivateKeyDer::from_pem_slice(&self.text).map_err(|error| match error {
            _ if String::from_utf8_lossy(&self.text).contains("ENCRYPTED") => {
                self.problem("holds an encrypted key; decrypt it with `openssl pkey`")
            }
            pem::Error::NoItemsFound => {
                self.problem("holds no private key; it must be PKCS#1, PKCS#8 or SEC1, as PEM text")
            }
            _ => self.problem("holds a key that is cut short or is not valid PEM"),
        })
    }

    pub(super) fn roots(&self) -> Result<RootCertStore, Error> {
        let mut roots = RootCertStore::empty();
        for certificate in self.certificates()? {
            roots
                .add(certificate)
                .map_err(|e| self.problem(format!("holds an unusable CA: {e}")))?;
        }
        Ok(roots)
    }
}
