//! The server's answers to requests, held against C2SP's specifications and other libraries.

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use ring::digest::{SHA256, digest};
use ring::signature::{ED25519, UnparsedPublicKey};
use serde_json::json;
use sneck_log::merkle::{Frontier, consistency_proof, leaf_hash};
use sneck_log::witness::AddCheckpoint;
use sneck_log::{Checkpoint, SigningKey};
use sneck_sync::wire::{self, BatchRecord, CheckIn};
use sneck_sync::{Invitation, Request, Signed};

use crate::fixture::{Simulated, Team, http};
use crate::support::{Scratch, assert_has};

#[track_caller]
fn refused<T>(outcome: anyhow::Result<T>, why: &str) {
    assert_has(format!("{:#}", outcome.err().expect("it is refused")), why);
}

#[test]
fn every_small_consistency_proof_is_one_that_another_library_accepts() {
    let tree_of = |range: std::ops::Range<u64>| {
        let mut tree = Frontier::default();
        range.for_each(|seq| tree.push(leaf_hash(&seq.to_string())));
        tree
    };
    for (old, size) in (1..35).flat_map(|size| (1..=size).map(move |old| (old, size))) {
        let (before, after) = (Checkpoint::of(&tree_of(0..old)), Checkpoint::of(&tree_of(0..size)));
        let root_of = |range| anyhow::Ok(tree_of(range).root());
        let proof = consistency_proof(&tree_of(0..old), size, root_of).unwrap();
        let hash = tlog_tiles::Hash;
        let theirs = proof.iter().copied().map(hash).collect();
        tlog_tiles::check_tree(&theirs, size, hash(after.root), old, hash(before.root)).unwrap();
        assert!(after.extends(&before, &proof));
        assert!(!after.extends(&Checkpoint { root: [0; 32], ..before }, &proof));
        assert!(!after.extends(&before, &[&proof[..], &[[0; 32]]].concat()));
        for wrong in 0..proof.len() {
            let mut proof = proof.clone();
            proof[wrong][0] ^= 1;
            assert!(!after.extends(&before, &proof));
        }
    }
}

#[test]
fn the_witness_answers_anyone_as_the_specification_says_and_blames_only_on_proof() {
    let team = Team::new();
    let (served, token) = (team.serve(), team.invite(&["log"]));
    let mut log = Simulated::join(&served.server(), &token, 1).unwrap();
    let witness =
        log.client.join(&token.parse::<Invitation>().unwrap().secret).unwrap().witness_key;
    let post = |body: String| {
        http().post(format!("{}/add-checkpoint", served.url)).body(body).send().unwrap()
    };
    let status = |old, proof: &[[u8; 32]], note: &str| {
        post(AddCheckpoint { old, proof: proof.into(), note: note.into() }.to_string()).status()
    };
    let (first, second) = (log.grow(5).checkpoint, log.grow(6).checkpoint);
    let signed = |size| Checkpoint { size, root: [7; 32] }.sign(log.client.key());
    assert_eq!(status(0, &[], &signed(0)), 422);
    team.sql("UPDATE machines SET fault = NULL, fault_note = NULL");
    assert_eq!(status(0, &[[0; 32]], &first.note), 422);

    let cosignature = post(first.to_string()).text().unwrap();
    let [name, id, key] = Vec::from_iter(witness.splitn(3, '+'))[..] else { panic!("{witness}") };
    let key = BASE64.decode(key).unwrap();
    let bytes =
        cosignature.strip_prefix(&format!("— {name} ")).unwrap().strip_suffix('\n').unwrap();
    let bytes = BASE64.decode(bytes).unwrap();
    let expected_id = digest(&SHA256, &[name.as_bytes(), b"\n", &key].concat());
    assert_eq!(
        (key[0], &bytes[..4], hex::encode(&bytes[..4])),
        (4, &expected_id.as_ref()[..4], id.into())
    );
    let time = i64::from_be_bytes(bytes[4..12].try_into().unwrap());
    assert!((jiff::Timestamp::now().as_second() - time).abs() < 600);
    let message =
        format!("cosignature/v1\ntime {time}\n{}\n", first.note.split("\n\n").next().unwrap());
    UnparsedPublicKey::new(&ED25519, &key[1..]).verify(message.as_bytes(), &bytes[12..]).unwrap();

    let conflict = post(first.to_string());
    assert_eq!(conflict.headers()["content-type"], "text/x.tlog.size");
    assert_eq!((conflict.status().as_u16(), conflict.text().unwrap()), (409, "5\n".into()));
    let stranger = Checkpoint::of(&log.tree).sign(&SigningKey::from_seed(&[9; 32]));
    assert_eq!(status(0, &[], &stranger), 404);
    assert_eq!(status(5, &second.proof, &second.note.replace("\n11\n", "\n12\n")), 403);
    assert_eq!(status(5, &second.proof[1..], &second.note), 422);
    assert_eq!(post(second.to_string().replacen("old 5", "old 05", 1)).status(), 400);
    assert_eq!(post("x".repeat(20_000)).status(), 413);
    assert_eq!(post(second.to_string()).status(), 200);
    assert_eq!(status(11, &[], &first.note), 400);
    assert_eq!(status(11, &[], &second.note), 200);
    assert_eq!(team.machine("log")["state"], "ok");
    assert_eq!(status(11, &[], &signed(11)), 422);
    assert_eq!(team.machine("log")["fault"]["checkpoint"], signed(11));
}

