//! How large a prompt is, without a tokenizer, and which turns must go for it to fit.

use std::iter::Sum;
use std::ops::Add;

use earmark_proto::{ChatMessage, Tool, ToolCall};

use crate::running::Conversation;
use crate::running::journal::Entry;

/// In tokens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// On the high side. It decides what fits.
    pub likely: i64,
    /// A token is at least a byte. It decides what is held.
    pub most: i64,
}

impl Size {
    /// What a provider wraps around a whole prompt.
    pub const FRAME: Self = Self { likely: 16, most: 32 };
    const MESSAGE: Self = Self { likely: 4, most: 8 };
    /// Providers add instructions of their own when there are tools.
    const TOOL_PREAMBLE: Self = Self { likely: 100, most: 600 };

    pub fn of_bytes(bytes: usize) -> Self {
        Self { likely: bytes.div_ceil(3) as i64, most: bytes as i64 }
    }

    pub fn of_file(media_type: &str, bytes: i64, budget: i64) -> Self {
        let content = match media_type {
            // A few bytes can be many pages, so only the context window bounds it.
            "application/pdf" => Self { likely: (bytes / 50).clamp(1500, (budget / 2).max(1500)), most: 2 * budget },
            _ if media_type.starts_with("image/") => Self { likely: 1600, most: 8000 },
            _ => Self::of_bytes((bytes as usize).min(text_allowance(budget))),
        };
        content + Self::of_bytes(100)
    }

    /// Everything that comes before the messages.
    pub fn of_preamble<'a>(instructions: &str, tools: impl Iterator<Item = &'a Tool>) -> Self {
        let schema = |tool: &Tool| tool.input_schema.as_ref().map_or(0, |schema| schema.text.len());
        let tools: Self =
            tools.map(|tool| Self::of_bytes(tool.name.len() + tool.description.len() + schema(tool) + 32)).sum();
        let wrapping = if tools.most > 0 { Self::FRAME + Self::TOOL_PREAMBLE } else { Self::FRAME };
        wrapping + Self::of_bytes(instructions.len()) + tools
    }

    pub fn of_message(message: &ChatMessage, budget: i64) -> Self {
        let files =
            message.attachments.iter().map(|file| Self::of_file(&file.media_type, file.data.len() as i64, budget));
        Self::of_parts(&message.text, &message.tool_calls) + Self::of_bytes(message.provider_state.len()) + files.sum()
    }

    pub fn of_entries(entries: &[Entry], budget: i64) -> Self {
        let size = |entry: &Entry| match entry {
            Entry::Said(said) => {
                let files = said
                    .files
                    .iter()
                    .map(|file| Self::of_file(&file.upload.media_type, file.upload.size_bytes, budget));
                Self::of_parts(&said.text, &[]) + files.sum()
            }
            Entry::Step(step) => {
                Self::of_parts(&step.text, &step.tool_calls) + Self::of_bytes(step.provider_state.len())
            }
            Entry::Answered(answer) => {
                Self::of_parts(answer.event.result.as_ref().map_or("", |result| &result.text), &[])
            }
            _ => Self::default(),
        };
        entries.iter().map(size).sum()
    }

    fn of_parts(text: &str, calls: &[ToolCall]) -> Self {
        let call =
            |call: &ToolCall| 40 + call.tool_name.len() + call.arguments.as_ref().map_or(0, |json| json.text.len());
        Self::MESSAGE + Self::of_bytes(text.len() + calls.iter().map(call).sum::<usize>())
    }
}

/// The bytes of one text file that a model with this budget is shown.
pub fn text_allowance(budget: i64) -> usize {
    budget.max(0) as usize * 2
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { likely: self.likely + other.likely, most: self.most + other.most }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

/// Forgets whole old turns if the conversation needs more than `room`. It then frees a quarter more than it must,
/// so that the start of the prompt, which providers cache, changes seldom.
pub fn fit(conversation: &mut Conversation, room: i64, budget: i64) {
    let mut left = Size::of_entries(&conversation.entries, budget).likely;
    if left <= room {
        return;
    }
    let mut cut = 0;
    for (index, entry) in conversation.entries.iter().enumerate().take(conversation.past().len() + 1) {
        if matches!(entry, Entry::Began(began) if !began.resumes) {
            cut = index;
            if left <= room / 4 * 3 {
                break;
            }
        }
        left -= Size::of_entries(std::slice::from_ref(entry), budget).likely;
    }
    conversation.forget_before(cut);
}
