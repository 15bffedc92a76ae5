//! Serving code, and holding a session to what it was served, through real doors and a real gate.

mod commands;
mod pruning;
mod tripwire;

use serde_json::{Value, json};

use crate::support::{Door, Scratch};

pub const SERVED: &str = "def apply_discount(order, coupon):
    share = min(coupon.percent, order.customer.ceiling)
    order.total -= order.total * share / 100
    order.history.append((\"discount\", coupon.code))
    return order.total
";
pub const UNSERVED: &str = "def fraud_score(customer, basket):
    velocity = customer.orders_today * basket.weight
    if velocity < customer.threshold and basket.is_gift:
        velocity = velocity * hidden_multiplier(customer.region)
    return velocity + customer.chargebacks
";

pub const TRIPPED: &str = "[unserved-code] This would carry src/billing.py:8-11";

pub fn shop(policy: &str) -> Scratch {
    let scratch = Scratch::with_policy(&format!(
        "version: 1\napprovals: {{ wait: 0s, notify: false }}\n{policy}"
    ));
    write_code(&scratch);
    scratch
}

pub fn write_code(scratch: &Scratch) {
    scratch.write("src/billing.py", &format!("{SERVED}\n\n{UNSERVED}"));
}

fn message(text: &str) -> Value {
    json!({ "channel": "team", "text": text })
}

pub fn context(scratch: &Scratch) -> Door {
    Door::start(scratch.sneck(&["mcp", "context"]))
}

pub fn ask(context: &mut Door, query: &str) -> Value {
    context.allowed("code_context", json!({ "query": query }))["structuredContent"].take()
}
