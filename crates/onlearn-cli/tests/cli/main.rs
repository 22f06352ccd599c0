//! The command, run as a user runs it.

mod cases;
mod commands;
mod limits;
mod long_runs;
mod manual;
mod sandbox;
