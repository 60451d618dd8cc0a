//! A model's own Jinja chat template, rendered as transformers renders it.

use std::fmt::Write;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, Value};
use regex::Regex;

/// For a model without a template, as in llama-server.
pub(super) const CHATML: &str = "{% for message in messages %}\
    {{ '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' }}\
    {% endfor %}{{ '<|im_start|>assistant\n' }}";

/// Far more instructions than any real template needs: a model file cannot make rendering endless.
const FUEL: u64 = 5_000_000;
const NAME: &str = "chat template";

/// A role and what it says.
pub(super) type Turn<'a> = (&'a str, String);

/// The settings that a template may read. What is `None` stays undefined, for its own default.
#[derive(Clone, Copy, Default)]
pub(super) struct Switches<'a> {
    pub(super) thinking: Option<bool>,
    pub(super) reasoning_effort: Option<&'a str>,
}

pub(super) struct Template {
    environment: Environment<'static>,
    takes_system: bool,
}

impl Template {
    /// Fails unless the template renders a user's turn.
    pub(super) fn new(source: &str, bos: &str, eos: &str) -> Result<Self, Error> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |text: String| Err::<Value, _>(invalid(text)));
        environment.add_function("strftime_now", |format: String| {
            let mut text = String::new();
            write!(text, "{}", chrono::Utc::now().format(&format)).map(|()| text).map_err(|_| invalid(format))
        });
        // Templates ask this of `tools`, and Python cannot iterate over None.
        environment.add_test("iterable", |value: Value| !value.is_none() && value.try_iter().is_ok());
        environment.add_global("bos_token", bos.to_owned());
        environment.add_global("eos_token", eos.to_owned());
        environment.add_global("add_generation_prompt", true);
        environment.add_global("tools", ());
        environment.add_template_owned(NAME, without_generation_blocks(source))?;

        let mut template = Self { environment, takes_system: true };
        let (system, user) = (("system", "a system's text".to_owned()), ("user", "a user's text".to_owned()));
        if !template.render(vec![user.clone()], Switches::default())?.contains(&user.1) {
            return Err(invalid("it leaves out the user's message".into()));
        }
        let both = template.render(vec![system.clone(), user], Switches::default());
        template.takes_system = both.is_ok_and(|text| text.contains(&system.1));
        Ok(template)
    }

    /// The prompt for the assistant's next turn. If the template refuses or drops a system message,
    /// that goes at the head of the first turn after it.
    pub(super) fn render(&self, mut turns: Vec<Turn<'_>>, switches: Switches<'_>) -> Result<String, Error> {
        if let (false, [("system", system), (_, first), ..]) = (self.takes_system, &mut turns[..]) {
            *first = format!("{system}\n{first}");
            turns.remove(0);
        }
        let message =
            |(role, content): Turn<'_>| Value::from_pairs([("role", role.to_owned()), ("content", content)]);
        let variables = [
            ("messages", Some(Value::from(turns.into_iter().map(message).collect::<Vec<_>>()))),
            ("enable_thinking", switches.thinking.map(Value::from)),
            ("reasoning_effort", switches.reasoning_effort.map(|effort| Value::from(effort.to_owned()))),
        ];
        let defined = variables.into_iter().filter_map(|(name, value)| Some((name, value?)));
        self.environment.get_template(NAME)?.render(Value::from_pairs(defined))
    }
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
        let turns = vec![("system", "Be brief.".into()), ("user", " 2 < 3 ".into())];
        let template = Template::new(source, "<s>", "</s>").unwrap();
        template.render(turns, Switches { thinking, reasoning_effort: None }).unwrap()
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
