//! HTTP/1.1 written by hand, for requests that a library would not leave unfinished.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use postern_tests::{Admission, PATIENCE};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;

pub struct Connection(BufReader<StreamOwned<ClientConnection, TcpStream>>);

impl Connection {
    /// Sends the head of a request to `/validate`. `framing` is the header that delimits its body.
    pub fn begin(admission: &Admission, query: &str, framing: &str) -> Self {
        let mut roots = RootCertStore::empty();
        roots
            .add(CertificateDer::from_pem_slice(admission.authority.pem.as_bytes()).unwrap())
            .unwrap();
        #[allow(deprecated, reason = "ring is the project's one provider")]
        let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let tls = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        let socket = TcpStream::connect(admission.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut connection = Self(BufReader::new(StreamOwned::new(tls, socket)));
        let token = Admission::TOKEN;
        connection.send(format!(
            "POST /validate/{token}{query} HTTP/1.1\r\nHost: localhost\r\n{framing}\r\n\r\n"
        ));
        connection
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self.0.get_mut().flush().unwrap();
    }

    /// Sends one chunk of a chunked body. An empty one ends it.
    pub fn send_chunk(&mut self, bytes: &[u8]) {
        self.send([format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat());
    }

    /// The status and body of the next response.
    pub fn response(&mut self) -> (u16, String) {
        let lines = self.0.by_ref().lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        self.0.read_exact(&mut body).unwrap();
        (head[0].split(' ').nth(1).unwrap().parse().unwrap(), String::from_utf8(body).unwrap())
    }

    /// The `response` of an AdmissionReview.
    pub fn verdict(&mut self) -> Value {
        let (status, body) = self.response();
        assert_eq!(status, 200, "{body}");
        serde_json::from_str::<Value>(&body).unwrap()["response"].take()
    }

    /// Waits until the server hangs up.
    pub fn wait_for_close(&mut self) {
        let end = self.0.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(end, Ok(0) | Err(std::io::ErrorKind::UnexpectedEof)), "{end:?}");
    }
}
