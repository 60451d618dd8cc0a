//! A model's own Jinja chat template, rendered as transformers renders it.

pub(super) mod survey;
mod tools;

use std::fmt::Write;

use chrono::{Days, NaiveDate, NaiveTime, Utc};
use futures_util::FutureExt;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, State, Value};
use regex::Regex;
use serde_json::json;

use self::survey::Prompts;
use super::adjustments::{Variables, date_variables};
use super::{Adaptation, Message, Workload};
use crate::reply::reasoning::family_of;

/// Far more instructions than any real template needs: a model file cannot make rendering endless.
const FUEL: u64 = 5_000_000;
const NAME: &str = "chat template";
/// The variable that tells `strftime_now` which day it is.
const TODAY: &str = "llmcalc_today";

pub(crate) struct Template {
    environment: Environment<'static>,
    /// Whether an assistant's turn must have a field for its reasoning, as in K2-Horizon.
    needs_reasoning: bool,
    takes_system: bool,
    /// Whether it mentions the markers of reasoning.
    has_markers: bool,
}

impl Template {
    /// Fails unless the template renders a user's turn.
    pub(crate) fn new(source: &str, bos: &str, eos: &str) -> Result<Self, Error> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |text: String| Err::<Value, _>(invalid(text)));
        environment.add_function("strftime_now", strftime_now);
        environment.add_filter("tojson", tools::tojson);
        // Templates ask this of `tools`, and Python cannot iterate over None.
        environment.add_test("iterable", |value: Value| !value.is_none() && value.try_iter().is_ok());
        environment.add_global("bos_token", bos.to_owned());
        environment.add_global("eos_token", eos.to_owned());
        environment.add_global("add_generation_prompt", true);
        environment.add_global("tools", ());
        // Firefunction's name for its tools.
        environment.add_global("functions", "");
        environment.add_template_owned(NAME, without_generation_blocks(source))?;

        let mut template = Self {
            environment,
            needs_reasoning: false,
            takes_system: true,
            has_markers: family_of(source).is_some(),
        };
        let dialogue = ["user", "assistant", "user"];
        if !template.shows_first_of(&dialogue).unwrap_or(false) {
            template.needs_reasoning = true;
            // The field stays only if it helps.
            template.needs_reasoning = template.shows_first_of(&dialogue).unwrap_or(false);
        }
        if !template.shows_first_of(&["user"])? {
            return Err(invalid("it leaves out the user's message".into()));
        }
        template.takes_system = template.shows_first_of(&["system", "user"]).unwrap_or(false);
        Ok(template)
    }

    /// Whether the first of some turns in these roles reaches the prompt.
    fn shows_first_of(&self, roles: &[&str]) -> Result<bool, Error> {
        let turns = roles
            .iter()
            .zip(1..)
            .map(|(role, number)| Message::new(role, format!("the text of turn {number}")));
        let text = self.render(turns.collect(), &date_variables(Utc::now().date_naive()), None)?;
        Ok(text.contains("the text of turn 1"))
    }

    /// The prompt for the assistant's next turn, on the day `today` or else now. Any tools are among the `variables`.
    pub(crate) fn render(
        &self,
        messages: Vec<Message>,
        variables: &Variables,
        today: Option<NaiveDate>,
    ) -> Result<String, Error> {
        let mut messages = self.with_calls_apart(messages);
        // A system message that the template refuses or drops goes at the head of the next one.
        if let [system, first, ..] = &mut messages[..]
            && system.role == "system"
            && !self.takes_system
        {
            first.content = format!("{}\n{}", system.content, first.content);
            messages.remove(0);
        }
        self.render_as_given(messages, variables, today)
    }

    fn render_as_given(
        &self,
        messages: Vec<Message>,
        variables: &Variables,
        today: Option<NaiveDate>,
    ) -> Result<String, Error> {
        let messages: Vec<_> = messages.into_iter().map(|message| self.fields(message)).collect();
        let own = [("messages", Value::from(Serde(messages))), (TODAY, Value::from(Serde(today)))];
        let variables = variables.iter().map(|(name, value)| (name.as_str(), Value::from(Serde(value))));
        self.environment.get_template(NAME)?.render(Value::from_pairs(variables.chain(own)))
    }

    /// `message` as templates take it.
    fn fields(&self, message: Message) -> serde_json::Value {
        let mut fields = json!({"role": message.role, "content": message.content});
        if message.role == "assistant" && self.needs_reasoning {
            fields["reasoning_content"] = "".into();
        }
        if let Some(reasoning) = message.state.get("reasoning_content") {
            fields["reasoning_content"] = reasoning.clone();
            // gpt-oss has this name for it, and rejects it beside any content.
            if message.content.is_empty() {
                fields["thinking"] = reasoning.clone();
            }
        }
        if !message.tool_calls.is_empty() {
            fields["tool_calls"] = message.tool_calls.iter().map(tools::call_for_template).collect();
        }
        if let Some(id) = message.tool_call_id {
            fields["tool_call_id"] = id.into();
        }
        fields
    }

    fn prompts(&self, workload: &Workload, variables: &Variables, today: NaiveDate) -> Prompts {
        // A template that needs a date gets one, so that only the variables under test differ.
        let mut all = date_variables(today);
        all.extend(variables.clone());
        let prompts = workload.conversations.iter().map(|messages| {
            self.render(messages.clone(), &all, Some(today)).map_err(|cause| cause.to_string())
        });
        prompts.collect()
    }

    /// What a new batch must tell this template. As in llama-server, a model that can think does.
    pub(crate) fn adapt(&self, workload: &Workload) -> crate::Result<Adaptation> {
        let (sampling, today) = (&workload.sampling, Utc::now().date_naive());
        let render = |variables: Variables| std::future::ready(self.prompts(workload, &variables, today));
        let found = survey::thinking(&render, sampling, true).now_or_never().transpose()?;
        let mut adaptation = found.flatten().unwrap_or_default();
        adaptation.thinks_unasked |= self.has_markers;
        if workload.uses_tools {
            adaptation.adjustments.template_shows_calls = self.tool_support().map(|tools| tools.shows_calls);
        }
        survey::date(&render, sampling, &mut adaptation).now_or_never();
        if self.reads_the_clock(workload, &adaptation) {
            adaptation.adjustments.template_date = Some(today);
        }
        Ok(adaptation)
    }

    /// Whether the prompt has a date that no variable can set.
    pub(super) fn reads_the_clock(&self, workload: &Workload, adaptation: &Adaptation) -> bool {
        let today = Utc::now().date_naive();
        let mut variables = date_variables(today);
        variables.extend(adaptation.adjustments.variables(&workload.sampling));
        self.prompts(workload, &variables, today)
            != self.prompts(workload, &variables, today - Days::new(400))
    }
}

