//! The StableHLO, CHLO and VHLO dialects for smalti.
