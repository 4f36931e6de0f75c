//! Passes a provider's text to the turn's readers. This runs for every token.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use std::time::{Duration, Instant};

use earmark_connectors::providers::{Prompt, Provider, ProviderError, Reply};

use crate::running::{Ending, LiveTurn};

/// Text that follows this closely on the last is part of a burst.
const BURST: Duration = Duration::from_millis(8);
/// A busy server is too slow to see that, so it also tries this often, and goes on while chunks keep coming together.
const TRY_EVERY: usize = 16;
const MOST_UNSHOWN_BYTES: usize = 4096;

/// Fails if the turn stops first.
///
/// The HTTP client hands over one chunk at a time, even when many have arrived. So in a burst, readers are woken
/// only once it has had its turn and brought nothing, and chunks that came together leave in one write. Nothing
/// waits for text that has not arrived.
pub async fn stream<'t>(
    turn: &'t LiveTurn,
    provider: &Provider,
    prompt: &Prompt<'_>,
    reply: &mut Reply,
    is_visible: bool,
    mut on_text: impl FnMut(&str) + Send,
) -> Result<Result<(), ProviderError>, &'t Ending> {
    let unshown = AtomicUsize::new(0);
    let mut streaming = pin!(provider.stream(prompt, reply, |text| {
        on_text(text);
        if is_visible {
            unshown.fetch_add(text.len(), Relaxed);
            turn.feed.send_if_modified(|feed| {
                feed.push_text(text);
                false
            });
        }
    }));
    let (mut stopped, mut is_listening, mut last_shown) = (pin!(turn.stopped()), false, None::<Instant>);
    let (mut shown_singly, mut has_joined) = (0, false);
    poll_fn(|context| {
        let before = unshown.load(Relaxed);
        let poll = streaming.as_mut().poll(context);
        let waiting = unshown.load(Relaxed);
        if waiting > 0 {
            has_joined |= before > 0 && waiting > before;
            let is_burst =
                || before > 0 || last_shown.is_some_and(|at| shown_singly % TRY_EVERY == 0 || at.elapsed() < BURST);
            if poll.is_pending() && waiting > before && waiting < MOST_UNSHOWN_BYTES && is_burst() {
                context.waker().wake_by_ref();
            } else {
                shown_singly = if has_joined || last_shown.is_none() { 0 } else { shown_singly + 1 };
                has_joined = false;
                last_shown = Some(Instant::now());
                unshown.store(0, Relaxed);
                turn.feed.send_modify(|_| {});
            }
        }
        match poll {
            Poll::Ready(outcome) => Poll::Ready(Ok(outcome)),
            // The signal takes a lock to poll, and once is enough for it to wake this task.
            Poll::Pending if is_listening && !turn.is_stopping() => Poll::Pending,
            Poll::Pending => {
                is_listening = true;
                stopped.as_mut().poll(context).map(Err)
            }
        }
    })
    .await
}
