//! The kernel learners.

pub fn algorithms() -> Vec<crate::Algorithm> {
    Vec::new()
}
