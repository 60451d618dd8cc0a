//! The input of `extract` and `verify`: one reply, or a line of JSON for each of many.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Write};
use std::path::Path;

use encoding_rs::UTF_8;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::output;
use crate::error::{Error, Result};
use crate::files;
use crate::reply::Asked;

/// The most bytes in one reply, or in one line of JSON.
const MAX_INPUT: u64 = 64 << 20;

pub(super) struct Replies<'a> {
    reader: BufReader<Box<dyn Read>>,
    /// What messages call it.
    name: &'a Path,
}

#[derive(Deserialize)]
struct Line<'a> {
    /// It must be there, but is null in a batch where a mode failed.
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    answer: Option<Cow<'a, str>>,
    #[serde(borrow)]
    question: Option<Cow<'a, str>>,
    /// An object, or its JSON as an export's details have it. Anything else holds no tags.
    #[serde(default)]
    tags: Value,
}

impl<'a> Replies<'a> {
    /// Without a `path`, or with `-`, it reads stdin.
    pub(super) fn open(path: Option<&'a Path>) -> Result<Self> {
        let path = path.filter(|path| *path != Path::new("-"));
        if path.is_none() && io::stdin().is_terminal() {
            output::note("reading from the keyboard; end with Ctrl-D");
        }
        let source: Box<dyn Read> = match path {
            Some(path) => Box::new(File::open(path).map_err(|cause| Error::reading(path, cause))?),
            None => Box::new(io::stdin()),
        };
        Ok(Self {
            reader: BufReader::with_capacity(1 << 16, source),
            name: path.unwrap_or(Path::new("stdin")),
        })
    }

    /// All of it, as one reply.
    pub(super) fn whole(mut self) -> Result<String> {
        let mut bytes = Vec::new();
        let read = self.reader.by_ref().take(MAX_INPUT + 1).read_to_end(&mut bytes);
        self.within_limit(read, self.name.display())?;
        Ok(files::with_line_feeds(&UTF_8.decode(&bytes).0))
    }

    /// Prints a line with what `respond` makes of each line's reply.
    pub(super) fn respond_to_lines(
        mut self,
        mut respond: impl FnMut(Option<&str>, Asked<'_>) -> Value,
    ) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        let mut bytes = Vec::new();
        for number in 1.. {
            bytes.clear();
            let place = format_args!("{}:{number}", self.name.display());
            let read = self.reader.by_ref().take(MAX_INPUT + 1).read_until(b'\n', &mut bytes);
            if self.within_limit(read, place)? == 0 {
                break;
            }
            let (text, _) = UTF_8.decode_with_bom_removal(&bytes);
            let text = text.trim();
            let mut written = Ok(());
            if !text.is_empty() {
                let line = parse(text).map_err(|cause| {
                    Error::input(format!(
                        "{place}: {cause}; write one object a line, such as {{\"answer\": \"It is 42.\"}}"
                    ))
                })?;
                let tags = match line.tags {
                    Value::Object(tags) => tags,
                    Value::String(json) => serde_json::from_str(&json).unwrap_or_default(),
                    _ => Map::new(),
                };
                let asked = Asked::with_tags(line.question.as_deref(), &tags);
                written = writeln!(out, "{}", respond(line.answer.as_deref(), asked));
            }
            // A program that sends a line and waits for its value gets it before this waits in turn.
            if !self.reader.buffer().contains(&b'\n') {
                written = written.and_then(|()| out.flush());
            }
            if written.is_err() {
                return output::written(written);
            }
        }
        output::written(out.flush())
    }

    fn within_limit(&self, read: io::Result<usize>, place: impl std::fmt::Display) -> Result<usize> {
        match read.map_err(|cause| Error::reading(self.name, cause))? {
            length if length as u64 > MAX_INPUT => {
                Err(Error::input(format!("{place}: longer than 64 MiB; give one reply at a time")))
            }
            length => Ok(length),
        }
    }
}

fn parse(text: &str) -> std::result::Result<Line<'_>, String> {
    if !text.starts_with('{') {
        return Err("not a JSON object".into());
    }
    serde_json::from_str(text)
        .map_err(|cause| crate::text::excerpt(&cause.to_string().replace(" line 1 ", " "), 120))
}
