//! The hosts from which a contained command may fetch packages unasked.

use std::path::PathBuf;
use std::{env, fs};

use sneck_catalog::packages::{PROJECT_SETTINGS, PUBLIC_REGISTRIES, USER_SETTINGS};
use sneck_core::AllowedHost;

const LONGEST_FILE: u64 = 1 << 20;
/// One of these is in the name of each setting that gives a registry.
const KEYS: [&str; 4] = ["registry", "index", "goproxy", "find-links"];

/// The public ones, and those that the user's settings and variables name.
pub fn of_user() -> Vec<AllowedHost> {
    let user_home = env::home_dir().unwrap_or_default();
    let files = USER_SETTINGS.iter().chain(sneck_catalog::REGISTRY_SETTINGS);
    let files = files.map(|path| user_home.join(path.trim_start_matches("~/")));
    let variables =
        env::vars_os().map(|(name, value)| format!("{}={}", name.display(), value.display()));
    let public =
        PUBLIC_REGISTRIES.iter().map(|host| AllowedHost { host: (*host).into(), port: Some(443) });
    public
        .chain(variables.flat_map(|line| named_in(&line)))
        .chain(files.flat_map(in_file))
        .collect()
}

pub fn of_project(workspace: &[sneck_core::AbsPath]) -> Vec<AllowedHost> {
    let files = workspace
        .iter()
        .flat_map(|top| PROJECT_SETTINGS.iter().map(|it| sneck_os::path::native(top).join(it)));
    files.flat_map(in_file).collect()
}

fn in_file(path: PathBuf) -> Vec<AllowedHost> {
    let is_small = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LONGEST_FILE);
    let bytes = is_small.then(|| fs::read(&path).ok()).flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    if path.extension().is_some_and(|it| it == "xml") { in_maven(&text) } else { named_in(&text) }
}

/// The mirrors and repositories in Maven's settings or a POM, but not those that it publishes to.
fn in_maven(text: &str) -> Vec<AllowedHost> {
    let without = |text: &str, start: &str, end: &str| -> String {
        let mut parts = text.split(start);
        let first = parts.next();
        first.into_iter().chain(parts.filter_map(|it| Some(it.split_once(end)?.1))).collect()
    };
    let text = without(text, "<!--", "-->");
    let text = without(&text, "<distributionManagement>", "</distributionManagement>");
    let urls = ["mirror", "repository", "pluginRepository"].into_iter().flat_map(|name| {
        let (start, end) = (format!("<{name}>"), format!("</{name}>"));
        let elements = text.split(&start).skip(1).filter_map(|it| it.split(&end).next());
        Vec::from_iter(elements.filter_map(|it| it.split("<url>").nth(1)?.split('<').next()))
    });
    urls.flat_map(|url| named_in(&format!("registry={}", url.trim()))).collect()
}

/// In lines of keys and values. A `url` counts under a heading such as `[[tool.uv.index]]`, and a
/// line with no key goes on with the one before it.
fn named_in(text: &str) -> Vec<AllowedHost> {
    let is_key = |text: &str| KEYS.iter().any(|key| text.contains(key));
    let (mut hosts, mut heading, mut counts) = (Vec::new(), String::new(), false);
    for line in
        text.trim_start_matches('\u{feff}').lines().map(|line| line.trim().to_ascii_lowercase())
    {
        let key =
            line.split("http").next().unwrap_or_default().split('=').next().unwrap_or_default();
        if line.starts_with(['#', ';']) {
            continue;
        } else if line.starts_with('[') {
            (heading, counts) = (line.clone(), false);
        } else if key.contains(char::is_alphabetic) {
            let is_source = is_key(&heading) || heading.contains(".source");
            counts = is_key(key) && !key.contains("publish") || key.trim() == "url" && is_source;
        }
        let starts = line.match_indices("://").filter(|_| counts);
        hosts.extend(starts.filter_map(|(at, _)| {
            let (scheme, rest) = line.split_at(at);
            let usual =
                [("https", 443), ("http", 80)].into_iter().find(|it| scheme.ends_with(it.0))?.1;
            let authority = rest.get(3..)?.split(['/', '"', '\'', ' ', ',', '|', '?']).next()?;
            let AllowedHost { host, port } = authority.rsplit('@').next()?.parse().ok()?;
            (!host.contains('*')).then_some(AllowedHost { host, port: port.or(Some(usual)) })
        }));
    }
    hosts
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_repositories_that_maven_fetches_from_are_found() {
        let found = super::in_maven(
            "<project><url>https://home.example</url>
             <!-- <mirror><url>https://old.example</url></mirror> -->
             <mirrors><mirror><id>a</id><url>\r\n https://a.example/m </url></mirror></mirrors>
             <distributionManagement><repository><url>https://up.example</url></repository></distributionManagement>
             <repository><id>none</id></repository><scm><url>https://forge.example</url></scm>
             <repository><url>http://b.example:81</url></repository></project>",
        );
        let found = Vec::from_iter(found.iter().map(ToString::to_string));
        assert_eq!(found, ["a.example:443", "b.example:81"]);
    }

    #[test]
    fn only_registries_are_found() {
        for (text, expected) in [
            (
                "\u{feff}Registry=https://u:p@A.example/x\r\n@o:registry = http://b.example:81",
                "a.example:443 b.example:81",
            ),
            (
                "[global]\nextra-index-url =\n  https://a.example/s\nproxy = http://b.example",
                "a.example:443",
            ),
            (
                "[project.urls]\nurl = 'https://a.example'\n[[tool.uv.index]]\nurl = 'https://b.example'",
                "b.example:443",
            ),
            ("GOPROXY=https://a.example,https://b.example|direct", "a.example:443 b.example:443"),
            (
                "# registry=https://a.example\nhomepage=https://b.example/index\nregistry=https://*",
                "",
            ),
        ] {
            let found = Vec::from_iter(super::named_in(text).iter().map(ToString::to_string));
            assert_eq!(found.join(" "), expected, "{text}");
        }
    }
}
