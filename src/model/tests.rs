//! What a loaded model says of its bill and its service tier, against the mocks of the commands' tests.

#![allow(dead_code, unreachable_pub, reason = "these tests use a part of the mocks")]

#[path = "../../tests/support/http.rs"]
mod http;
#[path = "../../tests/support/stream.rs"]
mod stream;

use std::sync::Arc;

use serde_json::{Value, json};

use self::http::{Response, Server};
use super::{Backend, Billing, Loaded, Message, Request, Sampling, Setting, Workload, server};
use crate::events::Listener;

/// A server that lists this one model, and answers as `gpt-5-mini` at the tier that it is asked for.
fn serving(model: Value) -> Server {
    Server::start(move |request| match request.path.as_str() {
        "/v1/models" => Response::json(200, &json!({"data": [model]})),
        "/health/liveliness" => Response::json(200, &json!("I'm alive!")),
        "/v1/chat/completions" => {
            let choice = json!({"message": {"content": "2"}, "finish_reason": "stop"});
            let tier = &request.json()["service_tier"];
            Response::json(
                200,
                &json!({"model": "gpt-5-mini-2025-08-07", "service_tier": tier, "choices": [choice]}),
            )
        }
        _ => Response::bytes(404, ""),
    })
}

fn at_tier(tier: Option<&str>) -> Sampling {
    Sampling { service_tier: tier.map(Into::into), ..Sampling::default() }
}

async fn load(server: &Server, name: &str, sampling: &Sampling) -> Loaded {
    let workload = Workload {
        sampling: sampling.clone(),
        max_tokens: None,
        concurrency: None,
        device: None,
        max_outage: Default::default(),
        conversations: Vec::new(),
        continues_replies: false,
        uses_tools: false,
        has_begun: false,
        may_call: true,
        needs_cost: false,
    };
    let listener: Listener = Arc::new(|_| {});
    server::load(&format!("{}/v1", server.url()), None, Some(name), &workload, &listener).await.unwrap()
}

#[tokio::test]
async fn each_kind_of_server_has_its_billing_and_the_price_that_an_estimate_finds() {
    let provider =
        |name: &str, output: f64| json!({"provider": name, "pricing": {"input": 1, "output": output}});
    let routed = json!({"id": "acme/small", "providers": [provider("cheap", 3.0), provider("dear", 4.0)]});
    let owned = |id: &str, owner: &str| json!({"id": id, "owned_by": owner});
    for (model, name, billing, a_million_out) in [
        (owned("gpt-5-mini", "system"), "gpt-5-mini", Billing::Unstated, Some(2.0)),
        (owned("grok-4.3", "xai"), "grok-4.3", Billing::Stated, Some(2.5)),
        (owned("team-model", "openai"), "team-model", Billing::Stated, None),
        (routed.clone(), "acme/small:cheap", Billing::Unstated, Some(3.0)),
        (routed, "acme/small", Billing::Unstated, Some(4.0)),
        (owned("gpt-oss-20b", "vllm"), "gpt-oss-20b", Billing::Free, None),
        (owned("gpt-oss:20b", "library"), "gpt-oss:20b", Billing::Free, None),
        (owned("gpt-oss:120b-cloud", "library"), "gpt-oss:120b-cloud", Billing::Unknown, None),
        (owned("gpt-oss-20b", "me"), "gpt-oss-20b", Billing::Unknown, None),
    ] {
        let (server, sampling) = (serving(model), Sampling::default());
        let loaded = load(&server, name, &sampling).await;
        let found = loaded.price.as_ref().map(|price| (price.of(0, 1_000_000) * 1e6).round() / 1e6);
        assert_eq!((loaded.billing, found), (billing, a_million_out), "{name}");
        let estimated =
            server::price(&format!("{}/v1", server.url()), Some("UNSET_KEY"), Some(name), &sampling).await;
        assert_eq!(estimated.unwrap(), loaded.price, "{name}");
    }
}

#[tokio::test]
async fn a_name_that_stands_for_another_model_has_that_models_price() {
    let server = serving(json!({"id": "gpt-4o", "owned_by": "system"}));
    let price = load(&server, "gpt-9", &Sampling::default()).await.price.unwrap();
    assert_eq!(price.source, "genai-prices 0.2.1: openai/gpt-5-mini");
}

#[tokio::test]
async fn a_service_tier_is_sent_and_priced_or_else_ignored_or_refused() {
    let flex = at_tier(Some("flex"));
    for (name, owner, has_tiers) in [("gpt-5-mini", "system", true), ("tiny", "vllm", false)] {
        let server = serving(json!({"id": name, "owned_by": owner}));
        let loaded = load(&server, name, &flex).await;
        assert_eq!(loaded.adaptation.adjustments.ignores(Setting::ServiceTier), !has_tiers);
        assert_eq!(loaded.price.map(|price| price.completion), has_tiers.then_some(1e-6));
        let request = Request {
            messages: vec![Message::new("user", "1 + 1")],
            sampling: Arc::new(flex.clone()),
            adjustments: Arc::new(loaded.adaptation.adjustments),
            tools: None,
            continues: false,
            watch: None,
        };
        let reply = loaded.model.complete(&request).await.unwrap();
        assert_eq!(reply.service_tier.as_deref(), has_tiers.then_some("flex"));
    }
    assert!(Backend::Embedded.check(&flex).is_err() && Backend::OpenRouter.check(&flex).is_ok());
    assert!(Backend::Server.timeout(&flex) > Backend::Server.timeout(&at_tier(None)));
    assert_eq!(json!(at_tier(None)).get("service_tier"), None);
}
