//! Reads certificates and keys, naming the file at fault.

use std::path::Path;

use rustls::RootCertStore;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Error;

pub(super) fn problem(path: &Path, problem: impl Into<String>) -> Error {
    Error::Pem { path: path.to_owned(), problem: problem.into() }
}

/// A file's bytes, less the byte order mark that some editors add.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = std::fs::read(path).map_err(|e| problem(path, format!("cannot be read: {e}")))?;
    Ok(bytes.strip_prefix(b"\xef\xbb\xbf").map(<[u8]>::to_vec).unwrap_or(bytes))
}

pub(super) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_slice_iter(&read(path)?).collect::<Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() => Err(problem(
            path,
            "holds no certificate; it must be PEM text with a BEGIN CERTIFICATE line",
        )),
        Ok(found) => Ok(found),
        Err(_) => Err(problem(path, "holds a certificate that is cut short or is not valid PEM")),
    }
}

/// The file's first PKCS#1, PKCS#8 or SEC1 key.
pub(super) fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    let text = read(path)?;
    // The parser's own errors may quote the key.
    PrivateKeyDer::from_pem_slice(&text).map_err(|error| match error {
        _ if String::from_utf8_lossy(&text).contains("ENCRYPTED") => {
            problem(path, "holds an encrypted key; decrypt it with `openssl pkey`")
        }
        pem::Error::NoItemsFound => {
            problem(path, "holds no private key; it must be PKCS#1, PKCS#8 or SEC1, as PEM text")
        }
        _ => problem(path, "holds a key that is cut short or is not valid PEM"),
    })
}

/// Every certificate of a CA bundle.
pub(crate) fn roots(path: &Path) -> Result<RootCertStore, Error> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(path)? {
        roots.add(certificate).map_err(|e| problem(path, format!("holds an unusable CA: {e}")))?;
    }
    Ok(roots)
}
