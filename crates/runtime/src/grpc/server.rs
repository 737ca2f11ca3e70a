//! A gRPC server, with health and reflection.

use std::convert::Infallible;

use tonic::body::Body;
use tonic::server::NamedService;
use tonic::service::Routes;
use tonic_health::ServingStatus;
use tower::Service;

use crate::{Error, Lifecycle, Listener};

/// The services that one listener will offer.
pub struct Server {
    routes: Routes,
    names: Vec<&'static str>,
    descriptors: &'static [u8],
}

impl Server {
    /// A server whose reflection draws on `descriptors`, an encoded `FileDescriptorSet`.
    pub fn new(descriptors: &'static [u8]) -> Self {
        Self { routes: Routes::default(), names: Vec::new(), descriptors }
    }

    /// Adds a generated service.
    pub fn with_service<S>(mut self, service: S) -> Self
    where
        S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible>,
        S: NamedService + Clone + Send + Sync + 'static,
        S::Future: Send,
    {
        self.routes = self.routes.add_service(service);
        self.names.push(S::NAME);
        self
    }

    /// Serves in the background. Health is `SERVING` until the service is asked to stop.
    pub async fn serve(self, listener: Listener, lifecycle: &Lifecycle) -> Result<(), Error> {
        let (mut reporter, health) = tonic_health::server::health_reporter();
        // The descriptors may hold services that another process offers.
        let reflection = |own_name| {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(self.descriptors)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
            let names = self.names.iter().copied().chain(["grpc.health.v1.Health", own_name]);
            names.fold(builder, |builder, name| builder.with_service_name(name))
        };
        let fault = |error: tonic_reflection::server::Error| Error::Reflection(error.to_string());
        let v1 = reflection("grpc.reflection.v1.ServerReflection").build_v1();
        let v1alpha = reflection("grpc.reflection.v1alpha.ServerReflection").build_v1alpha();
        let (v1, v1alpha) = (v1.map_err(fault)?, v1alpha.map_err(fault)?);
        let routes = self.routes.add_service(health).add_service(v1).add_service(v1alpha);

        // The empty name stands for the whole server.
        let names: Vec<_> = self.names.into_iter().chain([""]).collect();
        for name in &names {
            reporter.set_service_status(name, ServingStatus::Serving).await;
        }
        listener.serve(routes.prepare().into_axum_router(), lifecycle);
        let life = lifecycle.clone();
        lifecycle.spawn(async move {
            life.stopping().await;
            for name in &names {
                reporter.set_service_status(name, ServingStatus::NotServing).await;
            }
            // This ends the streams of those who watch, which the drain would wait for.
            life.closing().await;
            for name in &names {
                reporter.clear_service_status(name).await;
            }
        });
        Ok(())
    }
}
