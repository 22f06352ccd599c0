//! Readers and writers of data files, internal to onlearn.
