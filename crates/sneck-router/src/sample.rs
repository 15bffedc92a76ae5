//! A scripted provider and its client, for the demo.

use anyhow::Result;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

/// Serves until it is dropped.
pub struct Provider {
    pub port: u16,
    runtime: Runtime,
}

impl Provider {
    pub fn start() -> Result<Self> {
        let runtime = Runtime::new()?;
        let listener = runtime.block_on(sneck_http::listen(None, 0))?;
        let port = listener.local_addr()?.port();
        let answer = async |request: String| {
            let message = json!({ "role": "assistant", "content": "A scripted answer." });
            axum::Json(json!({
                "choices": [{ "index": 0, "message": message, "finish_reason": "stop" }],
                "usage": { "prompt_tokens": request.len() / 4, "completion_tokens": 400 },
            }))
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Ok(Self { port, runtime })
    }

    /// Sends a chat completion to the router on this port.
    pub fn ask_through(&self, port: u16, token: &str, request: &Value) -> Result<()> {
        let url = format!("http://127.0.0.1:{port}/v1/chat/completions");
        let request =
            sneck_http::direct_client().build()?.post(url).bearer_auth(token).json(request);
        self.runtime.block_on(async { request.send().await?.bytes().await })?;
        Ok(())
    }
}
