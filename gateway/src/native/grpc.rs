//! gRPC and gRPC-Web on the gateway's port, passed to the api as they are.

use axum::extract::Request;
use axum::response::Response;
use earmark_proto::trace;
use http::header::{CONTENT_TYPE, COOKIE, HOST};
use http::{Method, Version};
use tonic::body::Body;
use tonic::metadata::MetadataMap;
use tower::ServiceExt;
use tower_http::timeout::TimeoutBody;
use tracing::Span;

use crate::Gateway;

const OURS: &str = "/earmark.v1.";

pub fn serves(request: &Request) -> bool {
    let is_grpc = request.headers().get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"application/grpc"));
    let known = [OURS, "/grpc.health.", "/grpc.reflection."].iter().any(|it| request.uri().path().starts_with(it));
    request.method() == Method::POST && is_grpc && known
}

pub async fn pass(gateway: &Gateway, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    // A reflection client keeps its request open and silent for as long as it likes.
    let timed = head.uri.path().starts_with(OURS);
    let body =
        if timed { Body::new(TimeoutBody::new(gateway.settings.request_timeout, body)) } else { Body::new(body) };
    head.version = Version::HTTP_2;
    head.headers.remove(HOST);
    head.headers.remove(COOKIE);
    let mut metadata = MetadataMap::from_headers(head.headers);
    trace::inject(&Span::current(), &mut metadata);
    head.headers = metadata.into_headers();
    let response = gateway.backend.clone().oneshot(http::Request::from_parts(head, body)).await;
    response.unwrap_or_else(tonic::Status::into_http).map(axum::body::Body::new)
}
