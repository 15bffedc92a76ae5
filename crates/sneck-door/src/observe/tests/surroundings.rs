use sneck_core::Surroundings;

use super::*;

impl Scratch {
    fn around(&self, cwd: &str, server_command: &str) -> Surroundings {
        let words: Vec<String> = server_command.split_whitespace().map(str::to_owned).collect();
        let home = self.root.join("home");
        crate::observe::surroundings::of_user(Some(&home), &self.root.join(cwd), &words)
    }
}

#[test]
fn the_project_is_the_repository_or_else_the_directory_and_never_the_home() {
    let scratch =
        Scratch::with("home/.git/ home/repo/.git/ home/repo/src/ home/plain/ l>home/repo");
    assert_eq!(scratch.around("l/src", "").cwd, scratch.absolute("home/repo/src"));
    assert_eq!(scratch.around("l/src", "").workspace, [scratch.absolute("home/repo")]);
    assert_eq!(scratch.around("home/plain", "").workspace, [scratch.absolute("home/plain")]);
    for cwd in ["home", ".", "/"] {
        assert!(scratch.around(cwd, "").workspace.is_empty(), "{cwd}");
    }
}

#[test]
fn directories_on_a_servers_command_line_count() {
    let scratch = Scratch::with("home/notes/ home/p/file home/p/node/ data/");
    let found = scratch.around("home/p", "node -y file ~/notes --root=../../data ~ / --x= ~/notes");
    let [project, notes, data] = ["home/p", "home/notes", "data"].map(|it| scratch.absolute(it));
    assert_eq!(found.workspace, [&*project, &*notes, &*data]);
    assert_eq!(found.server_dirs, [notes, data, scratch.absolute("home"), "/".into()]);
}

#[test]
fn remotes_are_read_without_credentials_in_worktrees_too() {
    let scratch = Scratch::with("file");
    scratch.commit();
    scratch.git(&["worktree", "add", "home/tree"]);
    scratch.git(&["remote", "add", "a", "https://user:p@ss@a.example/o/r.git"]);
    scratch.git(&["remote", "add", "b", "git@b.example:o/r.git"]);
    scratch.git(&["config", "submodule.s.url", "https://c.example/s"]);
    let expected = ["https://a.example/o/r.git", "git@b.example:o/r.git"];
    assert_eq!(scratch.around("home/tree", "").remotes, expected);

    scratch
        .write(".git/config", "\u{feff}[Remote \"a\"] URL = \"https://t@a.example/r\" ; old\r\n");
    assert_eq!(scratch.around("home/tree", "").remotes, ["https://a.example/r"]);
}

#[test]
fn a_workspace_directory_is_a_resolved_directory() {
    let scratch = Scratch::with("d/file link>d");
    let found = |name: &str| workspace_directory(&scratch.root.join(name));
    assert_eq!(found("link"), Some(scratch.absolute("d")));
    assert_eq!(["d/file", "missing", "/"].map(found), [None, None, None]);
}
