//! The auto learners.

pub fn algorithms() -> Vec<crate::Algorithm> {
    Vec::new()
}
