//! Online machine learning: linear and kernel learners that learn from a stream one row at a time.
