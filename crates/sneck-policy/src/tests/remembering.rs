use serde_json::json;
use sneck_core::Verdict;

use super::*;
use crate::{Remembered, Standing, answers};

fn narrowest(text: &str, action: &Action) -> Vec<Remembered> {
    answers(&policy(text), &Situation::new(&surroundings()), action).narrowest
}

fn after_approving(text: &str, action: &Action) -> String {
    format!("{text}remembered: {}\n", json!(narrowest(text, action)))
}

#[test]
fn an_approved_command_stays_approved_with_a_redirect_and_nothing_else_is() {
    let push = "send #publish `git push origin main`";
    let text = after_approving(
        "",
        &with_arguments("Bash", push, json!({"command": "git push origin main"})),
    );
    expect(
        &text,
        &format!(
            "{push} => allow remembered
             {push}; write ./log.txt => allow remembered
             {push}; write ~/log.txt => ask write-outside
             send #publish #discard `git push origin main` => ask discard
             send #publish `git push origin main --force` => ask publish
             other.run:: {push} => ask publish"
        ),
    );
    let action = call("Bash", push);
    assert_eq!(
        judge(&policy(&text), &Action { agent: "other".into(), ..action.clone() }).verdict,
        Verdict::Ask
    );
    let elsewhere = Surroundings { workspace: vec!["/srv/other".into()], ..surroundings() };
    assert_eq!(decide(&policy(&text), &Situation::new(&elsewhere), &action).verdict, Verdict::Ask);
}

#[test]
fn it_lifts_the_users_own_ask_for_one_target_but_no_later_rule() {
    let text = after_approving(
        "rules:\n  - { name: mail, verdict: ask, effects: [send] }\n",
        &call("m.send", "send to:a@b.example"),
    );
    expect(
        &text,
        "m.send:: send to:a@b.example => allow\nm.send:: send to:c@b.example => ask mail",
    );
    expect(
        &text.replace("verdict: ask", "verdict: deny"),
        "m.send:: send to:a@b.example => deny mail",
    );
    expect(&text.replace("name: mail", "name: newer"), "m.send:: send to:a@b.example => ask newer");
}

#[test]
fn where_the_effect_says_too_little_the_arguments_count() {
    for effects in [
        "delete",
        "delete sql:delete",
        "spend to:acme",
        "unknown #unparsed",
        "exec #undescribed `python3 -`",
        "delete $X `rm $X`",
    ] {
        let numbered = |id| with_arguments("x.y", effects, json!({"id": id}));
        let policy = policy(&after_approving("", &numbered(1)));
        assert_eq!(judge(&policy, &numbered(1)).verdict, Verdict::Allow, "{effects}");
        assert_eq!(judge(&policy, &numbered(2)).verdict, Verdict::Ask, "{effects}");
    }
}

#[test]
fn a_changed_tool_is_never_remembered() {
    let (surroundings, standing) = (surroundings(), Standing::Changed(String::new()));
    let situation = Situation { standing: &standing, ..Situation::new(&surroundings) };
    assert_eq!(answers(&Policy::defaults(), &situation, &call("x.y", "read")).narrowest, []);
}

#[test]
fn an_entry_answers_no_ask_of_another_layer() {
    let (rule, action) =
        ("rules: [{ name: mail, verdict: ask }]\n", call("m.send", "send to:a@b.example"));
    let policy = layered(rule, &after_approving(rule, &action));
    assert_eq!(summary(&judge(&policy, &action)), "ask mail");
}
