use proptest::prelude::*;

use super::*;
use crate::testing::{seeded, token};

#[test]
fn secrets_in_text_go_and_the_rest_stays() {
    let secret = token("<24>");
    for form in [
        "DB_PASSWORD=§\nPORT=1",
        "\u{feff}export api_key='§'\r\n",
        "password: §\r\nuser: me",
        "aws_secret_access_key = §",
        r#"{"user":"me","client_secret": "§","n":1}"#,
        r#"{"body":"{\"token\":\"§\",\"n\":1}"}"#,
        r#"{"file":"A=1\nTOKEN=§\nB=2"}"#,
        "postgres://app:§@db.example.com/app",
        "redis://:§@cache:6379",
        "https://§@git.example.com/a.git",
        "https://example.com/?access_token=§&page=2",
        "curl -H 'Authorization: §' -u me:§ --token § example.com",
        "use Bearer § for it",
        "Your API key: §",
        "the password is §.",
        "<server><password>§</password></server>",
        "STRIPE_KEY=§",
        "-----BEGIN RSA PRIVATE KEY-----§-----END RSA PRIVATE KEY----- after",
    ] {
        assert_eq!(redact_text(&form.replace('§', &secret)).as_str(), form.replace('§', MARK));
    }
}

#[test]
fn code_prose_and_identifiers_stay() {
    for text in [
        "let token = next_token(input);",
        "fn login(password: &str, token: Token) {}",
        "privateKey: Uint8Array\nsecret: bytes32\n  token: Base64String,",
        "Keep your API key: it is shown once.",
        "TOKEN=$GITHUB_TOKEN password: ${{ secrets.PASSWORD }}",
        "curl -H \"Authorization: Bearer $TOKEN\" https://example.com:8443/a@b",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, id 123e4567-e89b-12d3-a456-426614174000",
        "docker run -u 1000:1000 task-management-application-server",
        "a file that starts with -----BEGIN PRIVATE KEY----- is a key",
        "ssh://git@example.com/a.git max_tokens=4096",
    ] {
        assert_eq!(redact_text(text).as_str(), text);
    }
}

