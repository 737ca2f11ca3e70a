use std::fs;
use std::path::Path;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa};

use super::*;

/// Writes a new CA and a pair that it issued.
fn issue(folder: &Path) -> KeyPair {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let ca = CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let leaf = CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, &ca).unwrap();
    let pair = KeyPair { cert: folder.join("tls.crt"), key: folder.join("tls.key") };
    fs::write(folder.join("ca.crt"), ca.pem()).unwrap();
    fs::write(&pair.cert, leaf.pem()).unwrap();
    fs::write(&pair.key, key.serialize_pem()).unwrap();
    pair
}

async fn connects(client: &ClientTls, server: &ServerTls) -> bool {
    let (near, far) = tokio::io::duplex(1 << 16);
    let connecting = client.connector().connect("localhost".try_into().unwrap(), near);
    let (client, server) = tokio::join!(connecting, server.acceptor().accept(far));
    client.is_ok() && server.is_ok()
}

#[tokio::test]
async fn both_ends_follow_a_new_ca() {
    let (folder, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (pair, ca) = (issue(folder.path()), folder.path().join("ca.crt"));
    let server = ServerTls::from_files(&pair, Some(&ca)).unwrap();
    let client = ClientTls::from_files(&pair, &ca).unwrap();
    let newcomer =
        ClientTls::from_files(&issue(other.path()), &other.path().join("ca.crt")).unwrap();
    assert!(connects(&client, &server).await);
    assert!(!connects(&newcomer, &server).await);

    for name in ["ca.crt", "tls.crt", "tls.key"] {
        fs::copy(other.path().join(name), folder.path().join(name)).unwrap();
    }
    let reloaded = async {
        while !(connects(&newcomer, &server).await && connects(&client, &server).await) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), reloaded).await.unwrap();
}

#[test]
fn faults_name_their_file() {
    let folder = tempfile::tempdir().unwrap();
    let pair = issue(folder.path());
    let fault = || ServerTls::from_files(&pair, None).err().unwrap().to_string();
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();

    fs::write(&pair.key, &key).unwrap();
    assert!(fault().contains("tls.key: is not the key of"), "{}", fault());
    fs::write(&pair.key, &key[..100]).unwrap();
    assert!(fault().contains("tls.key: holds a key that is cut short"), "{}", fault());
    fs::write(&pair.cert, "").unwrap();
    assert!(fault().contains("tls.crt: holds no certificate"), "{}", fault());
}

#[test]
fn files_saved_on_windows_load() {
    let folder = tempfile::tempdir().unwrap();
    let pair = issue(folder.path());
    for file in [&pair.cert, &pair.key] {
        let text = fs::read_to_string(file).unwrap().replace('\n', "\r\n");
        fs::write(file, format!("\u{feff}{text}")).unwrap();
    }
    assert!(ServerTls::from_files(&pair, None).is_ok());
}
