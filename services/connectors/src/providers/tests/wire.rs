//! Retries and time-outs, against a server that answers from a script.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use super::*;
use crate::providers::{Provider, ProviderError};

/// Calls a server that gives these answers in turn and leaves each connection open. Also counts the requests.
async fn call(answers: Vec<String>, timeout: &str) -> (Reply, Result<(), ProviderError>, usize) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config =
        json!({"kind": "openai", "base_url": format!("http://{}", listener.local_addr().unwrap()), "timeout": timeout});
    let (accepted, connections) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        for answer in answers {
            let (mut socket, _) = listener.accept().await.unwrap();
            socket.read_buf(&mut Vec::with_capacity(4096)).await.unwrap();
            socket.write_all(answer.as_bytes()).await.unwrap();
            accepted.send(socket).unwrap();
        }
    });
    let (provider, mut reply) = (Provider::new(&serde_json::from_value(config).unwrap()).unwrap(), Reply::default());
    let outcome = provider.stream(&prompt(&[]), &mut reply, |_| {}).await;
    (reply, outcome, connections.len())
}

fn refusal(status: u16, retry_after: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} No\r\nretry-after: {retry_after}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    )
}

fn streamed(events: &[Value], ending: &str) -> String {
    format!("HTTP/1.1 200 OK\r\n\r\n{}{ending}", sse(events))
}

#[tokio::test]
async fn failures_before_any_text_are_retried_and_leave_no_trace() {
    let failed = streamed(&[json!({"usage": {"prompt_tokens": 9}}), json!({"error": "busy"})], "");
    let (reply, outcome, requests) =
        call(vec![refusal(529, "0", ""), failed, streamed(&[text("a")], DONE)], "1m").await;
    assert_eq!((reply.text.as_str(), tokens(&reply), outcome, requests), ("a", ([77, 0, 0, 1], true), Ok(()), 3));
}

#[tokio::test]
async fn retries_end_after_three_tries_a_long_wait_or_any_text() {
    for (answer, tries, sent) in [
        (refusal(429, "0", ""), 3, false),
        (refusal(429, "21", ""), 1, false),
        (refusal(429, "Fri, 01 Jan 2100 00:00:00 GMT", ""), 1, false),
        (refusal(400, "0", ""), 1, false),
        (streamed(&[text("a"), json!({"error": "busy"})], ""), 1, true),
    ] {
        let (reply, outcome, requests) = call(vec![answer.clone(); 4], "1m").await;
        assert_eq!((outcome.is_err(), requests, reply.sent), (true, tries, sent), "{answer}");
    }
}

#[tokio::test]
async fn silence_fails_the_call() {
    let (reply, outcome, _) = call(vec![streamed(&[text("a")], ""); 3], "300ms").await;
    assert_eq!((reply.text.as_str(), outcome.unwrap_err().fault), ("a", Fault::Silent));
}

#[tokio::test]
async fn a_refusal_is_classified_and_its_text_is_dropped() {
    let bad_key = r#"{"error": {"message": "Incorrect key sk-123", "code": "invalid_api_key"}}"#;
    let error = call(vec![refusal(401, "0", bad_key)], "1m").await.1.unwrap_err();
    assert_eq!((error.is_key_refused(), error.detail()), (true, "invalid_api_key"));
    assert!(!format!("{error} {error:?}").contains("sk-123"));
    let too_long = r#"{"error": {"code": 400, "message": "the request exceeds the available context size"}}"#;
    assert!(call(vec![refusal(400, "0", too_long)], "1m").await.1.unwrap_err().is_context_overflow());
}
