//! The calls of one question: which comes next, and what a reply amounts to. Nothing here does I/O,
//! so a resume takes up a question from its journalled calls exactly where it was left.

use std::sync::{Arc, LazyLock};

use serde_json::Value;
use serde_json::value::RawValue;

use super::built_in::TOOL_NAME;
use super::few_shot::{Examples, open_equation};
use super::file::{EQUATION, is_latex_argument, tag_placeholder, tags_in};
use super::inline::Working;
use super::{faulty, raw_text};
use crate::batch::journal::{Calculation, Call, Step};
use crate::batch::{Case, Mode, Prompts, Settings, Turn};
use crate::calculator::{self, calculate};
use crate::model::{Adjustments, ErrorCode, MALFORMED_CALL, Message, Reply, Request, Sampling, ToolCall};
use crate::operations::{Notation, Operation, Operator, Shape, Tags, generate};
use crate::reply::find_expression;
use crate::reply::tool_call::calls_in;
use crate::text::excerpt;

const MAX_TOOL_CALLS: usize = 16;

/// The part of an operation from which requests are made. It has no result, and [`Script`] takes
/// nothing else, so no request can hold one.
#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub(crate) text: &'a str,
    /// They choose among fixed examples and messages. One is sent only where a prompt file names it.
    pub(crate) tags: &'a Tags,
}

impl Question<'static> {
    /// For trying out a template or a service.
    pub(crate) fn test() -> Self {
        static NO_TAGS: LazyLock<Tags> = LazyLock::new(Tags::default);
        Self { text: "What is 1 + 1?", tags: &NO_TAGS }
    }
}

impl Question<'_> {
    pub(crate) fn tag(&self, name: &str) -> Option<String> {
        Shape::of(self.text, self.tags).tag(name, self.tags)
    }

    fn meets(&self, case: &Case) -> bool {
        case.conditions().all(|(tag, value)| self.tag(tag).as_deref() == Some(value))
    }

    /// The question as an open equation in its own notation, such as `7 + 0 =` or `seven plus zero =`.
    pub(super) fn equation(&self) -> Option<String> {
        let from_shape = || {
            let Shape { x, operator, y, notation, .. } = Shape::of(self.text, self.tags);
            let operator = operator.filter(|operator| Operator::BASIC.contains(operator))?;
            let notation = [Notation::Digits, Notation::Words]
                .into_iter()
                .find(|known| notation.as_deref() == Some(known.name()))?;
            open_equation(&generate::question(x?.to_i64()?, &operator, y?.to_i64()?, notation))
        };
        let is_open = self.text.trim_end().ends_with('=');
        if is_open { Some(self.text.trim().into()) } else { open_equation(self.text).or_else(from_shape) }
    }
}

impl<'a> From<&'a Operation> for Question<'a> {
    fn from(operation: &'a Operation) -> Self {
        Self { text: &operation.question, tags: &operation.tags }
    }
}

/// A batch's prompts and settings, ready to make requests.
pub(crate) struct Script {
    prompts: Prompts,
    examples: Examples,
    settings: Settings,
    sampling: Arc<Sampling>,
    adjustments: Arc<Adjustments>,
    tools: Option<Arc<RawValue>>,
}

impl Script {
    pub(crate) fn new(prompts: &Prompts, settings: &Settings, adjustments: &Adjustments) -> Self {
        Self {
            prompts: prompts.clone(),
            examples: Examples::new(&prompts.examples),
            settings: settings.clone(),
            sampling: Arc::new(settings.sampling.clone()),
            adjustments: Arc::new(adjustments.clone()),
            tools: serde_json::value::to_raw_value(&[&prompts.tool]).ok().map(Arc::from),
        }
    }

    /// The call that follows `calls`, or `None` once every mode has ended. Questions take turns in
    /// which mode goes first, so that neither a drifting server nor a warm cache favours one.
    pub(crate) fn next_step(&self, position: usize, calls: &[Call]) -> Option<Step> {
        let mut modes = Mode::BOTH;
        modes.rotate_left(position % 2);
        modes.into_iter().filter(|mode| self.settings.modes.has(*mode)).find_map(|mode| {
            let Some(last) = calls.iter().rfind(|call| call.step.mode() == mode) else {
                return Some(self.first_step(mode));
            };
            match last.step {
                _ if last.error.is_some() => None,
                Step::Expression => Some(Step::FinalAnswer),
                Step::Native | Step::Inline if !last.calculations.is_empty() => Some(last.step),
                Step::LlmOnly | Step::FinalAnswer | Step::Native | Step::Inline => None,
            }
        })
    }

