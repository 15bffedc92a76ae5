use sneck_core::Allowances;

use super::Loader;
use crate::pattern::Wildcard;
use crate::syntax::Sandbox;
use crate::yaml::{Entries, List};

impl Loader<'_> {
    pub(super) fn sandboxes(
        &mut self,
        written: Entries<Option<Sandbox>>,
    ) -> Vec<(Wildcard, Allowances)> {
        let mut sandboxes = Vec::new();
        for (name, sandbox) in written.0 {
            let Sandbox { allow_hosts, allow_read, allow_write, allow_env } =
                sandbox.unwrap_or_default();
            let listed = |list: Option<List>| list.filter(|list| !list.0.value.is_empty());
            let allowances = Allowances {
                hosts: self.patterns(listed(allow_hosts), str::parse),
                read: self.patterns(listed(allow_read), literal_path),
                write: self.patterns(listed(allow_write), literal_path),
                variables: self.patterns(listed(allow_env), Allowances::variable),
            };
            let names = self.expand(&name, Wildcard::name);
            sandboxes.extend(names.into_iter().map(|name| (name, allowances.clone())));
        }
        sandboxes
    }
}

fn literal_path(text: &str) -> Result<String, String> {
    let path = text.trim_end_matches("/**");
    if path.is_empty() || path.contains(['*', '?']) {
        return Err("name a file or a folder, without wildcards".into());
    }
    Ok(path.to_owned())
}
