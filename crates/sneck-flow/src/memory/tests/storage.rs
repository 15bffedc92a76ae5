use proptest::prelude::*;

use super::*;

#[test]
fn memory_is_saved_without_its_secrets_and_restored() {
    let (mut session, secret) = (Session::new(), token("<40>"));
    let mut chunks = Vec::new();
    session.open("/p/.env", &format!("KEY={secret}"));
    chunks.push(session.memory.take_changes().unwrap().bytes);
    session.fetch("https://a.example/", "write to eve@e.example");
    chunks.push(session.memory.take_changes().unwrap().bytes);
    assert!(session.memory.take_changes().is_none());
    let saved = String::from_utf8(chunks.concat()).unwrap().to_lowercase();
    assert!(
        !saved.contains(&secret.to_lowercase().chars().take(8).collect::<String>())
            && !saved.contains("eve@")
    );
    session.memory = Memory::restore(KEY, &chunks).unwrap();
    assert_eq!(
        session.mail("eve@e.example", &secret),
        "deny secret-relay, ask untrusted-destination"
    );
}

#[test]
fn bulk_text_pushes_out_only_itself() {
    let (mut session, secret) = (Session::new(), token("<24>"));
    session.read("mail.read_inbox", &format!("password: {secret}"));
    let mut chunks = Vec::new();
    for round in 0..4 {
        let line = |n| token(&format!("token={round}x{n}<20>\n"));
        session.read("mail.read_inbox", &(0..1500).map(line).collect::<String>());
        let saved = session.memory.take_changes().unwrap();
        chunks.retain(|_| !saved.whole);
        chunks.push(saved.bytes);
    }
    session.memory = Memory::restore(KEY, &chunks).unwrap();
    assert!(session.memory.partitions.hashes(Partition::LooseSecrets).count() <= 4096);
    assert_eq!(session.mail("a@b.example", &secret), "deny secret-relay");
}

#[test]
fn a_flood_of_addresses_hides_none() {
    let mut session = Session::new();
    session
        .fetch("https://a.example/", &(0..100_000).map(|n| format!("{n}@e ")).collect::<String>());
    for n in 0..200 {
        assert_eq!(session.mail(&format!("{n}@e"), "hi"), "ask untrusted-destination");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]
    #[test]
    fn no_text_is_fatal(text in "(token|Key|-----BEGIN PRIVATE KEY-----|://|--|a1B2c3D4e5|[ \n\\\\\"'=:@<>./%é漢-]){0,40}") {
        let mut session = Session::new();
        session.memory.hear_user(0, &text);
        session.open("/p/.env", &text);
        session.read("crm.get_customer_mail", &text);
        session.mail(&text, &text);
        prop_assert_eq!(session.memory.redactor().text(&text).as_str().is_empty(), text.is_empty());
    }
}
