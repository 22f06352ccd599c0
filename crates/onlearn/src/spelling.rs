//! Options in messages. A message is written with the command's flags, and each interface spells them its own way.

use onlearn_core::Error;

/// The flags that messages name, under the Rust type that has a builder of the same name.
const OPTIONS: [(&str, &str); 8] = [
    ("BanditSettings", "explore epsilon exploration"),
    ("Log", "action reward probability offered actions"),
    ("Settings", "scale intercept embed pairs seed balance"),
    ("Source", "format task classes target weight ignore text nominal missing header separator decimal"),
    ("Source", "date-order zero-based hash-bits ngrams cross on-error id time label-time"),
    ("TrainOptions", "shuffle passes tune output checkpoint-every predictions delay"),
    ("PredictOptions", "fresh proba scores top interval explain output-format"),
    ("Runtime", "threads max-memory"),
];
const SWITCHES: [&str; 8] = ["fresh", "proba", "scores", "intercept", "pairs", "balance", "zero-based", "tune"];
/// After a flag, one of these words or a number is its value. Any other word is prose.
const VALUES: &str = "none standard minmax fourier nystrom binary multiclass regression skip comma point dmy mdy";

/// How an interface writes the options that errors, warnings and notices name. They come with the command's flags.
///
/// ```
/// let message = "column '--text' is too wide; use --hash-bits or --scale none";
/// let python = r#"column '--text' is too wide; use hash_bits= or scale="none""#;
/// assert_eq!(onlearn::Spelling::Python.message(message), python);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spelling {
    /// `hash_bits=` and `scale="none"`.
    Python,
    /// `"hash_bits"` and `"scale": "none"`, for C, MATLAB and JSON.
    Quoted,
    /// `Source::hash_bits` and `Settings::scale(none)`.
    Rust,
}

impl Spelling {
    /// `error` with the options in its cause respelled. Its place stays as it is.
    pub fn error(self, error: &Error) -> Error {
        error.place().into_iter().fold(Error::new(error.kind(), self.message(error.cause())), Error::at)
    }

    /// The text of an [`Event`](crate::Event) with its options respelled.
    pub fn message(self, message: &str) -> String {
        // Users' text is in quotes and may itself hold any, so all from the first quote to the last is left alone.
        let quotes = || message.match_indices('\'').map(|(at, _)| at);
        let opening = quotes().find(|&at| !message[..at].ends_with(char::is_alphanumeric));
        let closing = quotes().rfind(|&at| !message[at + 1..].starts_with(char::is_alphanumeric));
        match opening.zip(closing).filter(|(from, to)| from < to) {
            Some((from, to)) => self.prose(&message[..from]) + &message[from..to] + &self.prose(&message[to..]),
            None => self.prose(message),
        }
    }

    fn prose(self, mut rest: &str) -> String {
        let mut spelled = String::new();
        while !rest.is_empty() {
            if let Some((option, after)) = self.leading_option(rest) {
                spelled += &option;
                rest = after;
            }
            let (word, after) = rest.split_at(rest.find([' ', '(']).map_or(rest.len(), |end| end + 1));
            spelled += word;
            rest = after;
        }
        spelled
    }

    /// The option that `text` starts with, respelled, and the text after it.
    fn leading_option(self, text: &str) -> Option<(String, &str)> {
        let (flag, rest) = first_word(text);
        let (next, after_next) = rest.strip_prefix(' ').map_or(("", rest), first_word);
        let name = match flag {
            "-p" => {
                let (name, value) = next.split_once('=').map_or((next, None), |(name, value)| (name, Some(value)));
                let spelled = match (self, value) {
                    (Self::Rust, Some(value)) => format!("Settings::param({name:?}, {value:?})"),
                    (Self::Rust, None) => format!("Settings::param({name:?})"),
                    _ => self.option("Settings", name, value),
                };
                return Some((spelled, after_next));
            }
            "-a" => return Some((self.option("Settings", "algorithm", None), rest)),
            "--loss" if self == Self::Rust => return Some(("Settings::param(\"loss\")".to_owned(), rest)),
            "--loss" => return Some((self.option("Settings", "loss", None), rest)),
            "-o" => "output",
            _ => flag.strip_prefix("--")?,
        };
        let (owner, _) = OPTIONS.iter().find(|(_, names)| names.split(' ').any(|known| known == name))?;
        if next == "SEED" {
            return Some((self.option(owner, name, None), after_next));
        }
        let is_value = VALUES.split(' ').any(|value| value == next) || next.parse::<u64>().is_ok();
        Some((self.option(owner, name, is_value.then_some(next)), if is_value { after_next } else { rest }))
    }

    fn option(self, owner: &str, flag: &str, value: Option<&str>) -> String {
        let name = flag.replace('-', "_");
        let literal = |value: &str| if value.parse::<f64>().is_ok() { value.to_owned() } else { format!("{value:?}") };
        match (self, value) {
            (Self::Python, None) if SWITCHES.contains(&flag) => format!("{name}=True"),
            (Self::Python, _) => format!("{name}={}", value.map(literal).unwrap_or_default()),
            (Self::Quoted, None) => format!("{name:?}"),
            (Self::Quoted, Some(value)) => format!("{name:?}: {}", literal(value)),
            (Self::Rust, None) => format!("{owner}::{name}"),
            (Self::Rust, Some(value)) => format!("{owner}::{name}({value})"),
        }
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_at(text.find([' ', ',', ';', ')']).unwrap_or(text.len()))
}
