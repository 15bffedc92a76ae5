//! A person and other agents work in the same place.

use super::*;

#[test]
fn a_later_edit_is_merged_or_left() {
    let bench = Bench::new("seq 20 > apart; seq 20 > same; echo old > gone");
    let action =
        bench.act(&[], "sed -i s/^2$/agent/ apart same; rm gone; mkdir new; echo x > new/made");
    bench.sh("sed -i s/^19$/mine/ apart; sed -i s/agent/mine/ same; echo mine | tee gone new/mine");
    let (undo, left) = bench.undo(&[&action]);
    assert_eq!(bench.read("apart"), bench.sh("seq 20 | sed s/^19$/mine/"));
    assert_eq!(bench.read("same"), bench.sh("seq 20 | sed s/^2$/mine/"));
    assert_eq!([bench.read("gone"), bench.sh("ls new")], ["mine\n", "mine\n"]);
    let expected = [("gone", Left::Changed), ("new", Left::NotEmpty), ("same", Left::Changed)];
    assert_eq!(left, expected.map(|(name, why)| (name.to_owned(), why)));
    assert_eq!(bench.undo(&[&action]).0.changes, [], "a second undo has nothing to do");
    bench.undo(&[&undo]);
    assert_eq!(bench.read("apart"), bench.sh("seq 20 | sed 's/^19$/mine/; s/^2$/agent/'"));
}

#[test]
fn an_edit_between_two_actions_is_in_neither_undo_nor_diff() {
    let bench = Bench::new("seq 30 > a");
    let first = bench.act(&["a"], "sed -i s/^2$/one/ a");
    bench.sh("sed -i s/^15$/mine/ a; echo mine > b");
    let second = bench.act(&[], "sed -i s/^29$/two/ a");
    let patch = bench.patch(&[first.clone(), second.clone()]);
    assert!(patch.contains("+one") && patch.contains("+two") && !patch.contains("mine"), "{patch}");
    assert_eq!(bench.undo(&[&first, &second]).1, []);
    assert_eq!(
        bench.read("a") + &bench.read("b"),
        bench.sh("seq 30 | sed s/^15$/mine/; echo mine")
    );
}

#[test]
fn what_another_action_did_meanwhile_is_its_own() {
    let bench = Bench::new("seq 20 > a; echo b > b; echo c > c");
    let long = bench.save(&[]);
    let ended = bench.act(&["a", "b"], "sed -i s/^1$/other/ a; echo other > b");
    let running = bench.save(&["c"]);
    bench.sh("echo other > c; echo own >> a");
    let long = bench.store().finish(&long, soon()).unwrap().0;
    assert_eq!(bench.changed(&bench.store().settled(long.clone())), ["Modified a", "Modified c"]);
    assert_eq!(bench.changed(&bench.finish(&running)), ["Modified c"]);
    let long = bench.store().settled(long);
    assert_eq!(bench.changed(&long), ["Modified a"]);
    assert_eq!(bench.changed(&ended), ["Modified a", "Modified b"]);
    bench.undo(&[&long]);
    assert_eq!(bench.read("a"), bench.sh("seq 20 | sed s/^1$/other/"));
}

#[test]
fn a_change_to_gitignore_makes_no_file_new_or_lost() {
    let bench = Bench::new(&format!(
        "{REPOSITORY}; echo build > .gitignore; mkdir build out; echo x | tee build/x out/x"
    ));
    let before = bench.tree();
    let action = bench.act(&[], "echo out > new; mv new .gitignore; echo y > out/x");
    assert_eq!(bench.changed(&action), ["Modified .gitignore", "Modified out/x"]);
    bench.undo(&[&action]);
    assert_eq!(bench.tree(), before);
}

#[test]
fn nothing_is_restored_or_removed_through_a_link() {
    let bench =
        Bench::new("mkdir d ../elsewhere; echo x > d/gone; echo theirs > ../elsewhere/made");
    let action = bench.act(&[], "rm d/gone; echo theirs > d/made");
    bench.sh("rm -r d; ln -s ../elsewhere d");
    assert_eq!(bench.undo(&[&action]).1, [("d/gone".into(), Left::NoFolder)]);
    let linked = bench.act(&["e", "e/made"], "ln -s ../elsewhere e");
    assert_eq!(bench.changed(&linked), ["Created e"]);
    bench.undo(&[&linked]);
    assert_eq!(bench.sh("ls ../elsewhere"), "made\n");
}

#[test]
fn a_file_that_changes_after_the_plan_is_left() {
    let bench = Bench::new("echo old > a");
    let (action, store) = (bench.act(&[], "echo agent | tee a b"), bench.store());
    let restorer = store.restorer(soon()).unwrap();
    let id = restorer.prepare(&store.plan(&[action], &[]).unwrap()).unwrap();
    bench.sh("echo mine | tee a b");
    assert_eq!(restorer.restore(id).unwrap().len(), 2);
    assert_eq!(bench.sh("cat a b"), "mine\nmine\n");
}

#[test]
fn one_path_comes_back_with_its_folders() {
    let bench = Bench::new("mkdir -p d/e; chmod 750 d; echo x | tee d/e/a d/e/b");
    let (action, store) = (bench.act(&["d"], "rm -r d"), bench.store());
    let plan = store.plan(&[action], &[bench.work.join("d/e/a")]).unwrap();
    let restorer = store.restorer(soon()).unwrap();
    restorer.restore(restorer.prepare(&plan).unwrap()).unwrap();
    assert_eq!(bench.sh("ls d/e"), "a\n");
    assert_eq!(Status::of(&bench.work.join("d")).unwrap().mode, 0o750);
}