    pub(crate) fn first_step(&self, mode: Mode) -> Step {
        self.settings.steps(mode)[0]
    }

    /// The first case of `step` that applies to `question`.
    pub(super) fn case(&self, step: Step, question: Question) -> Option<&Case> {
        self.prompts.cases.iter().find(|case| case.step == step.prompted_as() && question.meets(case))
    }

    /// The messages of `step` for `question`, before they are filled in.
    pub(super) fn turns(&self, step: Step, question: Question) -> &[Turn] {
        self.case(step, question).map_or(self.prompts.turns(step), |case| &case.turns)
    }

    /// The tags that `step` sends for `question`.
    pub(super) fn sent_tags(&self, step: Step, question: Question) -> impl Iterator<Item = &str> {
        self.turns(step, question)
            .iter()
            .flat_map(|turn| tags_in(&turn.content))
            .filter(|name| self.prompts.tags.contains(*name))
    }

    pub(crate) fn request(&self, step: Step, question: Question, calls: &[Call]) -> Request {
        let filled = |expression: &str, result: &str| -> Vec<Message> {
            let value = |placeholder: &str| match placeholder {
                "{question}" => Some(question.text.to_owned()),
                EQUATION => Some(question.equation().unwrap_or_else(|| question.text.into())),
                "{expression}" => Some(expression.into()),
                "{result}" => Some(result.into()),
                _ => {
                    let (name, _) = tag_placeholder(placeholder)?;
                    self.prompts.tags.contains(name).then(|| question.tag(name).unwrap_or_default())
                }
            };
            self.turns(step, question)
                .iter()
                .map(|turn| Message::new(&turn.role, fill(&turn.content, value)))
                .collect()
        };
        let messages = match step {
            Step::Inline => {
                let mut request = self.request(Step::LlmOnly, question, calls);
                Working::new(question, calls, self.settings.max_rounds).continue_in(&mut request);
                return request;
            }
            Step::LlmOnly if self.prompts.as_equations => {
                vec![self.examples.equations(question.text, question.tags, self.sampling.completion)]
            }
            Step::LlmOnly => self
                .examples
                .messages(question.text, question.tags)
                .into_iter()
                .chain(filled("", ""))
                .collect(),
            Step::Expression => filled("", ""),
            Step::FinalAnswer => match calls.iter().flat_map(|call| &call.calculations).next_back() {
                Some(computed) => {
                    filled(computed.expression.as_deref().unwrap_or_default(), &shown(computed))
                }
                // Only a dry run gets here, and it shows the placeholders.
                None => filled("{expression}", "{result}"),
            },
            Step::Native => {
                let mut messages = filled("", "");
                let rounds = calls.iter().filter(|call| call.step == Step::Native);
                messages
                    .extend(rounds.flat_map(|call| tool_turns(call, self.adjustments.template_shows_calls)));
                messages
            }
        };
        let is_equations = step == Step::LlmOnly && self.prompts.as_equations;
        Request {
            messages: if self.sampling.completion {
                raw_text::joined(&messages, is_equations)
            } else {
                messages
            },
            sampling: self.sampling.clone(),
            adjustments: self.adjustments.clone(),
            tools: self.tools.clone().filter(|_| step == Step::Native),
            continues: false,
            watch: None,
        }
    }

