//! Tables: typed columns, whatever format they come in.

use crate::reader::{Context, Opened};
use crate::source::ColumnSource;
use crate::stream::Lines;
use crate::{Format, Schema};
use onlearn_core::{Error, Result};

pub(crate) fn open_text(
    format: Format,
    _: Lines,
    _: &mut Schema,
    _: &Context<'_>,
    _: &mut Vec<(String, String)>,
) -> Result<Option<Opened>> {
    Err(Error::data(format!("this build does not read {format}")))
}

pub(crate) fn open_columns(
    format: Format,
    _: Box<dyn ColumnSource>,
    _: &mut Schema,
    _: &Context<'_>,
) -> Result<Option<Opened>> {
    Err(Error::data(format!("this build does not read {format}")))
}
