use earmark_proto::model_service_client::ModelServiceClient;
use earmark_proto::model_service_server::ModelService;
use earmark_proto::*;
use futures::{StreamExt, TryFutureExt, stream};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::codegen::BoxStream;
use tonic::{Request, Status};

use super::{own_agent, step};
use crate::app::App;
use crate::cluster::forward;
use crate::error::{Reply, reply};
use crate::identity::Scope;
use crate::running::Found;

pub struct Models(pub &'static App);

#[tonic::async_trait]
impl ModelService for Models {
    async fn call_model(&self, request: Request<CallModelRequest>) -> Reply<CallModelResponse> {
        match self.0.delegated_turn(request.metadata()).await? {
            Found::Here(turn) => {
                drop(request);
                reply(turn.shield(step::next).await?)
            }
            Found::Elsewhere(owner) => {
                ModelServiceClient::new(owner)
                    .max_decoding_message_size(MAX_MESSAGE_BYTES)
                    .call_model(forward(request))
                    .await
            }
        }
    }

    async fn complete(&self, request: Request<CompleteRequest>) -> Reply<BoxStream<CompleteResponse>> {
        let turn = match self.0.delegated_turn(request.metadata()).await? {
            Found::Here(turn) => turn,
            Found::Elsewhere(owner) => {
                return reply(ModelServiceClient::new(owner).complete(forward(request)).await?.into_inner().boxed());
            }
        };
        own_agent::check(&turn, request.get_ref())?;
        let (sender, receiver) = mpsc::unbounded_channel();
        let last = turn.shield(|turn| own_agent::complete(turn, request.into_inner(), sender)).map_err(Status::from);
        let mut replies = UnboundedReceiverStream::new(receiver).map(Ok).chain(stream::once(last)).boxed();
        // A call that fails before any text fails with a status, which HTTP clients know how to read.
        let first = replies.next().await.transpose()?;
        reply(stream::iter(first.map(Ok)).chain(replies).boxed())
    }

    async fn list_agents(&self, request: Request<ListAgentsRequest>) -> Reply<ListAgentsResponse> {
        self.0.user(request.metadata(), Scope::Turns).await?;
        let agents =
            self.0.config.agents.iter().map(|(name, agent)| Agent { name: name.clone(), model: agent.model.clone() });
        reply(ListAgentsResponse { agents: agents.collect() })
    }
}
