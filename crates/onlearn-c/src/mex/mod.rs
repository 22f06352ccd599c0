//! The commands behind the MATLAB functions. Each reads a request and puts fields into a reply.
//!
//! The gateway's header is generated from this module and is not installed: the gateway is linked statically, so both
//! sides may change together in any release.

mod abi;
mod compare;
mod data;
mod host;
mod model;
mod request;

use crate::api::status::guarded;
use crate::boundary::{slice, text};
use abi::{onlearn_mex_field, onlearn_mex_host};
use host::Host;
use onlearn::{Model, Result};
use request::Request;
use std::ffi::{c_char, c_int};

/// Runs a command on the fields of a request. Returns an onlearn_status.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_private_mex(
    command: *const c_char,
    fields: *const onlearn_mex_field,
    count: usize,
    host: *const onlearn_mex_host,
) -> c_int {
    // SAFETY: the gateway passes valid pointers, which outlast the call.
    guarded(|| unsafe {
        let request = Request::new(slice(fields, count, "fields")?)?;
        run(text(command, "command")?, &request, Host::new(host))
    }) as c_int
}

fn run(command: &str, request: &Request<'_>, host: Host) -> Result<()> {
    host.with_runtime(|runtime| match command {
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
