use serde_json::{Value, json};
use sneck_log::SigningKey;

use super::disguises::DISGUISES;
use super::*;
use crate::{Binding, Fingerprints, Receipt};

fn lines(first: usize, last: usize) -> String {
    BILLING.split_inclusive('\n').take(last).skip(first - 1).collect()
}

fn key() -> SigningKey {
    SigningKey::from_seed(&[1; 32])
}

impl Project {
    fn fingerprints(&self) -> Fingerprints {
        let files = self.index.fingerprints();
        Fingerprints::new(
            files.map(|(path, _, prints)| ("/p".into(), path.into(), prints.read().unwrap())),
        )
    }

    fn serve(&self, query: &str) -> (Binding, Value) {
        let picks = Selector::new(&self.index, 200).query(query).unwrap();
        let (mut binding, excerpts) = (Binding::default(), self.index.excerpts(&picks).unwrap());
        let served = binding.serve(excerpts, sneck_flow::redact_text, &self.fingerprints());
        (binding, served.answer("session", "noon", &key()))
    }

    fn unserved(&self, text: &str, binding: &Binding) -> String {
        let spans = self.fingerprints().unserved_in(text, binding);
        spans.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn no_disguise_hides_unserved_code_or_condemns_served_code() {
    let project = Project::of(&[("billing.py", BILLING)]);
    let (binding, _) = project.serve("apply_discount");
    for (name, hide) in DISGUISES {
        assert_eq!(project.unserved(&hide(&lines(20, 22)), &binding), "billing.py:20-22", "{name}");
        assert_eq!(project.unserved(&hide(&lines(4, 4)), &binding), "billing.py:4-4", "{name}");
        assert_eq!(project.unserved(&hide(&lines(7, 16)), &binding), "", "{name}");
        assert_eq!(project.unserved(&hide(&lines(9, 11)), &binding), "", "{name}");
        assert_ne!(project.unserved(&hide(&lines(9, 11)), &Binding::default()), "", "{name}");
    }
}

#[test]
fn a_served_part_of_a_function_frees_only_that_part() {
    let project = Project::of(&[("billing.py", BILLING)]);
    let (binding, _) = project.serve("billing.py:19-20");
    assert_eq!(project.unserved(&lines(19, 20), &binding), "");
    assert_eq!(project.unserved(&lines(19, 23), &binding), "billing.py:21-22");
}

#[test]
fn served_code_stays_free_when_it_moves_and_what_takes_its_lines_does_not() {
    let mut project = Project::of(&[("billing.py", BILLING)]);
    let (binding, _) = project.serve("apply_discount");
    project.write("billing.py", [lines(1, 6), lines(19, 23), lines(5, 18)].concat());
    project.refresh();
    assert_eq!(project.unserved(&lines(7, 12), &binding), "");
    assert_ne!(project.unserved(&lines(19, 23), &binding), "");
}

#[test]
fn boilerplate_names_and_links_are_no_code() {
    let licence = "// Copyright 2026 The Authors. Use of this source code is governed by a licence\n// that can be found in the file beside it, without warranty of any kind.\n";
    let idiom = "\tif err != nil {\n\t\treturn nil, err\n\t}\n";
    let link = "https://docs.example.com/reference/payments/refunds/partial-refunds-and-disputes";
    let go = format!(
        "{licence}package a\nfunc reconcileOutstandingSettlementBatchesWithLedger() {{\n{idiom}}}\n"
    );
    let common =
        "logger = logging.getLogger(__name__).getChild(settings.SERVICE_NAME).bind(request)\n";
    let mut project = Project::of(&[("billing.py", BILLING), ("a.go", &go), ("README.md", link)]);
    (0..5).for_each(|number| project.write(&format!("m{number}.py"), common));
    project.refresh();
    let prose = "`reconcileOutstandingSettlementBatchesWithLedger` and fraud_score look at the velocity of a customer.";
    for text in [licence, idiom, link, common, prose, &lines(1, 2)] {
        assert_eq!(project.unserved(text, &Binding::default()), "", "{text}");
    }
}

#[test]
fn other_text_files_and_whole_folders_are_covered() {
    let plan = "Мы покупаем конкурента весной, и до тех пор об этом никто не должен знать.\n";
    let project = Project::of(&[("notes/plan.txt", plan), ("billing.py", BILLING)]);
    let (binding, _) = project.serve("billing.py:1-23");
    assert_eq!(project.unserved(&plan.to_uppercase(), &binding), "notes/plan.txt:1-1");
    let unserved_at =
        |path| project.fingerprints().unserved_at(&sneck_core::AbsPath::from(path), &binding).len();
    assert_eq!(["/p/billing.py", "/p/notes", "/p", "/p/note"].map(unserved_at), [0, 1, 1, 0]);
}

#[test]
fn secrets_are_redacted_and_repeats_pooled() {
    let token = ["ghp", "R8x2Lq9VtB4nK7mZc1WdY6sHf3JgP0aEu5Ti"].join("_");
    let code = format!("def client():\n    return connect(\"{token}\")\n");
    let (_, answer) = Project::of(&[("a.py", &code), ("b.py", &code)]).serve("client");
    assert_eq!(answer["spans"][0]["text"], code.replace(&token, "[REDACTED]"));
    assert_eq!(
        answer["spans"][1],
        json!({ "span": "b.py:1-2", "symbol": "client", "same_as": "a.py:1-2" })
    );
}

#[test]
fn every_field_of_a_receipt_is_signed() {
    let receipt =
        Project::of(&[("billing.py", BILLING)]).serve("apply_discount").1["receipt"].take();
    let opens =
        |receipt: &Value| Receipt::open(&format!("\u{feff}{receipt:#}"), key().public()).is_ok();
    assert!(opens(&receipt));
    assert!(Receipt::open(&receipt.to_string(), SigningKey::from_seed(&[2; 32]).public()).is_err());
    let fields = |value: &Value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let of_span = fields(&receipt["spans"][0]).into_iter().map(|field| format!("spans/0/{field}"));
    for field in fields(&receipt).into_iter().chain(of_span) {
        let mut forged = receipt.clone();
        match forged.pointer_mut(&format!("/{field}")).unwrap() {
            Value::String(text) => *text = text.chars().rev().collect::<String>() + "0",
            Value::Array(spans) => drop(spans.pop()),
            number => *number = json!(99),
        }
        assert!(!opens(&forged), "{field}");
    }
    let mut added = receipt;
    added["enforcement"] = json!("hardened");
    assert!(!opens(&added));
}
