//! The commands behind the MATLAB functions. Each reads a request and puts fields into a reply.

mod abi;
mod compare;
mod data;
mod host;
mod model;
mod request;

use host::Host;
use onlearn::{Model, Result};
use request::Request;

fn run(command: &str, request: &Request<'_>, host: Host) -> Result<()> {
    host.watching(|runtime| match command {
        "defaults" => model::defaults(request, host),
        "train" => model::train(request, host, runtime),
        "predict" => model::predict(request, host),
        "load" => model::put(&Model::load(request.text("file")?)?, host),
        "save" => Model::from_bytes(request.bytes("bytes")?)?.save(request.text("file")?),
        "read" => data::read(request, host, &runtime),
        "compare" => compare::compare(request, host, runtime),
        _ => Err(onlearn::Error::usage("the gateway does not know this command; run ol_build again")),
    })
}
