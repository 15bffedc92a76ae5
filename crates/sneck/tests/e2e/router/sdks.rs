use super::*;
use crate::support::{Ran, assert_has, installed, is_isolated};

#[test]
#[ignore = "needs the SDKs that scripts/test installs"]
fn the_official_sdks_work_through_it() {
    if !is_isolated() {
        return;
    }
    let rest = format!("{PRICES}  daily_budget: 1 USD\n  default: {{ target: small }}");
    let rig = Rig::new(&rest, upstream::model);
    installed("router/node_modules");
    let mut node = rig.scratch.command("node");
    node.arg(installed("router/sdks.mjs"))
        .env("ANTHROPIC_BASE_URL", &rig.url)
        .env("SNECK_TOKEN", TOKEN);
    let shown = Ran::from(node.output().unwrap()).ok();
    assert_eq!(
        shown.matches(r#"weather({"city":"Oslo"}), then "It is sunny.""#).count(),
        6,
        "{shown}"
    );

    // One refusal for each SDK: neither tried again.
    let mut expected = vec!["ok 0.00021"; 12];
    expected.extend(["ok 0", "refused 0", "refused 0"]);
    assert_eq!(columns(&rig.settled(15), &["outcome", "cost_usd"]), expected);
    assert_has(&rig.upstream.calls()[4].head, &format!("x-api-key: {KEY}"));
}
