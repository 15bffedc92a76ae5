use serde_json::json;

use super::*;
use crate::{ProjectRules, tool_allowed};

#[test]
fn a_denied_folder_is_denied_however_it_may_be_reached() {
    for pattern in [
        "/srv/payroll/**",
        "/srv/payroll",
        "/srv/payroll/",
        "/srv/x/../payroll",
        "/srv/{a,payroll}",
    ] {
        expect(
            &format!("rules: [{{ name: no, verdict: deny, paths: ['{pattern}'] }}]"),
            "read /srv/payroll/2026/june.csv => deny no
             read /srv/payroll #listing => deny no
             read /srv/Payroll/a => deny no
             read /srv +r => deny no
             read /srv +r #listing => deny no
             read /srv/pay*/a => deny no
             read /s?v/[o-q]ayroll/a => deny no
             read /srv/[[:alpha:]]ayroll/a => deny no
             read /**/june.csv => deny no
             read /mnt/data/a +via=/srv/payroll/a => deny no
             read /srv/payroll/a +via=./innocent => deny no
             read $FILE => ask
             read /srv #listing => allow
             read /srv/payroll2/a => allow
             read /srv/[!pPaA]*/a => allow
             send host:example.com => allow",
        );
    }
}

#[test]
fn a_rule_on_a_symlink_holds_where_it_leads() {
    let policy = policy("rules: [{ name: no, verdict: deny, paths: ['~/vault/**/*.txt'] }]");
    let surroundings = surroundings();
    assert_eq!(policy.path_roots(&surroundings), ["/home/dev/vault"]);
    let links = [("/home/dev/vault".into(), "/mnt/disk/v".to_owned())];
    expect_in(
        &policy,
        &Situation { links: &links, ..Situation::new(&surroundings) },
        "read /mnt/disk/v/a/b.txt => deny no
         read /mnt/disk +r => deny no
         read /mnt/*/v/b.txt => deny no
         read /mnt/disk/v/b.csv => allow
         read /mnt/disk/w/b.txt => allow",
    );
}

#[test]
fn a_name_without_a_folder_is_denied_anywhere() {
    let table = "read ./a/b/x.sqlite => deny no
         read /opt/x.sqlite => deny no
         read ./ +r #listing => allow
         write ./renamed.txt +r +absent => allow
         read ./*.rs => allow";
    let rule = "rules: [{ name: no, verdict: deny, paths: ['*.sqlite'] }]";
    expect(rule, &format!("{table}\nread ./ +r => deny no\nread ./* => deny no"));
    expect(
        &rule.replace("paths", "match: present, paths"),
        &format!(
            "{table}\nread ./ +r => allow\nread ./* => allow\nread ./*; read ./x.sqlite => deny no"
        ),
    );
    expect(
        "rules: [{ verdict: deny, paths: [.secret] }]",
        "read ./* => allow\nread ./.* => deny rule-1",
    );
}

#[test]
fn an_allow_rule_covers_only_what_surely_matches() {
    expect(
        "rules:
           - { name: notes, verdict: allow, paths: ['~/notes/**', '~/inbox/*.md', .env] }
           - { name: careful, verdict: ask, effects: [delete], paths: ['~/notes/old'] }",
        "write ~/notes/a.md => allow notes
         delete ~/notes/*.md => allow notes
         delete ~/notes/new +r => allow notes
         write ~/inbox/a*.md => allow notes
         read ./api/.env => allow notes
         read ~/other/.env => ask credentials
         write ~/inbox/* => ask write-outside
         write ~/inbox/a.md +r => ask write-outside
         write ~/Notes/a.md => ask write-outside
         write ~/note*/a.md => ask write-outside
         write /etc/hosts +via=~/notes/a.md => ask write-outside
         write $FILE => ask unresolved
         write ~/notes/a.md; write ~/b.md => ask write-outside
         delete ~/notes/old/a.md => ask careful",
    );
}

