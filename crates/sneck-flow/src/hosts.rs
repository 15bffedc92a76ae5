//! Hosts as text names them.

pub(crate) fn is_under(host: &str, domain: &str) -> bool {
    let below = |rest: &str| rest.ends_with('.') && domain.contains('.');
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || below(rest))
}

/// The part of a host that somebody registered: `acme.co.uk` of `api.acme.co.uk`.
pub(crate) fn site_of(host: &str) -> &str {
    psl::domain_str(host).filter(|_| host.parse::<std::net::IpAddr>().is_err()).unwrap_or(host)
}

/// What follows the scheme. A URL in another's path or query brings none.
pub(crate) fn without_scheme(url: &str) -> &str {
    let parts = url.split_once("://").filter(|(before, _)| !before.contains(['/', '?', '#']));
    parts.map_or(url, |(_, rest)| rest)
}

/// The host of a URL, or of a git remote such as `git@host:path`, as it is written. This is for
/// links in text: where an action goes is for its describer to say, which may find it unclear.
pub(crate) fn host_of(url: &str) -> &str {
    let rest = without_scheme(url);
    let authority = rest.split(['/', '?', '#', '\\']).next().unwrap_or(rest);
    let host = authority.rsplit('@').next().unwrap_or(authority);
    host.split_inclusive(']')
        .next()
        .filter(|first| first.starts_with('['))
        .or(host.split(':').next())
        .unwrap_or(host)
}

/// Whether a link on a forge leads into the repository of this remote, on the site or in its API.
pub(crate) fn leads_into(link: &str, remote: &str) -> bool {
    const OF_AN_API: &[&str] = &["api", "v1", "v3", "2.0", "repos", "repositories"];
    let (link, remote) = (path_of(link), path_of(remote));
    let [link, remote] = [&link, &remote].map(|path| {
        let folders = path.split(['/', ':', '@']).filter(|folder| !folder.is_empty());
        Vec::from_iter(folders.map(|folder| folder.strip_suffix(".git").unwrap_or(folder)))
    });
    let is_lead = |folder: &&&str| OF_AN_API.contains(folder) || folder.parse::<u16>().is_ok();
    let mut starts = (0..=link.iter().take_while(is_lead).count()).filter_map(|at| link.get(at..));
    !link.contains(&"..") && starts.any(|folders| folders.starts_with(&remote))
}

/// In lower case, with the port before it and without a query.
fn path_of(url: &str) -> String {
    let path = url.split_once(host_of(url)).map_or("", |(_, path)| path);
    path.split(['?', '#']).next().unwrap_or(path).to_lowercase().replace("%2e", ".")
}
