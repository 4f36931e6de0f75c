//! `{{input.field}}` and `{{nodes.ID.output.field}}`. What a reference brings in is never itself expanded.

use std::collections::HashMap;

use serde_json::Value;

/// What references can name.
#[derive(Default)]
pub struct Values {
    pub input: Value,
    pub outputs: HashMap<String, Value>,
}

enum Piece<'a> {
    Text(&'a str),
    Reference(&'a str),
}

fn pieces(template: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = template;
    std::iter::from_fn(move || {
        let reference = rest.split_once("{{").and_then(|(before, after)| Some((before, after.split_once("}}")?)));
        let (piece, remainder) = match reference {
            _ if rest.is_empty() => return None,
            Some(("", (path, after))) => (Piece::Reference(path.trim()), after),
            Some((before, _)) => (Piece::Text(before), &rest[before.len()..]),
            None => (Piece::Text(rest), ""),
        };
        rest = remainder;
        Some(piece)
    })
}

/// The node that a reference names, if it names one, and the fields after it.
fn split(path: &str) -> Result<(Option<&str>, Vec<&str>), String> {
    match path.split('.').collect::<Vec<_>>().as_slice() {
        ["input", fields @ ..] => Ok((None, fields.to_vec())),
        ["nodes", node, "output", fields @ ..] => Ok((Some(node), fields.to_vec())),
        _ => Err(format!("{{{{{path:.80}}}}} is neither {{{{input}}}} nor {{{{nodes.ID.output}}}}")),
    }
}

/// What the strings in `template` refer to: a node, or with `None` the input.
pub fn sources(template: &Value) -> Result<Vec<Option<&str>>, String> {
    let nested = |values: &mut dyn Iterator<Item = _>| {
        values.map(sources).collect::<Result<Vec<_>, _>>().map(|lists| lists.concat())
    };
    match template {
        Value::String(text) => {
            let paths =
                pieces(text).filter_map(|piece| if let Piece::Reference(path) = piece { Some(path) } else { None });
            paths.map(|path| split(path).map(|(node, _)| node)).collect()
        }
        Value::Array(items) => nested(&mut items.iter()),
        Value::Object(fields) => nested(&mut fields.values()),
        _ => Ok(Vec::new()),
    }
}

impl Values {
    /// `room` is how many bytes references may still bring in.
    pub fn fill(&self, template: &Value, room: &mut usize) -> Result<Value, String> {
        match template {
            Value::String(text) => match pieces(text).take(2).collect::<Vec<_>>().as_slice() {
                [Piece::Reference(path)] => Ok(self.look_up(path, room)?.clone()),
                _ => self.fill_text(text, room).map(Value::from),
            },
            Value::Array(items) => items.iter().map(|item| self.fill(item, room)).collect(),
            Value::Object(fields) => fields.iter().map(|(key, value)| Ok((key, self.fill(value, room)?))).collect(),
            other => Ok(other.clone()),
        }
    }

    pub fn fill_text(&self, template: &str, room: &mut usize) -> Result<String, String> {
        let text = |piece| match piece {
            Piece::Text(text) => Ok(text.to_owned()),
            Piece::Reference(path) => {
                self.look_up(path, room).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            }
        };
        pieces(template).map(text).collect()
    }

    fn look_up(&self, path: &str, room: &mut usize) -> Result<&Value, String> {
        let (node, fields) = split(path)?;
        let root = node.map_or(Some(&self.input), |node| self.outputs.get(node));
        let found = fields
            .iter()
            .fold(root, |value, field| value?.get(field).or_else(|| value?.get(field.parse::<usize>().ok()?)));
        let value = found.ok_or_else(|| format!("{{{{{path:.80}}}}} has no value in this run"))?;
        *room = room
            .checked_sub(value.to_string().len())
            .ok_or("its references bring in more than limits.message_bytes")?;
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lone_reference_keeps_its_type_and_what_it_brings_stays_text() {
        let values = Values {
            input: json!({"n": 7, "trick": "{{input.n}}"}),
            outputs: [("a".into(), json!(["x", "y"]))].into(),
        };
        let template = json!({"n": "{{ input.n }}", "text": "{{input.trick}} and {{nodes.a.output.1}}"});
        assert_eq!(values.fill(&template, &mut 100), Ok(json!({"n": 7, "text": "{{input.n}} and y"})));
        assert_eq!(sources(&template), Ok(vec![None, None, Some("a")]));
        assert!(values.fill(&template, &mut 5).is_err() && values.fill_text("{{input.m}}", &mut 100).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_text_is_lost_or_breaks_the_parser(template in "(\\{|\\}|\\{\\{input\\}\\}|é|\\.|nodes|a)*") {
            let rebuilt = pieces(&template).map(|piece| match piece {
                Piece::Text(text) => text.to_owned(),
                Piece::Reference(path) => format!("{{{{{path}}}}}"),
            });
            prop_assert_eq!(&rebuilt.collect::<String>(), &template);
            let is_valid = sources(&json!(template)).is_ok();
            prop_assert!(is_valid || Values::default().fill_text(&template, &mut 10_000).is_err());
        }
    }
}