#[test]
fn records_are_verified_stored_once_and_only_ever_the_senders() {
    let team = Team::new();
    let served = team.serve();
    let token = team.invite(&["ci", "--reusable"]);
    let [mut one, two] = [1, 2].map(|it| Simulated::join(&served.server(), &token, it).unwrap());
    one.has_payloads = true;
    let mut step = one.grow(10);
    refused(one.client.add_records(&step.batch), "another point");
    one.client.add_checkpoint(&step.checkpoint).unwrap();
    refused(two.client.add_records(&step.batch), "[unverified]");
    refused(
        Simulated::client(&served.server(), &token, 3).add_records(&step.batch),
        "[not-a-member]",
    );
    let leaf = step.batch.records[1].leaf.clone();
    step.batch.records[1].leaf = leaf.replace("ok", "error");
    refused(one.client.add_records(&step.batch), "do not lead to their checkpoint");
    step.batch.records[1].leaf = leaf;
    step.batch.records[2].payload.as_mut().unwrap().body.push(' ');
    refused(one.client.add_records(&step.batch), "payload of record 2");
    step.batch.records[2].payload = None;

    // A signature is for one body at one path, and for now.
    let body = serde_json::to_vec(&step.batch).unwrap();
    let (now, invitation) =
        (jiff::Timestamp::now().as_second(), token.parse::<Invitation>().unwrap());
    for (signer, path, time, signed_body, status) in [
        (&two, wire::RECORDS, now, &body[..], 403),
        (&one, wire::LEAVE, now, &body, 403),
        (&one, wire::RECORDS, now, b"{}", 403),
        (&one, wire::RECORDS, now - 3600, &body, 401),
    ] {
        let (key, team) = (one.client.key().public().to_string(), invitation.team.clone());
        let request =
            Request { key, team, path: path.into(), time, body: Request::digest(signed_body) };
        let signed = Signed::new(signer.client.key(), &request).unwrap();
        let post = http().post(format!("{}{}", served.url, wire::RECORDS)).body(body.clone());
        let post = post.header(wire::SIGNATURE_HEADER, hex::encode(signed.signature));
        assert_eq!(post.header(wire::REQUEST_HEADER, signed.json).send().unwrap().status(), status);
    }
    assert_eq!(team.sql("SELECT count(*) FROM records"), "0");

    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| one.send(&step).unwrap()))));
    assert_eq!(team.sql("SELECT count(*), count(body) FROM records"), "10|0");
    assert_eq!(two.client.check_in(&CheckIn::default()).unwrap().progress.stored, 0);

    let odd = json!({ "seq": 10, "time": "9999-01-01T00:00:00Z", "type": "action", "payload": "",
        "agent": "a\0\x1b[2J".repeat(2000), "verdict": "of a later version" });
    let step = one.append(vec![BatchRecord { leaf: odd.to_string(), payload: None }]);
    one.send(&step).unwrap();
    assert_eq!(team.log(&["-n", "1"])[0]["agent"], odd["agent"]);
    assert!(!(team.run(&["log"]).ok() + &team.run(&["machines"]).ok()).contains('\x1b'));
    team.verify_copy(&Scratch::new(), &one.name);
}

#[test]
fn an_invitation_admits_whom_it_should_for_as_long_as_it_should() {
    let team = Team::new();
    let served = team.serve();
    let (server, token) = (served.server(), team.invite(&["one"]));
    let join = |token: &str, number| Simulated::join(&server, token, number);
    let admitted = std::thread::scope(|scope| {
        let token = &token;
        let racers = [1, 2, 3, 4].map(|number| scope.spawn(move || join(token, number).is_ok()));
        racers.into_iter().filter_map(|racer| racer.join().unwrap().then_some(())).count()
    });
    assert_eq!(admitted, 1);

    let reusable = team.invite(&["ci", "--reusable", "--expires", "1h"]);
    let runners = [5, 6].map(|number| join(&reusable, number).unwrap());
    team.run(&["revoke", &runners[0].name]).ok();
    refused(runners[0].client.check_in(&CheckIn::default()), "[revoked]");
    refused(join(&reusable, 5), "was revoked");
    assert_eq!(join(&team.invite(&["back"]), 5).unwrap().name, runners[0].name);
    let Invitation { secret, .. } = reusable.parse().unwrap();
    refused(join(&Invitation { team: "0".repeat(32), secret }.to_string(), 7), "[other-team]");
    team.run(&["revoke", "ci"]).ok();
    refused(join(&reusable, 7), "[invitation]");
    runners[1].client.check_in(&CheckIn::default()).unwrap();
    refused(join(&team.invite(&["late", "--expires", "1ms"]), 7), "expired");
}
