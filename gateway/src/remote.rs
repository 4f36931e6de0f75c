//! The connection to an api in another process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use earmark_proto::Failure;
use http::header::AUTHORIZATION;
use http::{HeaderValue, Request, Response};
use parking_lot::Mutex;
use tonic::body::Body;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};
use tower::ServiceExt;

use crate::rpc;
use crate::sender::Sender;
use crate::throttle::Throttle;

const BETWEEN_DIALS: Duration = Duration::from_millis(250);

pub struct Remote {
    endpoint: Endpoint,
    /// With when it was made.
    channel: Mutex<(Channel, Instant)>,
    throttle: Mutex<Throttle>,
}

impl Remote {
    pub fn new(endpoint: Endpoint) -> Self {
        let channel = Mutex::new((endpoint.connect_lazy(), Instant::now()));
        Self { endpoint, channel, throttle: Mutex::new(Throttle::new()) }
    }

    pub fn screen(&self, authorization: &HeaderValue) -> Result<(), Failure> {
        self.throttle.lock().check(Sender::of(Some(authorization)), Instant::now())
    }

    pub async fn call(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, Status> {
        let sender = rpc::is_for_new_turn(&request).then(|| Sender::of(request.headers().get(AUTHORIZATION)));
        if let Some(sender) = sender {
            self.throttle.lock().spend(sender, Instant::now())?;
        }
        let channel = self.channel.lock().0.clone();
        let response = channel.oneshot(request).await.map_err(|error| {
            tracing::debug!(?error, "a call to the api broke");
            Status::unavailable("the api cannot be reached; try again")
        })?;
        match (rpc::code(&response), sender) {
            (Some(Code::Unavailable), _) => self.redial(),
            (Some(Code::ResourceExhausted), Some(sender)) => self.throttle.lock().refused(sender, Instant::now()),
            (_, Some(sender)) => self.throttle.lock().taken(sender, Instant::now()),
            (_, None) => {}
        }
        Ok(response)
    }

    /// Behind a load balancer, a new connection leaves a replica that is draining. Open streams keep the old one.
    pub fn redial(&self) {
        let mut channel = self.channel.lock();
        if channel.1.elapsed() > BETWEEN_DIALS {
            *channel = (self.endpoint.connect_lazy(), Instant::now());
        }
    }
}
