//! What the converters fill in for a stretch of lines.

/// A field is read backwards from its end, so a chunk's first bytes cannot be converted.
pub(super) const MARGIN: usize = 16;

/// What ends a field, and what it holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Split {
    /// `index:value`, ended by blanks.
    Pairs,
    /// A value, ended by this separator, a carriage return or a line feed.
    Cells(u8),
}

/// The fields of a stretch. The vectors only grow, and hold leftovers past the counts.
#[derive(Default)]
pub(super) struct Fields {
    /// The position before the stretch, and then the position after each field.
    pub ends: Vec<u32>,
    /// For each line, the position of its line feed and the number of fields up to there.
    pub lines: Vec<(usize, usize)>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
    /// The fields that get a second sweep.
    #[cfg(target_arch = "x86_64")]
    pub long: Vec<u32>,
}
