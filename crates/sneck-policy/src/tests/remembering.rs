use serde_json::json;
use sneck_core::Verdict;

use super::*;
use crate::{Remembered, Standing, answers, remember};

fn narrowest(text: &str, action: &Action) -> Vec<Remembered> {
    answers(&policy(text), &Situation::new(&surroundings()), action).narrowest
}

fn after_approving(text: &str, action: &Action) -> String {
    remember(text, &narrowest(text, action)).unwrap()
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
fn every_byte_of_the_file_is_kept_in_any_layout() {
    let awkward = call("Bash", "exec #undescribed `tool '# a: \"b\"' \u{2028}\u{7f} '' no é`");
    for text in [
        "",
        "# only a comment",
        "\u{feff}version: 1 # remembered for later\r\n\r\nrules: []\r\n",
        "remembered:\n# none yet\nmode: enforce\n",
        "remembered: [] # none yet\n",
        "remembered:\n- { rule: a, agent: b, tool: c }\nversion: 1",
        "remembered:   # mine\n\n    - rule: remembered\n      agent: b\n      tool: c\n",
        "---\nversion: 1\n",
        "{\"version\": 1}\n",
    ] {
        let once = after_approving(text, &awkward);
        let twice = after_approving(&once, &call("Bash", "read ./.env"));
        let mut kept = twice.chars();
        assert!(text.chars().all(|character| kept.any(|other| other == character)), "{twice}");
        assert_eq!(
            twice.contains("\r\n"),
            twice.matches('\n').count() == twice.matches("\r\n").count()
        );
        assert_eq!(judge(&policy(&twice), &awkward).verdict, Verdict::Allow, "{twice}");
        expect(&twice, "read ./.env => allow remembered");
        assert_eq!(remember(&twice, &narrowest("", &awkward)).unwrap(), twice);
    }
}

#[test]
fn a_broken_file_is_not_added_to() {
    assert!(remember("rules: [", &narrowest("", &call("Bash", "read ./.env"))).is_err());
}
