//! Random actions, and undos that are cut off at random.

use fastrand::Rng;

use super::*;

const NAMES: [&str; 9] = ["a", "b", "d", "d/a", "d/e", "d/e/f", "x y", "é\"", ".env"];

/// A command, and the paths that it names if it is not opaque. It may well fail.
fn operation(rng: &mut Rng, with_git: bool) -> (String, Vec<&'static str>) {
    let [one, other] = [(); 2].map(|()| rng.choice(NAMES).unwrap());
    let number = rng.u32(..1000);
    let named = [
        format!("echo {number} > '{one}'"),
        format!("seq {number} >> '{one}'"),
        format!("printf 'no end\\r' >> '{one}'"),
        format!("printf '\\0\\377{number}' > '{one}'"),
        format!(": > '{one}'"),
        format!("sed -i 's/1/{number}/' '{one}'"),
        format!("rm -rf '{one}'"),
        format!("mkdir -p '{one}'"),
        format!("mv '{one}' '{other}'"),
        format!("cp -RP '{one}' '{other}'"),
        format!("rm -rf '{one}'; ln -s /nowhere/{number} '{one}'"),
        format!("chmod {} '{one}'", rng.choice(["700", "755", "750"]).unwrap()),
        // The size and the time of writing stay.
        format!("cp -p '{one}' t; tr 0-9 1-90 < t > '{one}'; touch -r t '{one}'; rm t"),
    ];
    let git = [
        "add -A".into(),
        format!("commit -qam {number}"),
        "reset -q --hard".into(),
        "reset -q --hard HEAD~1".into(),
        "clean -qfdx".into(),
        "stash -qu".into(),
        "stash drop -q".into(),
        "stash pop -q".into(),
        format!("checkout -qb topic{}", number % 2),
        "checkout -qf main".into(),
        format!("branch -qD topic{}", number % 2),
        "pack-refs --all".into(),
        "reflog expire --expire=now --all; git gc -q --prune=now".into(),
    ];
    match rng.u8(..5) {
        0 | 1 if with_git => (format!("git {}", rng.choice(git).unwrap()), Vec::new()),
        0..=2 => (rng.choice(named).unwrap(), Vec::new()),
        _ => (rng.choice(named).unwrap(), vec![one, other, "t"]),
    }
}

#[test]
fn undo_gives_back_each_earlier_state() {
    let seeds = std::env::var("SNECK_TEST_SEEDS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (mut rng, with_git) = (Rng::with_seed(seed), seed % 2 == 0);
        let bench = Bench::new(if with_git { REPOSITORY } else { "seq 20 > a; mkdir d" });
        let state = || (bench.tree(), with_git.then(|| bench.repository()));
        let (mut states, mut records, mut story) = (Vec::new(), Vec::new(), format!("seed {seed}"));
        for _ in 0..14 {
            let (command, names) = operation(&mut rng, with_git);
            story += &format!("\n{names:?} {command}");
            states.push(state());
            let ticket = bench.save(&names);
            bench.try_sh(&command);
            if rng.u8(..6) == 0 {
                bench.store().prune().unwrap();
            }
            records.push(bench.finish(&ticket));
        }
        let last = state();
        let mut undos = Vec::new();
        while !records.is_empty() {
            let from = records.len().saturating_sub(rng.usize(1..4));
            let store = bench.store();
            let plan = store.plan(&records.split_off(from), &[]).unwrap();
            assert_eq!(plan.left, BTreeMap::new(), "{story}\nback to {from}");
            let restorer = store.restorer(soon()).unwrap();
            let (id, mut steps) = (restorer.prepare(&plan).unwrap(), rng.u32(..24));
            let _killed =
                restorer.restore_while(id, || steps.checked_sub(1).map(|it| steps = it).is_some());
            drop(restorer);
            let store = bench.store();
            let restorer = store.restorer(soon()).unwrap();
            if let Some(id) = restorer.unfinished() {
                assert_eq!(restorer.restore(id).unwrap(), [], "{story}");
            }
            assert_eq!(state(), states[from], "{story}\nback to {from}");
            undos.push(plan.steps);
        }
        assert_eq!(bench.undo(&Vec::from_iter(&undos)).1, [], "{story}");
        assert_eq!(state(), last, "{story}\nforward again");
    }
}

#[test]
fn git_applies_each_patch_both_ways() {
    for seed in 0..20 {
        let (mut rng, bench) = (Rng::with_seed(seed), Bench::new("seq 40 > a; seq 9 > b; mkdir d"));
        let files = || {
            let files = bench.tree().into_iter().filter(|(_, (_, bytes))| !bytes.is_empty());
            Vec::from_iter(files.map(|(path, (mode, bytes))| (path, mode & 0o100, bytes)))
        };
        let mut act = || {
            let ticket = bench.save(&[]);
            bench.try_sh(&operation(&mut rng, false).0);
            bench.finish(&ticket)
        };
        (0..6).for_each(|_| drop(act()));
        let before = files();
        let patch = bench.patch(&[(); 4].map(|()| act()));
        let after = files();
        fs::write(bench.home.join("patch"), &patch).unwrap();
        // git cannot turn a folder into a file, nor undo a change of kind in one go.
        let is_beyond_git = before.iter().any(|(old, _, was)| {
            after.iter().any(|(new, _, is)| match old == new {
                true => was[0] != is[0],
                false => old.starts_with(new) || new.starts_with(old),
            })
        });
        if !patch.is_empty() && !is_beyond_git {
            bench.sh("find . -mindepth 1 -type d -empty -delete; git apply -R ../home/patch");
            assert_eq!(files(), before, "seed {seed}\n{patch}");
            bench.sh("git apply ../home/patch");
            assert_eq!(files(), after, "seed {seed}\n{patch}");
        }
    }
}
