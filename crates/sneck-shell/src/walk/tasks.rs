//! A project's own tasks: what their names tell, and where their arguments make them run.

use sneck_catalog::kinds::words as task_words;
use sneck_core::text::is_loopback;
use sneck_core::{Effect, EffectKind, Tag, Target};

use super::network::host_of;
use super::{PathAccess, Walker};
use crate::programs::Mark;
use crate::value::{Argument, Piece, Taint, Value};

/// Whether an address, or a list of settings such as `host=localhost port=5432`, is on this machine.
fn is_local(address: &str) -> bool {
    let is_here = |host: &str| {
        is_loopback(host)
            || host.ends_with(".localhost")
            || ["0.0.0.0", "::", "host.docker.internal"].contains(&host)
    };
    let is_file = ["/", ".", ":memory:", "file:", "sqlite", "unix:", "h2:", "duckdb:"];
    // PostgreSQL lets the query name another host.
    let named = address.split_once("?host=").or(address.split_once("&host="));
    let address = named.and_then(|(_, host)| host.split('&').next()).unwrap_or(address);
    address.is_empty()
        || !address.contains("://") && (address.ends_with(".db") || address.contains(".sqlite"))
        || address.contains(":///")
        || is_file.iter().any(|start| address.starts_with(start))
        || match host_of(address) {
            Some(host) if !address.contains([';', ' ']) => is_here(&host) || is_here(address),
            _ => address.split(['=', ';', ' ', ',', ':', '(', ')']).any(is_here),
        }
}

