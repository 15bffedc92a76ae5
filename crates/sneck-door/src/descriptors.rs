use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// For a process that serves many connections. macOS starts one with 256, and gives at most this.
pub fn raise_descriptor_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(10_240);
    if current.is_some_and(|current| current < wanted) {
        let _best_effort = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}