fn strftime_now(state: &State, format: String) -> Result<String, Error> {
    let pinned = state.lookup(TODAY).and_then(|day| day.as_str()?.parse::<NaiveDate>().ok());
    let now = pinned.map_or_else(Utc::now, |day| day.and_time(NaiveTime::MIN).and_utc());
    let mut text = String::new();
    write!(text, "{}", now.format(&format)).map(|()| text).map_err(|_| invalid(format))
}

fn invalid(text: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, text)
}

/// `{% generation %}` is an addition of transformers that marks text for training and renders as is.
fn without_generation_blocks(source: &str) -> String {
    let tag = Regex::new(r"(\{%[-+]? *)(end)?generation( *[-+]?%\})").expect("a constant pattern");
    let plain = |found: &regex::Captures<'_>| {
        format!("{}{}{}", &found[1], if found.get(2).is_some() { "endif" } else { "if true" }, &found[3])
    };
    tag.replace_all(source, plain).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(source: &str, thinking: Option<bool>) -> String {
        let turns = vec![Message::new("system", "Be brief."), Message::new("user", " 2 < 3 ")];
        let template = Template::new(source, "<s>", "</s>").unwrap();
        let variables = thinking.map(|on| ("enable_thinking".into(), on.into())).into_iter().collect();
        template.render(turns, &variables, None).unwrap()
    }

    #[test]
    fn thinking_is_undefined_unless_it_was_set() {
        let source =
            "{{ messages[-1].content }}{{ enable_thinking is defined and enable_thinking is false }}";
        let says = |thinking| rendered(source, thinking).to_lowercase().ends_with("true");
        assert_eq!([None, Some(true), Some(false)].map(says), [false, false, true]);
    }

    #[test]
    fn templates_may_use_what_transformers_offers() {
        let source = "{{ bos_token }}\n  {% for m in messages %}\n\
            {%- generation %}{{ m['content'].strip() }}|{% endgeneration -%}\n{% endfor %}\n\
            {% if tools is not none or (tools is iterable and tools | length) %}tools{% endif %}\
            {{ strftime_now('%Y') | length }}";
        assert_eq!(rendered(source, None), "<s>\nBe brief.|2 < 3|4");
    }

    #[test]
    fn json_is_written_as_python_writes_it() {
        let source =
            "{{ messages[-1] | tojson(ensure_ascii=False) }}{{ {'b': ['×'], 'a': {}} | tojson(indent=1) }}";
        let indented = "{\n \"b\": [\n  \"×\"\n ],\n \"a\": {}\n}";
        assert_eq!(
            rendered(source, None),
            format!(r#"{{"role": "user", "content": "Be brief.\n 2 < 3 "}}{indented}"#)
        );
    }

    #[test]
    fn a_system_message_that_would_be_lost_joins_the_first_turn() {
        for other in ["{{ raise_exception('no system role') }}", ""] {
            let source =
                "{% for m in messages %}{% if m.role == 'user' %}[{{ m.content }}]{% else %}".to_owned();
            assert_eq!(rendered(&(source + other + "{% endif %}{% endfor %}"), None), "[Be brief.\n 2 < 3 ]");
        }
    }

    #[test]
    fn a_template_that_cannot_ask_a_question_is_refused() {
        let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
        for (source, reason) in [("{% if", "syntax error"), ("Hello", "leaves out"), (endless, "fuel")] {
            let error = Template::new(source, "", "").err().unwrap().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
