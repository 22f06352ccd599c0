//! How a model reads the columns of a matrix.

/// The roles of a matrix's columns. Columns count from 0, and without the label's.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct MatrixLayout {
    pub columns: usize,
    /// The label, in a matrix that has it, comes before this column.
    pub target: usize,
    pub weight: Option<usize>,
    pub ignored: Vec<usize>,
    /// The variable that held the labels.
    pub labels: Option<String>,
}

impl MatrixLayout {
    pub fn features(&self) -> usize {
        let unused: std::collections::HashSet<_> = self.ignored.iter().chain(&self.weight).collect();
        self.columns.saturating_sub(unused.len())
    }
}
