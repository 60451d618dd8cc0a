//! Jobs that span layers.

pub(crate) mod ask;
pub(crate) mod check;
