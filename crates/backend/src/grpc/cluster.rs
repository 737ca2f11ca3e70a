//! How a backend calls the watcher's `postern.v1.Cluster`.

use postern_proto::v1::cluster_client::ClusterClient;
use postern_runtime::grpc::Channel;

/// Above any one object that the API server sends.
const MESSAGE_BYTES: usize = 64 << 20;

/// A client that takes objects of any size.
pub fn cluster_client(channel: Channel) -> ClusterClient<Channel> {
    ClusterClient::new(channel).max_decoding_message_size(MESSAGE_BYTES)
}
