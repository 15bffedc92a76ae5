use sneck_log::encryption::LockedKey;

use super::*;

impl Bench {
    fn stored_bytes(&self) -> u64 {
        self.sh("du -sk ../home | cut -f1").trim().parse::<u64>().unwrap() * 1024
    }
}

#[test]
fn ignored_files_are_saved_and_build_output_is_not() {
    let bench = Bench::new(&format!(
        "{REPOSITORY}; printf '.env\\ntarget\\n' > .gitignore; mkdir target dist node_modules
         echo x | tee .env target/x dist/x node_modules/x"
    ));
    let action = bench.act(&[], "rm -r .env target dist node_modules");
    assert_eq!(bench.changed(&action), ["Deleted .env", "Deleted dist/x"]);
}

#[test]
fn a_file_over_the_limit_stops_only_an_action_that_names_it() {
    let mut bench = Bench::new("mkdir d; seq 999 > d/large; echo x > small");
    bench.limits.max_file = 100;
    for name in ["d/large", "d"] {
        assert!(matches!(bench.try_save(&[name]), Err(Error::FileTooLarge(_))));
    }
    let action = bench.act(&[], "mv d/large moved; rm small");
    let expected = [("d/large".into(), Left::NoCopy), ("moved".into(), Left::NotSaveable)];
    assert_eq!(bench.undo(&[&action]).1, expected);
    assert_eq!(bench.sh("ls"), "d\nmoved\nsmall\n");

    (bench.limits.max_file, bench.limits.max_size) = (10_000, 1000);
    assert!(matches!(bench.try_save(&[]), Err(Error::TreeTooLarge { .. })));
    bench.limits.skip.push("moved".into());
    bench.save(&[]);
}

#[test]
fn a_small_change_to_a_large_file_takes_little_room() {
    let bench = Bench::new("head -c 4000000 /dev/urandom > data");
    let before = bench.tree();
    let actions = [(); 4].map(|()| bench.act(&["data"], "echo more >> data"));
    bench.store().upkeep(soon()).unwrap();
    assert!(bench.stored_bytes() < 5_000_000, "{}", bench.stored_bytes());
    bench.undo(&actions.each_ref());
    assert_eq!(bench.tree(), before);
}

#[test]
fn a_large_files_first_version_is_a_clone_that_is_restored_pruned_and_sealed_like_any() {
    let mut bench = Bench::new("yes Qz7xWp3v | head -c 3000000 | tee data > other");
    // A copy stands in for the clone where the file system makes none.
    bench.make_clone = |mut from, to| {
        sneck_os::file::clone(from, to)
            .or_else(|_| std::io::copy(&mut from, &mut fs::File::create(to)?).map(drop))
    };
    let clones = |bench: &Bench| bench.sh("find ../home -path '*/clones/*'").lines().count();
    let before = bench.tree();
    let action = bench.act(&["data"], "echo more >> data");
    assert_eq!(clones(&bench), 1);
    bench.store().prune().unwrap();
    bench.undo(&[&action]);
    assert_eq!(bench.tree(), before);

    let action = bench.act(&["other"], "rm other");
    let key = LockedKey::generate("open sesame").unwrap();
    let keys = Keys {
        public: Some(key.public()),
        unlocked: key.unlock("open sesame").ok().map(Into::into),
    };
    let sealed = Store::open(&bench.home, Limits::default(), keys, soon()).unwrap();
    bench.store().move_to(&sealed).unwrap();
    let content = action.changes[0].before.content().unwrap();
    assert_eq!(sealed.objects.read(content).unwrap(), bench.read("data").as_bytes());
    assert!(!bench.try_sh("grep -rq Qz7xWp3v ../home").status.success());

    drop(sealed);
    bench.act(&["data"], "rm data");
    assert_eq!(clones(&bench), 1);
    bench.limits.keep_seconds = 0;
    bench.store().prune().unwrap();
    assert_eq!(clones(&bench), 0);
}

#[test]
fn pruning_drops_the_oldest_actions_and_keeps_what_is_running() {
    let mut bench = Bench::new("echo kept > running");
    bench.limits.max_size = 1_000_000;
    let running = bench.save(&["running"]);
    let write = |_| {
        let ticket = bench.save(&["a"]);
        bench.sh("head -c 200000 /dev/urandom > a");
        bench.store().finish(&ticket, soon()).unwrap().1.unwrap()
    };
    let ids = Vec::from_iter((0..10).map(write));
    bench.store().upkeep(soon()).unwrap();
    assert!(bench.stored_bytes() < 1_000_000, "{}", bench.stored_bytes());
    assert!(matches!(bench.store().record(ids[0]), Err(Error::Pruned)));
    assert_eq!(bench.undo(&[&bench.store().record(ids[9]).unwrap()]).1, []);

    bench.limits.keep_seconds = 0;
    bench.store().upkeep(soon()).unwrap();
    assert!(matches!(bench.store().record(ids[9]), Err(Error::Pruned)));
    bench.sh("rm running");
    bench.undo(&[&bench.finish(&running)]);
    assert_eq!(bench.read("running"), "kept\n");
}

#[test]
fn a_scan_that_was_killed_while_it_wrote_spoils_no_later_one() {
    let bench = Bench::new("echo one > a");
    bench.act(&[], "echo two > a");
    bench.sh("for file in ../home/undo/*/indexes/*/[0-9]*; do printf '\\1\\77cut' >> $file; done");
    let action = bench.act(&[], "echo three > a");
    bench.undo(&[&action]);
    assert_eq!(bench.read("a"), "two\n");
}

#[test]
fn with_a_key_no_content_is_stored_in_clear() {
    let bench = Bench::new("echo Qz7xWp3vKj9m > a");
    let ticket = bench.save(&[]);
    bench.sh("echo Hn4bRt8cLs2y > a");
    let id = bench.store().finish(&ticket, soon()).unwrap().1.unwrap();
    let is_in_clear = || bench.try_sh("grep -rqE 'Qz7xWp3v|Hn4bRt8c' ../home").status.success();
    assert!(is_in_clear());

    let key = LockedKey::generate("open sesame").unwrap();
    let open = |unlocked| {
        let keys = Keys { public: Some(key.public()), unlocked };
        Store::open(&bench.home, Limits::default(), keys, soon()).unwrap()
    };
    bench.store().move_to(&open(None)).unwrap();
    open(None).build_index(&bench.work).unwrap();
    assert!(!is_in_clear());
    let patch = |store: Store| {
        let record = store.record(id).unwrap();
        store.diffs(&record, &bench.work).next().unwrap().map(|diff| diff.patch)
    };
    assert!(matches!(patch(open(None)), Err(Error::Locked)));
    assert!(
        patch(open(key.unlock("open sesame").ok().map(Into::into)))
            .unwrap()
            .contains("-Qz7xWp3vKj9m")
    );
}