    /// What `reply` amounts to: the error that ends its mode, if any, and the calculator's work.
    pub(crate) fn conclude(
        &self,
        step: Step,
        question: Question,
        reply: &Reply,
        calls: &[Call],
    ) -> (Option<String>, Vec<Calculation>) {
        if step == Step::Inline {
            let working = Working::new(question, calls, self.settings.max_rounds);
            let flaw = working.completed_by(reply).flaw();
            let is_cut = flaw.is_some_and(|(code, _)| code == ErrorCode::Truncated);
            return match working.correction(reply, is_cut) {
                Some(correction) => (None, vec![correction]),
                None => (flaw.map(|(code, detail)| code.with(detail)), Vec::new()),
            };
        }
        if let Some((code, detail)) = reply.flaw() {
            // A cut expression may be the start of another one, so it is kept and not evaluated.
            let kept = (step == Step::Expression).then(|| find_expression(&reply.content)).flatten();
            let kept = kept.map(|expression| unevaluated(Some(expression), code.as_str()));
            return (Some(code.with(detail)), kept.into_iter().collect());
        }
        match step {
            Step::LlmOnly | Step::FinalAnswer | Step::Inline => (None, Vec::new()),
            Step::Expression => {
                let calculation = find_expression(&reply.content).map_or_else(
                    || unevaluated(None, "the reply holds no expression"),
                    |expression| self.with_fault(evaluate(expression)),
                );
                (
                    calculation.error.as_deref().map(|error| ErrorCode::BadExpression.with(error)),
                    vec![calculation],
                )
            }
            Step::Native if reply.tool_calls.is_empty() && calls_in(&reply.content).is_some() => {
                (Some(ErrorCode::BadExpression.with(MALFORMED_CALL)), Vec::new())
            }
            Step::Native => {
                let round = 1 + calls.iter().filter(|call| call.step == Step::Native).count();
                let error = match reply.tool_calls.len() {
                    0 => None,
                    count if count > MAX_TOOL_CALLS => Some(format!("{count} tool calls in one reply")),
                    _ => (round >= self.settings.max_rounds as usize)
                        .then(|| format!("no answer after {round} rounds")),
                };
                let calculations = reply
                    .tool_calls
                    .iter()
                    .take(MAX_TOOL_CALLS)
                    .map(|call| self.with_fault(run_tool(call)))
                    .collect();
                (error.map(|detail| ErrorCode::ToolLimit.with(&detail)), calculations)
            }
        }
    }

    fn with_fault(&self, calculation: Calculation) -> Calculation {
        let Settings { fault, fault_seed, .. } = self.settings;
        let faulty = calculation.result.as_ref().zip(fault);
        let shown = faulty.and_then(|(result, fault)| faulty::shown(result, fault, fault_seed.unwrap_or(0)));
        Calculation { shown, ..calculation }
    }
}

/// Fills the placeholders in one pass, so that a question which holds `{result}` stays as it is.
fn fill(template: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for (start, _) in template.match_indices('{') {
        let Some(length) = template[start..].find('}') else { break };
        let placeholder = &template[start..=start + length];
        if !is_latex_argument(&template[..start], placeholder)
            && let Some(value) = value(placeholder)
        {
            text.push_str(&template[copied..start]);
            text.push_str(&value);
            copied = start + placeholder.len();
        }
    }
    text + &template[copied..]
}

fn evaluate(expression: String) -> Calculation {
    match calculate(&expression) {
        Ok(computed) => Calculation {
            expression: Some(expression),
            result: Some(computed.value().clone()),
            shown: None,
            approximate: computed.is_approximate(),
            error: None,
            calculator_version: calculator::VERSION,
            correction: None,
        },
        Err(error) => unevaluated(Some(expression), &excerpt(&error.to_string(), 200)),
    }
}

fn unevaluated(expression: Option<String>, why: &str) -> Calculation {
    Calculation {
        expression,
        result: None,
        shown: None,
        approximate: false,
        error: Some(why.into()),
        calculator_version: calculator::VERSION,
        correction: None,
    }
}

fn run_tool(call: &ToolCall) -> Calculation {
    if call.function.name != TOOL_NAME {
        return unevaluated(None, &format!("there is no such tool; the only one is {TOOL_NAME}"));
    }
    let arguments: Value = serde_json::from_str(&call.function.arguments).unwrap_or_default();
    match arguments["expression"].as_str() {
        Some(written) => evaluate(find_expression(written).unwrap_or_else(|| written.into())),
        None => unevaluated(None, "the arguments are not a JSON object with a string named expression"),
    }
}

/// What the model is told of a calculation.
fn shown(calculation: &Calculation) -> String {
    match &calculation.result {
        Some(result) => calculation.shown.clone().unwrap_or_else(|| result.shown()),
        None => format!("error: {}", calculation.error.as_deref().unwrap_or_default()),
    }
}

/// A round of tool calls as it goes back to the model: its own message, then each result.
fn tool_turns(call: &Call, template_shows_calls: Option<bool>) -> Vec<Message> {
    let Some(reply) = &call.reply else { return Vec::new() };
    // A template that knows no calls shows a result as the user's own words, and the model would call again.
    let framed = |result: String| match template_shows_calls {
        Some(false) => format!("<tool_response>\n{result}\n</tool_response>"),
        _ => result,
    };
    let results = reply.tool_calls.iter().zip(&call.calculations).map(|(tool_call, calculation)| Message {
        tool_call_id: Some(tool_call.id.clone()),
        ..Message::new("tool", framed(shown(calculation)))
    });
    std::iter::once(reply.as_message(template_shows_calls)).chain(results).collect()
}
