//! Training, testing and predicting, on files and in memory, and what each comes to.

mod arrays;
mod convert;
pub(crate) mod describe;
mod evaluate;
mod feed;
mod in_memory;
mod kept;
mod late;
mod live;
mod numeric;
mod order;
mod outline;
mod passes;
mod reorder;
pub(crate) mod rescue;
pub(crate) mod spool;
mod summary;
mod task_figures;
mod train;
mod training;
mod validation;

pub use describe::Description;
pub use feed::shuffled_order;
pub use live::DryRun;
pub use numeric::NumericRecord;
pub use summary::Summary;