#[test]
fn values_go_by_the_names_around_them() {
    let text = r#"{"Password":§,"pin":{"secret":[§]},"env":[{"name":"API_KEY","value":§}],"argv":["--token",§,"x"],"author":"me","token":null}"#;
    let value = Json::parse(&text.replace('§', "\"abc\"")).unwrap();
    let expected = text.replace('§', "\"[REDACTED]\"");
    assert_eq!(redact_json(&value, 999).as_str(), expected);
    assert_eq!(scrub(&value).unwrap().to_string(), expected);
    assert_eq!(scrub(&Json::parse(r#"{"a":["b",1]}"#).unwrap()), None);
}

#[test]
fn no_cut_shows_part_of_a_secret() {
    let body = token("<36>");
    let key = format!("-----BEGIN PRIVATE KEY-----\n{}", format!("{body}\n").repeat(600));
    for secret in [format!("ghp_{body}"), format!("x://me:{body}@host"), key] {
        let value = Json::object([("text", format!("before {secret} after").as_str().into())]);
        for limit in 4..120 {
            assert!(!redact_json(&value, limit).as_str().contains(prefix(&body, 3)), "{limit}");
        }
    }
}

proptest! {
    #![proptest_config(seeded())]
    #[test]
    fn any_cut_is_valid_json(text in "(token=|[\\\\\"\n\u{1}é:u -]|://|a@){0,30}", limit in 4..200_usize) {
        let items = Json::Array(vec![text.as_str().into(), Json::Null, Json::Number("12".into())]);
        let value = Json::object([("a", items), (&text, text.as_str().into())]);
        let (whole, cut) = (redact_json(&value, usize::MAX), redact_json(&value, limit));
        prop_assert!(cut.as_str().len() <= limit && Json::parse(cut.as_str()).is_ok(), "{cut:?}");
        prop_assert!(cut.is_cut() || cut == whole);
    }
}

#[test]
fn code_that_fetches_or_hands_on_a_secret_stays_whole() {
    for code in [
        r#"api_key = os.environ["API_KEY"]"#,
        r#"client = OpenAI(api_key=os.environ["OPENAI_API_KEY"])"#,
        "token = reply['access_token']",
        "password = args.password",
        "  apiKey: process.env.API_KEY_2,",
        "self._password = password",
        "login(user, password=password)",
        "    token=token,",
        "    token=self.token,",
        "  --password    Prompts for it",
    ] {
        assert_eq!(crate::scrub(&code.into()), None, "{code}");
    }
    for (setting, left) in [
        ("password = correct.horse.battery", "password = [REDACTED]"),
        ("DB_PASSWORD=data.Xk3!p9", "DB_PASSWORD=[REDACTED]"),
        ("DB_PASSWORD=abc[def]ghi", "DB_PASSWORD=[REDACTED]"),
        ("DB_PASSWORD=data.horse", "DB_PASSWORD=[REDACTED]"),
        ("password: data.Xk3p9Qz7Lm2Vw8Rt", "password: [REDACTED]"),
        ("password: env.a;Xk3!p9Qz7#Lm", "password: [REDACTED]"),
        ("DB_PASSWORD=Xk3p9Qz7[\"Lm2!Vw8", "DB_PASSWORD=[REDACTED]"),
        ("echo 'DB_PASSWORD=horse[' >> .env", "echo 'DB_PASSWORD=[REDACTED]' >> .env"),
        ("Cookie: user.a; sid=Xk3p9Qz7", "Cookie: [REDACTED]"),
        ("db --password  Xk3p9Qz7 x", "db --password  [REDACTED] x"),
        ("db --password \\\n  Xk3p9Qz7", "db --password \\\n  [REDACTED]"),
        ("db.password=password", "db.password=[REDACTED]"),
    ] {
        assert_eq!(crate::scrub(&setting.into()), Some(left.into()));
    }
}

#[test]
fn a_key_goes_without_its_header_too() {
    for (form, left) in [
        ("<64>\n<64>\n<8>==\n-----END RSA PRIVATE KEY-----", "§-----END RSA PRIVATE KEY-----"),
        ("the end:\r\n<70>\r\n-----END PRIVATE KEY-----", "the end:\r\n§-----END PRIVATE KEY-----"),
        ("7\t<64>\n8\t<9>\n9\t-----END PRIVATE KEY-----", "§-----END PRIVATE KEY-----"),
        (r#"a "<64>\n<20>\n-----END PRIVATE KEY-----"#, r#"a "§-----END PRIVATE KEY-----"#),
        ("it ends in -----END PRIVATE KEY-----", "it ends in -----END PRIVATE KEY-----"),
    ] {
        assert_eq!(redact_text(&token(form)).as_str(), left.replace('§', MARK));
    }
}

#[test]
fn a_credential_files_values_go_however_they_look() {
    for form in [
        r#"{"file_path":"/p/.env","old_string":"§","new_string":"PORT=80\r\nPW='§'\nDB_HOST=db-1"}"#,
        r#"{"path":".env.local","edits":[{"oldText":"A=§","newText":"A=§ # why"}],"mode":"append"}"#,
        r#"{"filePath":"/p/.env","structuredPatch":[{"lines":["-A=§","+A=§"]}]}"#,
        r#"{"input":"*** Update File: .env\n@@\n-A=§\n+A=§\n*** Add File: a.py\n+a=second\n"}"#,
        r#"{"stdout":"--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n+A=§\n+B=$(id)"}"#,
    ] {
        let value = Json::parse(&form.replace('§', "hunter2")).unwrap();
        assert_eq!(redact_json(&value, 999).as_str(), form.replace('§', MARK));
    }
}
