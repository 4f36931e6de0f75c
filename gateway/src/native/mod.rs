//! The routes of Earmark's own API that are more than a unary RPC in JSON.

pub mod billing;
pub mod files;
pub mod grpc;
pub mod health;
pub mod login;
pub mod turns;
