//! xAI's API.

use super::{Dialect, MAKERS_OWN};
use crate::model::Billing;

pub(super) static XAI: Dialect = Dialect {
    recognizes: |server| server.host_is("api.x.ai") || server.belongs_to("xai"),
    billing: Billing::Stated,
    maker: Some("x-ai"),
    ..MAKERS_OWN
};
