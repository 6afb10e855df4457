//! Shardy's sdy dialect and its passes for smalti.
