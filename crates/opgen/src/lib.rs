//! Generates a smalti dialect from its op definitions.