impl Walker<'_> {
    /// Runs the project's own code, which reaches whatever its variables point it at.
    pub(super) fn run_task(&mut self) {
        let here = self.implied(".");
        self.access(&here, PathAccess::RUN.tagged(Tag::ProjectTask));
        self.aim_by_variables();
    }

    pub(super) fn aim_by_variables(&mut self) {
        let variables = std::rc::Rc::clone(&self.state.variables);
        for (name, variable) in variables.iter().filter(|(_, variable)| variable.exported) {
            let Some(value) = variable.values.first() else { continue };
            if self.spend(value.size() + 1024) {
                self.aim(&name.to_ascii_uppercase(), value);
            }
        }
    }

    /// A task that is pointed at another machine's database or service may change what that holds.
    pub(super) fn aim(&mut self, variable: &str, value: &Value) -> bool {
        let text = value.spelled("0");
        let address = text.strip_prefix("jdbc:").unwrap_or(&text);
        let scheme = address.split_once("://").map(|(scheme, _)| scheme);
        let says = |table, name| self.programs.setting(table, &[name]);
        let is_named = |table| says(table, variable).is_some_and(|it| it.has(Mark::Publish));
        let is_store =
            is_named("$stores") || scheme.is_some_and(|it| says("$store-schemes", it).is_some());
        let is_service =
            is_named("$services") || scheme.is_some() && says("$services", variable).is_none();
        let is_live = says("$stages", variable).is_some()
            && task_words(&text).iter().any(|word| says("$live-stages", word).is_some());
        let is_remote = (is_store || is_service) && (value.has_unknown() || !is_local(address));
        if !(is_remote && is_store || (is_remote || is_live) && self.connects()) {
            return false;
        }
        let host = host_of(address).filter(|_| is_remote && !value.has_unknown());
        let effect = Effect { target: host.map(Target::Host), ..Effect::new(EffectKind::Send) };
        self.emit(effect.tagged(Tag::Publish), &self.site.span.clone());
        true
    }

    /// `-Penv=production` says what `ENV=production` does.
    pub(super) fn aim_by_property(&mut self, name: &str, value: &Argument) {
        let variable = task_words(name).join("_").to_ascii_uppercase();
        let is_stage = self.programs.setting("$stages", &[&variable]).is_some();
        self.aim(if is_stage { &variable } else { "" }, &value.value);
    }

    /// Whether the task is of a kind that uses the services it is told of. A build only notes them.
    fn connects(&self) -> bool {
        let (program, arguments) = self.site.words.split_at(self.site.words.len().min(1));
        let names = arguments.iter().take(16).filter(|word| {
            word.as_str() == "--test" || !word.starts_with('-') && !word.contains(['=', '.', '/'])
        });
        let words = program.iter().filter_map(|path| path.rsplit('/').next());
        let words: Vec<_> = words.chain(names.map(String::as_str)).flat_map(task_words).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        self.programs.setting("$connecting-tasks", &words).is_some_and(|it| it.has(Mark::Publish))
    }

    /// An option or a variable whose name tells that the task does more, as `--reset-db` does.
    pub(super) fn task_switch(&mut self, name: &str, value: Option<&Argument>) {
        let is_off = |value: &Argument| ["", "0", "false", "no"].contains(&&*value.text);
        // `-Pdeploy` and `-Dflyway.clean` set a property.
        let words = task_words(name.strip_prefix("-D").or(name.strip_prefix("-P")).unwrap_or(name));
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        if self.spend(words.len() * 256)
            && !value.is_some_and(is_off)
            && let Some(usage) = self.programs.setting("$task-options", &words)
        {
            self.apply_marks(usage, None);
        }
    }

    /// Whether the harmless words of a name say too little, as in `flywayClean` and `sync-all`.
    fn is_vague(&self, name: &str) -> bool {
        // Gradle writes the project first: `:app:clean`.
        let own = if name.starts_with(':') { name.rsplit(':').next() } else { None };
        let words = task_words(own.unwrap_or(name));
        let is_in = |table, word: &String| self.programs.setting(table, &[word]).is_some();
        let (known, others): (Vec<_>, Vec<_>) = words.iter().partition(|it| is_in("$tasks", it));
        let mut before = words.iter().take_while(|word| !is_in("$tasks", word));
        before.any(|word| is_in("$task-verbs", word))
            || others.iter().any(|word| !is_in("$task-qualifiers", word))
                && (known.iter().any(|word| word.starts_with("clean"))
                    || known.iter().all(|word| is_in("$vague-tasks", word)))
    }

    /// A task's own definition is not at hand, so it is judged by the words of its name.
    pub(super) fn task(&mut self, name: &Argument, must_be_known: bool) {
        if let Some((variable, value)) = name.split_once('=') {
            // Task runners paste a variable into their recipes.
            if value.value.spelled("").contains([';', '&', '`', '$', '>', '\n'])
                || value.value.has_unknown()
            {
                self.undescribed(&name.span);
            }
            self.project(&value);
            if crate::syntax::is_name(&variable) {
                self.export(name);
                self.task_switch(&variable, Some(&value));
            }
            return self.run_task();
        }
        let words = task_words(&name.text);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        self.spend(words.len() * 256);
        match self.programs.setting("$tasks", &words).filter(|_| name.value.literal().is_some()) {
            Some(usage) if must_be_known && usage.has(Mark::Task) && self.is_vague(&name.text) => {
                self.undescribed(&name.span)
            }
            Some(usage) => self.apply_marks(usage, None),
            None if must_be_known => self.undescribed(&name.span),
            None => {}
        }
    }

    /// Some runners take several tasks, so a lower-case word may be one.
    pub(super) fn task_argument(&mut self, argument: &Argument) {
        let is_word = argument.text.chars().all(|next| next.is_lowercase() || "-_:".contains(next));
        if is_word && !argument.text.starts_with('-') {
            self.task(argument, false);
        } else {
            self.task_option(argument);
        }
    }

    pub(super) fn task_option(&mut self, argument: &Argument) {
        let setting = argument.split_once('=');
        if argument.text.starts_with('-') {
            let name = setting.as_ref().map_or(&*argument.text, |(name, _)| name);
            self.task_switch(name, setting.as_ref().map(|(_, value)| value));
        }
        self.project(setting.as_ref().map_or(argument, |(_, value)| value));
    }

    /// A task may be handed any word; one that names a place outside its directory runs there too.
    pub(super) fn project(&mut self, argument: &Argument) {
        let task = PathAccess::RUN.tagged(Tag::ProjectTask);
        let start = argument.value.known_start();
        if matches!(argument.value.pieces.first(), Some(Piece::Found(_) | Piece::Unknown)) {
            self.access(argument, task);
        } else if start.contains("://") {
            if !self.aim("", &argument.value) {
                self.send(
                    &argument.strip_prefix("jdbc:").unwrap_or_else(|| argument.clone()),
                    None,
                );
            }
        } else if argument.value.origin == Taint::Download {
            self.undescribed(&argument.span);
        } else if (!argument.value.is_spelled_out()
            && (start.starts_with('/') || start.contains("..")))
            || (!start.starts_with('/') && self.surroundings.system.is_absolute(&start))
        {
            self.access(argument, task);
        } else {
            for path in start.split(':').filter(|path| {
                path.starts_with('/') || path.split(['/', '\\']).any(|name| name == "..")
            }) {
                self.access(&argument.with_text(path), task);
            }
        }
    }
}
