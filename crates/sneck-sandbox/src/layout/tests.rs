use std::os::unix::fs::symlink;

use super::Access::*;
use super::*;

/// A user's home with these files, and `project` as the workspace.
fn home(files: &[&str]) -> (tempfile::TempDir, PathBuf, Grants) {
    let root = tempfile::tempdir().unwrap();
    let home = root.path().canonicalize().unwrap();
    for file in files.iter().map(|file| home.join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    let grants = Grants {
        user_home: Some(home.clone()),
        workspace: vec![home.join("project")],
        barred: vec![home.join(".sneck")],
        ..Grants::default()
    };
    (root, home, grants)
}

#[track_caller]
fn check(home: &Path, grants: &Grants, expected: &[(&str, Access)]) -> Layout {
    let layout = Layout::plan(grants, Rules::default());
    for (path, access) in expected {
        assert_eq!(layout.access(&home.join(path)), *access, "{path}");
    }
    layout
}

#[test]
fn on_macos_a_session_has_caches_of_its_own() {
    let (_root, home, mut grants) = home(&["project/a", ".npm/_cacache/a", ".m2/repository/a"]);
    grants.surroundings.system = sneck_core::System::MacOs;
    let (mut layout, own) = (Layout::plan(&grants, Rules::default()), home.join("own"));
    let variables = layout.for_session(&grants, &home.join("changes"), Some(&own));
    for name in ["MAVEN_USER_HOME", "PIP_CACHE_DIR"] {
        let (_, folder) = variables.iter().find(|it| it.0 == name).unwrap();
        assert!(Path::new(folder).starts_with(&own));
    }
    assert!(layout.overlays.is_empty() && layout.access(&home.join(".npm")) == Read);
}

#[test]
fn the_workspace_is_open_but_for_what_runs_later() {
    let (_root, home, grants) = home(&[
        "project/.git/config",
        "project/.git/modules/vendor/lib/config",
        "project/inner/.git/config",
        ".cargo/credentials.toml",
    ]);
    let layout = check(
        &home,
        &grants,
        &[
            ("project/src/main.rs", Write),
            ("project/.git/index", Write),
            ("project/.git/hooks/pre-commit", Read),
            ("project/.git/modules/vendor/lib/config", Read),
            ("project/inner/.git/config", Read),
            ("project/.claude/settings.json", Setting),
            ("project/.claude/worktrees/a/b", Write),
            ("project/.sneck.yaml", Setting),
            (".bashrc", Read),
            (".cargo/credentials.toml", Hidden),
            (".aws/credentials", Hidden),
            ("Library/Keychains/login.keychain-db", Hidden),
            (".sneck/key", Barred),
        ],
    );
    assert!(layout.places.contains_key(&home.join("project/.git")));
    assert!(!layout.places.contains_key(&home.join(".aws/credentials")));
}

#[test]
fn an_allowance_opens_what_it_names_and_no_more() {
    let (_root, home, mut grants) =
        home(&[".aws/credentials", ".ssh/known_hosts", ".claude/settings.json"]);
    grants.read = vec![home.join(".aws"), home.join(".ssh/known_hosts"), home.clone()];
    grants.write = vec![home.join(".claude"), home.join("project/.vscode")];
    check(
        &home,
        &grants,
        &[
            (".aws/credentials", Read),
            (".ssh/known_hosts", Read),
            (".ssh/id_rsa", Hidden),
            (".claude/projects", Write),
            (".claude/settings.json", Read),
            (".claude/.credentials.json", Hidden),
            ("project/.vscode/launch.json", Write),
        ],
    );
}

#[test]
fn dotfiles_kept_in_the_workspace_stay_guarded() {
    let (_root, home, mut grants) = home(&["project/ssh/id_rsa", "project/shell/rc"]);
    symlink("project/ssh", home.join(".ssh")).unwrap();
    symlink("project/shell/rc", home.join(".bashrc")).unwrap();
    grants.workspace.push(home.join("project/ssh/deeper"));
    let expected = [
        ("project/ssh/id_rsa", Hidden),
        ("project/ssh/deeper", Hidden),
        ("project/shell/rc", Read),
    ];
    assert!(check(&home, &grants, &expected).places.contains_key(&home.join("project/shell")));
}
