//! Passes requests on to the API server, watches and upgraded connections included.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, TRANSFER_ENCODING};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use kube::client::Body;
use postern_cluster::explain;
use postern_package::Call;
use postern_runtime::tls::ServerTls;
use serde_json::json;
use tokio::net::TcpListener;

use super::{Proxy, call};

/// Above what the API server takes.
const BODY_BYTES: usize = 16 << 20;

type Refusal = (StatusCode, String);

pub(super) async fn serve(socket: TcpListener, tls: ServerTls, proxy: Arc<Proxy>) {
    loop {
        let Ok((stream, _)) = socket.accept().await else {
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let (acceptor, proxy) = (tls.acceptor(), proxy.clone());
        tokio::spawn(async move {
            stream.set_nodelay(true).ok()?;
            let stream = TokioIo::new(acceptor.accept(stream).await.ok()?);
            let service = hyper::service::service_fn(move |request| {
                let proxy = proxy.clone();
                async move { Ok::<_, Infallible>(answer(&proxy, request).await.unwrap_or_else(status)) }
            });
            Builder::new(TokioExecutor::new())
                .serve_connection_with_upgrades(stream, service)
                .await
                .ok()
        });
    }
}

async fn answer(proxy: &Proxy, mut request: Request<Incoming>) -> Result<Response<Body>, Refusal> {
    let token = request.headers_mut().remove(AUTHORIZATION);
    let account = token.and_then(|it| proxy.authenticate(it.as_bytes().strip_prefix(b"Bearer ")?));
    let account = account.ok_or((StatusCode::UNAUTHORIZED, "Unauthorized".to_owned()))?;
    let admit =
        |call: &Call| proxy.admit(account, call).map_err(|why| (StatusCode::FORBIDDEN, why));
    let call = call::read(request.method(), request.uri());
    admit(&call)?;
    if request.headers().contains_key("impersonate-user") {
        admit(&Call { resource: "users".into(), verb: "impersonate".into(), ..Call::default() })?;
    }
    // An apply that makes its object needs `create` too.
    let creation = Call { verb: "create".into(), ..call.clone() };
    let content_type = request.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    let is_apply = content_type.is_some_and(|it| it.starts_with(b"application/apply-patch"));
    if is_apply && !call.resource.contains('/') && proxy.would_refuse(account, &creation) {
        let look = Request::get(request.uri().path()).body(Body::empty()).map_err(bad_request)?;
        if send(proxy, look).await?.status() == StatusCode::NOT_FOUND {
            admit(&creation)?;
        }
    }
    let client = hyper::upgrade::on(&mut request);
    let mut response = send(proxy, outgoing(request).await?).await?;
    match response.status() {
        StatusCode::CREATED if call.verb != "create" => drop(admit(&creation)),
        StatusCode::SWITCHING_PROTOCOLS => {
            drop(tokio::spawn(join(client, hyper::upgrade::on(&mut response))))
        }
        _ => {}
    }
    response.headers_mut().remove(TRANSFER_ENCODING);
    Ok(response)
}

async fn outgoing(request: Request<Incoming>) -> Result<Request<Body>, Refusal> {
    let (mut head, body) = request.into_parts();
    let body = Limited::new(body, BODY_BYTES).collect().await.map_err(bad_request)?.to_bytes();
    let path = head.uri.path_and_query().map_or("/", |it| it.as_str());
    let mut request =
        Request::builder().method(head.method).uri(path).body(body.into()).map_err(bad_request)?;
    head.headers.remove(HOST);
    head.headers.remove(TRANSFER_ENCODING);
    *request.headers_mut() = head.headers;
    Ok(request)
}

async fn send(proxy: &Proxy, request: Request<Body>) -> Result<Response<Body>, Refusal> {
    proxy.upstream.send(request).await.map_err(|error| (StatusCode::BAD_GATEWAY, explain(&error)))
}

async fn join(client: OnUpgrade, server: OnUpgrade) -> Option<(u64, u64)> {
    let (mut client, mut server) =
        (TokioIo::new(client.await.ok()?), TokioIo::new(server.await.ok()?));
    tokio::io::copy_bidirectional(&mut client, &mut server).await.ok()
}

fn bad_request(error: impl ToString) -> Refusal {
    (StatusCode::BAD_REQUEST, error.to_string())
}

fn status((code, message): Refusal) -> Response<Body> {
    let status = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code.as_u16(),
        "reason": code.canonical_reason().unwrap_or_default().replace(' ', ""), "message": message,
    });
    let mut response = Response::new(status.to_string().into_bytes().into());
    *response.status_mut() = code;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
