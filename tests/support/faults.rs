//! OpenRouter's failures, as they look on the wire.

use std::io::Write;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::http::Response;
use super::openrouter::{KEY, USER_ID, padded};

pub const KEY_HASH: &str = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";
pub const WORKSPACE: &str = "secret-lab";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    BadKey,
    InFlightBudget,
    RequestExceedsBudget,
    NoCredit,
    KeyCap403,
    KeyCap402,
    WorkspaceBudget,
    Moderation,
    Guardrail,
    PermissionDenied,
    FreePerMinute,
    FreePerDay,
    /// With its `Retry-After`, if any.
    ProviderRateLimit(Option<u32>),
    /// A status with a page for a body.
    Down(u16),
    /// A 502 whose text repeats the key, the account and a link.
    Indiscreet,
    ErrorInside200,
    ErrorInsideChoice,
    ErrorWithoutDetails,
    MalformedToolCall,
    PaddingOnly,
    CutJson,
    CutConnection,
    /// A stream that ends properly, but in the middle of the reply.
    CutStream,
    /// The same with a `[DONE]` that a gateway adds.
    CutStreamWithDone,
    BrokenStream,
    ErrorInsideStream,
    NoResponse,
    Stall,
    EndlessPadding,
    Oversized,
    UnknownModel,
    NoEndpoints,
    ReasoningMandatory,
    BadRequest(u16),
}

pub fn error(code: u16, message: &str, metadata: Value) -> Response {
    Response::json(
        code,
        &json!({"error": {"code": code, "message": message, "metadata": metadata}, "user_id": USER_ID}),
    )
}

impl Fault {
    /// Whether the call ran to its end at the provider, whatever reached the client.
    pub fn is_billed(self) -> bool {
        use Fault::*;
        matches!(
            self,
            PaddingOnly
                | CutJson
                | CutConnection
                | CutStream
                | CutStreamWithDone
                | BrokenStream
                | NoResponse
                | Stall
                | EndlessPadding
                | Oversized
        )
    }

    pub fn response(self) -> Response {
        let source = |source: &str, reason: &str| json!({"limit_source": source, "reason": reason});
        let ok = |body: Value| padded(vec![body.to_string().into_bytes()], true);
        let partial = json!({"role": "assistant", "content": "39"});
        let epoch_ms = |seconds| {
            (SystemTime::UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(seconds)).as_millis().to_string()
        };
        let link = format!("https://openrouter.ai/workspaces/{WORKSPACE}/keys/{KEY_HASH}");
        let streamed = |rest: &str, ends| {
            let start = json!({"choices": [{"delta": partial, "finish_reason": null}]});
            padded(vec![format!("data: {start}\n\n{rest}").into_bytes()], ends)
        };
        match self {
            Self::BadKey => error(401, "User not found.", json!({})),
            Self::InFlightBudget => {
                error(402, "Budget full", source("openrouter_in_flight_budget", "in_flight_budget_exhausted"))
                    .header("Retry-After", 1)
            }
            Self::RequestExceedsBudget => {
                error(402, "Too heavy", source("openrouter_credits", "weight_exceeds_budget"))
            }
            Self::NoCredit => {
                error(402, "You requested up to 4096 tokens, but can only afford 12", json!({}))
            }
            Self::KeyCap403 => {
                error(403, &format!("Key limit exceeded ($12.34 spent). Manage it using {link}"), json!({}))
            }
            Self::KeyCap402 => error(402, "Limit reached", source("openrouter_key_limit", "")),
            Self::WorkspaceBudget => error(
                403,
                "Budget exceeded",
                json!({"limit_source": "openrouter_workspace_budget", "resets_at": "2031-02-01T00:00:00Z"}),
            ),
            Self::Moderation => error(403, "Flagged", json!({"reasons": ["violence"], "flagged_input": "…"})),
            Self::Guardrail => error(400, "Blocked", json!({"error_type": "content_policy_violation"})),
            Self::PermissionDenied => {
                error(403, "Not in your region", json!({"error_type": "permission_denied"}))
            }
            Self::FreePerMinute => error(
                429,
                "Rate limit exceeded: free-models-per-min.",
                json!({"headers": {"X-RateLimit-Reset": epoch_ms(1)}}),
            ),
            Self::FreePerDay => error(
                429,
                "Rate limit exceeded: free-models-per-day",
                source("openrouter_free_tier_daily", ""),
            )
            .header("X-RateLimit-Reset", 1_927_670_400_000_u64),
            Self::ProviderRateLimit(wait) => {
                let response = error(
                    429,
                    "Provider returned error",
                    json!({"raw": "rate-limited upstream", "provider_name": "Acme"}),
                );
                wait.into_iter().fold(response, |response, seconds| response.header("Retry-After", seconds))
            }
            Self::Down(status) => Response::bytes(status, "<html>Bad gateway</html>"),
            Self::Indiscreet => error(
                502,
                "Provider returned error",
                json!({"raw": format!("{USER_ID} with {KEY} ({KEY_HASH}): see {link}")}),
            ),
            Self::ErrorInside200 => ok(
                json!({"error": {"code": 429, "message": "Provider returned error", "metadata": {"error_type": "rate_limit_exceeded"}}}),
            ),
            Self::ErrorInsideChoice => {
                let error = json!({"code": 502, "message": "Upstream closed early", "metadata": {"error_type": "provider_unavailable"}});
                ok(json!({"choices": [{"finish_reason": "error", "message": partial, "error": error}]}))
            }
            Self::ErrorWithoutDetails => {
                ok(json!({"choices": [{"finish_reason": "error", "message": partial}]}))
            }
            Self::MalformedToolCall => ok(
                json!({"choices": [{"finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL", "message": {}}]}),
            ),
            Self::PaddingOnly => padded(Vec::new(), true),
            Self::CutJson => padded(vec![br#"{"choices": [{"message": {"content": "39"#.to_vec()], true),
            Self::CutConnection => padded(vec![br#"{"choices": ["#.to_vec()], false),
            Self::CutStream => streamed(r#"data: {"choices": [{"del"#, true),
            Self::CutStreamWithDone => streamed("data: [DONE]\n\n", true),
            Self::BrokenStream => streamed("", false),
            Self::ErrorInsideStream => {
                let error = json!({"code": "server_error", "message": "Provider disconnected unexpectedly"});
                let event = json!({"error": error, "choices": [{"delta": {}, "finish_reason": "error"}]});
                streamed(&format!("data: {event}\n\n"), true)
            }
            Self::NoResponse => Response::Raw(Box::new(|_| Ok(()))),
            Self::Stall | Self::EndlessPadding => Response::Raw(Box::new(move |socket| {
                socket.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")?;
                for _ in 0..1200 {
                    std::thread::sleep(Duration::from_millis(50));
                    if self == Self::EndlessPadding {
                        socket.write_all(b"1\r\n \r\n")?;
                    }
                }
                Ok(())
            })),
            Self::Oversized => padded(vec![vec![b' '; 1 << 20]; 17], true),
            Self::UnknownModel => error(400, "acme/large is not a valid model ID", json!({})),
            Self::NoEndpoints => error(404, "No endpoints found that support tool use.", json!({})),
            Self::ReasoningMandatory => {
                error(400, "Reasoning is mandatory for this endpoint and cannot be disabled.", json!({}))
            }
            Self::BadRequest(status) => error(status, "Invalid request", json!({})),
        }
    }
}
