//! `llmcalc models`.

use serde_json::json;

use super::{block_on, output};
use crate::error::{Error, Result};
use crate::model::openrouter::{self, Listed, OpenRouter};
use crate::text::dollars;

/// List OpenRouter's models, with their prices and whether they can call tools
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llmcalc models gpt-4o")]
pub(super) struct Args {
    /// List only the names that hold this text
    text: Option<String>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let service = block_on(OpenRouter::open(openrouter::address_override().as_deref()))?;
    let mut all = service.models.map_err(|cause| {
        Error::failed(format!("cannot list OpenRouter's models: {cause}; check the network"))
    })?;
    all.retain(|model| !openrouter::is_for_batches(&model.id));
    all.sort_by(|a, b| a.id.cmp(&b.id));
    let text = args.text.unwrap_or_default().to_lowercase();
    let found: Vec<_> = all.iter().filter(|model| model.id.to_lowercase().contains(&text)).collect();
    if args.json {
        let entry = |model: &&Listed| {
            let (prompt, completion) =
                model.price.as_ref().map(|price| (price.prompt, price.completion)).unzip();
            json!({"id": model.id, "prompt_price": prompt, "completion_price": completion, "tools": model.tools})
        };
        return output::json(&json!({"models": found.iter().map(entry).collect::<Vec<_>>()}));
    }
    if found.is_empty() {
        let hint =
            openrouter::nearest(&all, &text).map(|id| format!("; did you mean {id}?")).unwrap_or_default();
        output::note(format_args!("no model's name holds \"{text}\"{hint}"));
        return Ok(());
    }
    let row = |model: &&Listed| {
        let price = |prompt, completion| {
            model
                .price
                .as_ref()
                .map_or_else(|| "unknown".into(), |price| dollars(price.of(prompt, completion)))
        };
        let tools = model.tools.map_or("unknown", |tools| if tools { "yes" } else { "no" });
        vec![model.id.clone(), price(1_000_000, 0), price(0, 1_000_000), tools.into()]
    };
    output::table(&["model", "1M prompt tokens", "1M reply tokens", "tools"], found.iter().map(row))
}
