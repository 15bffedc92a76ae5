//! Variables without which one command's package manager would fail in the sandbox, or would leave
//! a project that works only there.

use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::Path;

use crate::layout::PNPM_STORE;
use crate::session::Shell;

const LONGEST_FILE: u64 = 1 << 20;
/// Java knows no proxy's variables. A Gradle daemon of the user's would run the build outside.
const JAVA_OPTIONS: [(&str, &str); 2] = [
    ("GRADLE_OPTS", "-Dorg.gradle.daemon.registry.base=TEMP/gradle"),
    ("MAVEN_OPTS", "-Daether.connector.http.useSystemProperties=true"),
];

pub fn adapt(
    added: &mut Vec<(&'static str, OsString)>,
    shell: &Shell,
    text: &str,
    proxy_port: u16,
    own_temp: &Path,
) {
    let above =
        |name: &'static str| Path::new(&shell.directory).ancestors().map(move |it| it.join(name));
    // Up to version 10, pnpm reads npm's variables, and npm warns of those that are not its own.
    if text.contains("pnp") || above("pnpm-lock.yaml").any(|it| fs::exists(it).unwrap_or(false)) {
        let store = added.iter().find(|(name, _)| *name == PNPM_STORE);
        added.extend(store.map(|(_, store)| ("npm_config_store_dir", store.clone())));
    }
    // Plug'n'Play runs packages from Yarn's cache, and the sandbox's copy of that ends with it.
    if !above(".yarnrc.yml").any(|settings| installs_copies(&settings)) {
        added.push(("YARN_ENABLE_GLOBAL_CACHE", "false".into()));
    }
    for (name, own) in JAVA_OPTIONS {
        let mut options = shell.variable(name).unwrap_or_default().to_owned();
        for scheme in ["http", "https"] {
            options
                .push(format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={proxy_port}"));
        }
        options.push(format!(" {}", own.replace("TEMP", &own_temp.to_string_lossy())));
        // Java's home is the account's, and the caches are below this one.
        let home = shell.variable("HOME").and_then(|it| it.to_str()).filter(|it| !it.contains(' '));
        options.extend(home.map(|home| OsString::from(format!(" -Duser.home={home}"))));
        // If the user has no `~/.m2`, only Maven's wrapper heeds the variable that stands in for it.
        let maven_home = added.iter().find(|it| it.0 == "MAVEN_USER_HOME" && name == "MAVEN_OPTS");
        let folder = maven_home.and_then(|it| it.1.to_str()).filter(|it| !it.contains(' '));
        options.extend(
            folder.map(|it| OsString::from(format!(" -Dmaven.repo.local={it}/repository"))),
        );
        added.push((name, options));
    }
}

fn installs_copies(settings: &Path) -> bool {
    let file = sneck_os::file::open_without_waiting(settings, false).ok();
    let text = file.and_then(|it| std::io::read_to_string(it.take(LONGEST_FILE)).ok());
    let linker = text.and_then(|text| crate::layout::setting(&text, "nodeLinker"));
    linker.is_some_and(|linker| linker != "pnp")
}
