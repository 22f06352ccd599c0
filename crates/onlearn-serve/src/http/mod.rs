//! The routes, and all that guards them.

mod app;
mod body;
mod call;
mod connections;
mod guard;
mod inference;
mod items;
mod metrics;
mod models;
mod openapi;
mod replies;
mod routes;
mod rows;
mod status;
mod tensors;

pub use app::App;
pub use connections::{listen, serve};
pub use guard::Guard;
