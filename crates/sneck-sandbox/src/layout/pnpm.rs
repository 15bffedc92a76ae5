//! Where pnpm keeps its packages. A project records that path, so a sandbox must use the same one.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Grants;

/// Without it, pnpm looks for a place from which it can link, and a sandbox's copy is none.
pub const PNPM_STORE: &str = "pnpm_config_store_dir";
const PROJECT_SETTINGS: [&str; 2] = ["pnpm-workspace.yaml", ".npmrc"];
const USER_SETTINGS: [&str; 3] = [".config/pnpm/config.yaml", ".npmrc", ".config/pnpm/rc"];

pub struct Pnpm {
    pub home: PathBuf,
    /// `None` if the project names its own.
    pub store: Option<PathBuf>,
}

impl Pnpm {
    /// Makes the store if pnpm is installed or the project uses it, as pnpm would.
    pub fn find(grants: &Grants) -> Option<Self> {
        let (user_home, project) = (grants.user_home.as_ref()?, grants.workspace.first()?);
        let variable =
            |name: &str| env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
        let data = variable("XDG_DATA_HOME").unwrap_or_else(|| user_home.join(".local/share"));
        let home = variable("PNPM_HOME").unwrap_or_else(|| data.join("pnpm"));
        let named = |folder: &Path, files: &[&str]| {
            let files = files.iter().map(|file| folder.join(file)).filter(|it| it.is_file());
            files.flat_map(fs::read_to_string).find_map(|text| setting(&text, "storeDir"))
        };
        if named(project, &PROJECT_SETTINGS).is_some() {
            return Some(Self { home, store: None });
        }
        let store = [PNPM_STORE, "npm_config_store_dir"]
            .into_iter()
            .find_map(|name| variable(name).or_else(|| variable(&name.to_ascii_uppercase())))
            .or_else(|| {
                Some(user_home.join(named(user_home, &USER_SETTINGS)?.trim_start_matches("~/")))
            })
            // A project on another disk than the home has its store at the top of that disk.
            .or_else(|| project.ancestors().map(|it| it.join(".pnpm-store")).find(|it| it.is_dir()))
            .unwrap_or_else(|| home.join("store"));
        let search_path = env::var_os("PATH").unwrap_or_default();
        if project.join("pnpm-lock.yaml").exists()
            || sneck_os::process::on_path("pnpm".as_ref(), project, &search_path).is_some()
        {
            let _refused_later = fs::create_dir_all(&store);
        }
        Some(Self { home, store: Some(store) })
    }
}

/// The value of `some-key=` or of `someKey:`, in a file of npm's or in YAML.
pub fn setting(text: &str, key: &str) -> Option<String> {
    let plain = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
    text.trim_start_matches('\u{feff}').lines().rev().find_map(|line| {
        let (name, value) = line.split(" #").next()?.split_once(['=', ':'])?;
        plain(name).replace('-', "").eq_ignore_ascii_case(key).then(|| plain(value))
    })
}