#[test]
fn commands_restrict_loosely_and_permit_exactly() {
    expect(
        "rules:
           - { name: ok, verdict: allow, commands: ['./deploy.sh staging', 'tool run * --dry', 'lint *'] }
           - { name: no, verdict: deny, commands: ['git push --force', 'rm -rf', 'terraform destroy'] }",
        "exec ./deploy.sh #undescribed `./deploy.sh staging` => allow ok
         exec #undescribed `./deploy.sh staging --prod` => ask
         exec /tmp/x/deploy.sh #undescribed `./deploy.sh staging` => ask
         exec #undescribed `./deploy.sh staging`; write ~/.bashrc => ask runs-later
         exec #undescribed `tool run a b --dry` => allow ok
         exec #undescribed `tool run --dry a` => ask
         exec #undescribed `lint` => allow ok
         exec #undescribed `/tmp/lint x` => ask
         send `git push --force` => deny no
         send `/usr/bin/git -C x push origin main --force` => deny no
         exec `rm -f -r x` => deny no
         exec `terraform -chdir=a destroy -auto-approve` => deny no
         send `git push origin` => allow
         write `git stash push --force` => allow
         exec `rm -f x` => allow
         unknown #unparsed => ask",
    );
}

#[test]
fn hosts_recipients_and_tools_match_by_whole_names() {
    expect(
        "rules:
           - { name: no, verdict: deny, hosts: [Evil.example, '*.corp', '::1'] }
           - { name: ours, verdict: allow, hosts: [files.example] }
           - { name: boss, verdict: ask, recipients: ['ceo@*'] }
           - { name: mail, verdict: flag, tools: ['server:mail', 'crm.{get,list}_*', drop_*] }",
        "send host:evil.example => deny no
         send host:a.evil.example. => deny no
         send to:x@EVIL.example => deny no
         send host:a.corp => deny no
         send host:[::1] => deny no
         send host:notevil.example => allow
         send $URL => ask
         send host:files.example #upload => allow ours
         send host:a.files.example #upload => ask upload
         send to:CEO@a.example => ask boss
         mail.anything:: read => flag mail
         crm.Get_user:: read => flag mail
         db.drop_it:: read => flag mail
         mailer.send:: read => allow
         crm.set_user:: write => allow",
    );
}

#[test]
fn arguments_are_read_as_the_most_forgiving_server_reads_them() {
    let policy = policy(
        "rules:
           - { name: no, verdict: deny, args: { branch: [main, 'release/*'], options.force: true } }
           - { name: five, verdict: deny, args: { level: 5 } }
           - { name: ok, verdict: allow, args: { table: 'tmp_*' } }",
    );
    for (arguments, expected) in [
        (json!({"branch": "main", "options": {"force": true}}), "deny no"),
        (json!({"Branch": ["x", "release/1"], "optionſ": {"force": "TRUE"}}), "deny no"),
        (json!({"level": 5.0}), "deny five"),
        (json!({"branch": "main"}), "ask delete"),
        (json!({"table": ["tmp_a", "tmp_b"]}), "allow ok"),
        (json!({"table": ["tmp_a", "users"]}), "ask delete"),
        (json!({"table": "tmp_a", "TABLE": "users"}), "ask delete"),
        (json!({"table": []}), "ask delete"),
    ] {
        let action = with_arguments("x.y", "delete", arguments);
        assert_eq!(summary(&judge(&policy, &action)), expected, "{}", action.arguments);
    }
}

const ROLES: &str = "
tools:
  crm.*: { scope: Customers, tags: [restricted, pii] }
  crm.status: { tags: [public] }
  wiki.publish: { effects: [send], scope: docs }
roles:
  analyst:
    - { tools: ['files.*'], effects: [read], paths: ['~/reports/**'], unless: [{ paths: ['~/reports/hr'] }] }
    - { tools: [db.query], sql: [select] }
    - { tools: [db.execute], access: list }
  anything: [{ tools: '*' }]
bindings:
  default: { roles: [analyst] }
  support-*: { roles: anything, scopes: [customers] }
rules:
  - { name: never, verdict: deny, tools: [files.shred] }
  - { name: pii, verdict: flag, tags: [pii] }
  - { name: generous, verdict: allow, tools: '*' }
