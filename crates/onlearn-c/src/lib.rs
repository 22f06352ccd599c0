//! onlearn for C. `api` is the public header. `mex` is one further entry point, for the MATLAB gateway alone.

#![expect(non_camel_case_types, reason = "the exported types have their C names")]

mod api;
mod boundary;
mod handle;
mod mex;
mod rows;
