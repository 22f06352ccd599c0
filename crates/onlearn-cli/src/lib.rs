//! The onlearn command: online machine learning from a shell.