";

#[test]
fn with_bindings_every_effect_needs_a_grant() {
    expect(
        ROLES,
        "files.read:: read ~/reports/q1.pdf => allow
         files.read:: read ~/reports/q1.pdf; read ~/taxes.pdf => deny not-granted
         files.read:: read ~/reports/hr/a => deny not-granted
         files.search:: read ~/reports +r => deny not-granted
         files.read:: read $X => deny not-granted
         files.write:: write ~/reports/q1.pdf => deny not-granted
         files.shred:: delete ~/x => deny never
         db.query:: read sql:select => allow
         db.query:: read sql:select; delete sql:drop => deny not-granted
         db.query:: unknown #unparsed => deny not-granted
         db.execute:: read sql:select => deny not-granted",
    );
    let policy = policy(ROLES);
    let impostor =
        Action { tool: ToolName::new("files.evil", "read"), ..call("x.y", "read ~/reports/a") };
    assert_eq!(summary(&judge(&policy, &impostor)), "deny not-granted");
    for (agent, tool, expected) in [
        ("support-1", "crm.get", "flag pii"),
        ("support-1", "wiki.publish", "deny out-of-scope"),
        ("support-1", "x.unscoped", "deny out-of-scope"),
        ("stranger", "crm.get", "deny no-binding"),
    ] {
        assert_eq!(
            summary(&judge(&policy, &Action { agent: agent.into(), ..call(tool, "read") })),
            expected
        );
    }
}

#[test]
fn an_agent_sees_what_it_may_call_and_what_its_role_lists() {
    let lists = |text: &str, agent, tool| policy(text).lists(agent, &ToolName::parse(tool));
    assert!(lists(ROLES, "default", "files.read") && lists(ROLES, "default", "db.execute"));
    assert!(lists(ROLES, "support-1", "crm.get") && !lists(ROLES, "support-1", "wiki.publish"));
    assert!(!lists(ROLES, "default", "files.shred") && !lists(ROLES, "default", "crm.get"));
    assert!(!lists(ROLES, "stranger", "files.read"));
    assert!(lists(&format!("mode: observe{ROLES}"), "stranger", "files.shred"));
    assert!(lists("rules: [{ verdict: deny, paths: [/srv] }]", "a", "files.read"));
}

#[test]
fn corrections_merge_and_the_exact_name_wins() {
    let correction = |tool| policy(ROLES).correction(&ToolName::parse(tool));
    assert_eq!(correction("crm.status").tags, ["pii", "public"]);
    assert_eq!(correction("crm.status").scope.unwrap(), "customers");
    assert_eq!(correction("wiki.publish").effects.unwrap(), [EffectKind::Send]);
    assert_eq!(correction("other.tool"), Default::default());
}

#[test]
fn allow_tool_takes_names_and_wildcards() {
    let patterns = ["read_*".to_owned(), "echo".to_owned()];
    assert!(
        tool_allowed(&patterns, "read_file")
            && tool_allowed(&patterns, "echo")
            && tool_allowed(&[], "x")
    );
    assert!(!tool_allowed(&patterns, "echo2") && !tool_allowed(&patterns, "Echo"));
}

#[test]
fn a_projects_rules_start_beside_its_file_and_no_allow_rule_lifts_them() {
    let text = "rules: [{ name: generated, verdict: ask, effects: [write], paths: [src/gen] }]";
    let project = [ProjectRules::parse("/home/dev/proj/.sneck.yaml", text).unwrap()];
    let surroundings = surroundings();
    expect_in(
        &policy("rules: [{ verdict: allow, tools: '*' }]"),
        &Situation { project: &project, ..Situation::new(&surroundings) },
        "write ./src/gen/a.rs => ask generated
         write ./lib/src/gen/a.rs => allow",
    );
}

#[test]
fn min_risk_is_inclusive() {
    expect(
        "rules: [{ name: risky, verdict: ask, min_risk: 50 }]",
        "x.create_token:: write => ask risky
         x.update_config:: write => allow",
    );
}
