//! The time that a door takes to look at files: `cargo bench -p sneck-door --bench observe`.

use std::hint::black_box;
use std::io::{self, Write, stdout};
use std::time::Instant;

use sneck_core::PathQuery;
use sneck_door::{Home, observe};

fn main() -> io::Result<()> {
    let (home, cwd) = (Home::locate(None)?, std::env::current_dir()?);
    let file = PathQuery {
        path: sneck_os::path::portable(cwd.join("src/lib.rs")),
        ..PathQuery::default()
    };
    let at_stake = [PathQuery { wants_recoverable: true, ..file.clone() }];
    let file = [file];
    let cases: [(&str, u32, &dyn Fn()); 3] = [
        ("surroundings", 5000, &|| drop(black_box(observe::surroundings(&home, &cwd, &[])))),
        ("resolve a path", 5000, &|| drop(black_box(observe::resolve(&file)))),
        ("ask git about it", 100, &|| drop(black_box(observe::resolve(&at_stake)))),
    ];
    for (label, rounds, work) in cases {
        let start = Instant::now();
        (0..rounds).for_each(|_| work());
        writeln!(stdout(), "{label:20} mean {:>9.1?}", start.elapsed() / rounds)?;
    }
    Ok(())
}
