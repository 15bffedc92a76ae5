mod disguises;
mod indexing;
mod selecting;
mod tripwire;

use std::fs;
use std::path::Path;

use crate::{Index, Selector, Staleness};

const BILLING: &str = r#"import decimal
from shop.ledger import post_entry, reverse_entry

SURCHARGE_BY_REGION = {"north": decimal.Decimal("0.07"), "islands": decimal.Decimal("0.19")}


def apply_discount(order, coupon):
    """Takes the coupon's share off the order."""
    share = min(coupon.percent, order.customer.ceiling)
    order.total -= order.total * share / 100
    order.history.append(("discount", coupon.code))
    return round_price(order.total)


def round_price(amount):
    return amount.quantize(decimal.Decimal("0.01"))


def fraud_score(customer, basket):
    velocity = customer.orders_today * basket.weight
    if velocity < customer.threshold and "gift" in basket.flags:
        velocity = velocity * hidden_multiplier(customer.region)
    return velocity + customer.chargebacks
"#;

struct Project {
    folder: tempfile::TempDir,
    index: Index,
}

impl Project {
    fn of(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut project = Self { index: Index::new(folder.path()).unwrap(), folder };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project.refresh();
        project
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn refresh(&mut self) -> Staleness {
        self.index.refresh(Path::new(""), &|_, _| {}).unwrap()
    }

    fn select(&self, query: &str, budget: u32) -> Vec<String> {
        let picks = Selector::new(&self.index, budget).query(query).unwrap();
        picks.iter().map(|pick| pick.span.to_string()).collect()
    }
}
