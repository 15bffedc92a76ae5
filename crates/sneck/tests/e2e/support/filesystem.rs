//! The reference filesystem server.

use std::path::{Path, PathBuf};

use super::{Door, Scratch, installed};

/// The script for `node` to run.
pub fn filesystem_server() -> PathBuf {
    installed("mcp/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js")
}

impl Scratch {
    /// `sneck serve` before it, greeted already.
    pub fn serve_files(&self, options: &[&str], folders: &[&Path]) -> Door {
        let mut serve = self.sneck(&["serve"]);
        serve.args(options).args(["--", "node"]).arg(filesystem_server()).args(folders);
        Door::start(serve).greeted()
    }
}
