//! The cmdlets that take a path, which may lead to files, the environment or the registry.

use sneck_core::{EffectKind, Tag, Target};

use super::super::objects::{self, Item};
use super::super::windows::with_wildcards;
use super::super::{PathAccess, Walker, looks_like_file, names_sought};
use super::binding::Call;
use super::cmdlets::output_of;
use super::lines;
use crate::programs::{Handler, OperandRole};
use crate::value::{Argument, Piece, Taint, Value};

/// Their input is what they write or search, and not their paths.
const TAKING_CONTENT: [&str; 8] = [
    "Add-Content",
    "Export-Clixml",
    "Export-Csv",
    "Format-Hex",
    "Out-File",
    "Select-String",
    "Set-Content",
    "Tee-Object",
];
/// Parts of the registry that hold passwords or their hashes.
const SECRET_KEYS: [&str; 4] = ["/sam", "/security", "/winlogon", "/simontatham"];

enum Place {
    File(Argument),
    /// A variable's name, or a pattern for names.
    Environment(Argument),
    /// The registry, certificates and the like, with whether secrets lie there.
    Machine(bool),
    /// The shell's own functions, aliases and variables.
    Shell,
}

fn below(folder: &Argument, name: &Value) -> Argument {
    let mut path = folder.value.clone();
    path.push_text(if folder.text.ends_with(['/', '\\']) { "" } else { "/" });
    path.append(name.clone());
    folder.with(path)
}

impl Walker<'_> {
    fn place_of(&self, path: &Argument) -> Place {
        let mut path = self.with_slashes(&self.with_home(path));
        let start = path.value.known_start().to_ascii_lowercase();
        let is_provider = |(name, _): &(&str, &str)| {
            !name.contains('/') || name.starts_with("microsoft.") && name.matches('/').count() == 1
        };
        let Some((drive, rest)) =
            start.split_once(':').filter(is_provider).filter(|it| it.0.len() > 1)
        else {
            return Place::File(path);
        };
        let rest = rest.trim_start_matches([':', '/']);
        let after = path.after(start.len() - rest.len());
        match drive.rsplit('/').next().unwrap_or_default() {
            "env" | "environment" => return Place::Environment(after),
            "hklm" | "hkcu" | "registry" | "cert" | "certificate" | "wsman" => {
                let mut names = SECRET_KEYS.iter();
                return Place::Machine(
                    names.any(|name| format!("/{rest}/").contains(&format!("{name}/"))),
                );
            }
            "function" | "alias" | "variable" => return Place::Shell,
            "temp" => path = below(&path.with(self.in_temp("")), &after.value),
            "filesystem" => path = self.with_home(&path.after(drive.len() + "::".len())),
            // A drive that an earlier command made.
            _ => path = path.with(Value::unknown()),
        }
        Place::File(path)
    }

    /// The file that a path names. If it names something else, that is taken to be changed.
    pub(super) fn file_to_change(&mut self, path: &Argument) -> Option<Argument> {
        match self.place_of(path) {
            Place::File(file) => return Some(file),
            Place::Machine(_) => self.flag(EffectKind::Write, Tag::System, &path.span),
            Place::Environment(_) | Place::Shell => self.undescribed(&path.span),
        }
        None
    }

    pub(super) fn item_cmdlet(&mut self, call: &Call<'_>, input: Option<&[Item]>) -> Vec<Item> {
        let mut paths = call.arguments("-LiteralPath");
        let is_content = |item: &&Item| {
            TAKING_CONTENT.contains(&call.name)
                && !(call.name == "Select-String" && matches!(item, Item::File(_)))
        };
        let is_named = call.has("-Path") || call.has("-LiteralPath");
        let piped = input.unwrap_or_default().iter().filter(|item| !is_named && !is_content(item));
        let piped = Vec::from_iter(
            piped.map(|item| super::place(&"$_".into(), &self.site.span).with(item.value())),
        );
        match call.name {
            "Join-Path" | "Split-Path" => {
                return path_text(call, [call.arguments("-Path"), paths, piped].concat());
            }
            // Any of its parameters can come from the properties of its input.
            "New-Item" | "mkdir"
                if input.unwrap_or_default().iter().any(|it| it.literal().is_none()) =>
            {
                self.undescribed(&self.site.span.clone());
            }
            _ => {}
        }
        let is_exact =
            ["New-Item", "mkdir", "Out-File", "Export-Csv", "Tee-Object"].contains(&call.name);
        let wild = |path: Argument| {
            path.with(with_wildcards(&path.value, if is_exact { "" } else { "*?[" }))
        };
        paths.extend([call.arguments("-Path"), piped].concat().into_iter().map(wild));
        if paths.is_empty() && ["Get-ChildItem", "New-Item", "mkdir"].contains(&call.name) {
            paths.push(self.implied("."));
        }
        let (mut files, mut output) = (Vec::new(), Vec::new());
        for path in &paths {
            match self.place_of(path) {
                Place::File(file) => files.push(file),
                other => output.push(self.use_provider(call, other, path)),
            }
        }
        if files.is_empty() && !paths.is_empty() {
            return output;
        }
        let given = Vec::from_iter(call.bound.iter().flat_map(|bound| bound.items.clone()));
        let content = if call.has("-Value") {
            call.items("-Value")
        } else {
            input.unwrap_or_default().to_vec()
        };
        match call.name {
            "Set-Location" | "Push-Location" => self.set_location(call, &files),
            "Copy-Item" | "Move-Item" | "Rename-Item" => {
                self.transfer(call, files, input.is_some())
            }
            "New-Item" | "mkdir" => {
                output.extend(files.iter().map(|file| self.new_item(call, file, &content)));
                return output;
            }
            "Set-Content" | "Add-Content" | "Out-File" | "Tee-Object" => {
                self.show(&content, &self.site.span.clone());
                let appends = call.name == "Add-Content" || call.has("-Append");
                files.iter().for_each(|file| self.store(file, lines(&content), appends));
                return if call.name == "Tee-Object" { content } else { output };
            }
            "Expand-Archive" => {
                files.iter().for_each(|file| self.access(file, PathAccess::READ));
                self.isolated(|walker| {
                    for folder in call.arguments("-DestinationPath") {
                        walker.file_to_change(&folder).iter().for_each(|it| walker.enter(it));
                    }
                    walker.unpack();
                });
            }
            _ => {
                self.apply_entry(call, files.clone(), None);
                match call.name {
                    "Get-ChildItem" => {
                        output.extend(files.iter().flat_map(|it| self.children(call, it)))
                    }
                    "Get-Item" | "Resolve-Path" | "Convert-Path" if self.may_fail() => {}
                    "Get-Item" | "Resolve-Path" | "Convert-Path" => {
                        output.extend(files.iter().flat_map(|it| self.in_full(it)).map(Item::File));
                    }
                    "Get-Content" => {
                        let names =
                            [call.arguments("-Filter"), call.arguments("-Include")].concat();
                        let names =
                            Vec::from_iter(names.iter().flat_map(|it| names_sought(&it.text)));
                        self.read_sought(&self.implied("."), &names);
                        output.extend(files.iter().map(|file| Item::Text(self.content(file))));
                    }
                    "Test-Path" => output.push(Item::token()),
                    "Remove-Item" | "Clear-Content" => {}
                    _ => output.push(output_of(call.name, &[given, content].concat())),
                }
                return output;
            }
        }
        output.extend(call.has("-PassThru").then(|| Item::File(Value::unknown())));
        output
    }

    /// What the cmdlet does where there are no files.
    fn use_provider(&mut self, call: &Call<'_>, place: Place, path: &Argument) -> Item {
        let only_reads =
            ["Get-", "Test-", "Resolve-", "Select-"].iter().any(|it| call.name.starts_with(it));
        match (place, call.name) {
            (_, "Set-Location" | "Push-Location") => self.enter(&path.with(Value::unknown())),
            (_, "Test-Path") => return Item::token(),
            (Place::Environment(name), _) if only_reads => {
                return Item::Text(self.list_environment(&name));
            }
            (
                Place::Environment(name),
                "Set-Item" | "Set-Content" | "Remove-Item" | "Clear-Item",
            ) => {
                let value = objects::joined(&call.items("-Value"), " ");
                let is_given = call.has("-Value") || !call.name.starts_with("Set");
                self.set_environment(
                    &name.text,
                    if is_given { value } else { Value::unknown() },
                    &path.span,
                );
            }
            (Place::Machine(true), _) if only_reads => {
                self.flag(EffectKind::Read, Tag::Credential, &path.span)
            }
            _ if only_reads => self.disclose(&[]),
            _ => drop(self.file_to_change(path)),
        }
        Item::Object(Taint::Local)
    }

    fn set_location(&mut self, call: &Call<'_>, to: &[Argument]) {
        let preference =
            self.state.objects.get("erroractionpreference").and_then(|it| objects::literal(it));
        let on_error = if call.has("-ErrorAction") {
            call.word("-ErrorAction")
        } else {
            preference.map(str::to_lowercase)
        };
        let here = [self.implied(if call.name == "Set-Location" {
            &self.surroundings.user_home
        } else {
            "."
        })];
        let builtin = if call.name == "Set-Location" { "cd" } else { "pushd" };
        self.change_directory(builtin, if to.is_empty() { &here } else { to });
        if on_error.as_deref() == Some("stop") {
            self.failed = None;
        }
    }

    fn transfer(&mut self, call: &Call<'_>, sources: Vec<Argument>, is_piped: bool) {
        if call.name == "Rename-Item" {
            let name = objects::joined(&call.items("-NewName"), " ");
            let name = if name.pieces.is_empty() { Value::unknown() } else { name };
            return sources
                .iter()
                .for_each(|source| self.rename(source, &source.with(name.clone())));
        }
        let mut destinations = call.arguments("-Destination");
        if destinations.is_empty() {
            destinations.push(self.implied(".").with(if is_piped {
                Value::unknown()
            } else {
                Value::text(".")
            }));
        }
        let (handler, option) = match call.name {
            "Copy-Item" => (Handler::Copy, if call.has("-Recurse") { "-r" } else { "-f" }),
            _ => (Handler::Move, if call.has("-Force") { "-f" } else { "-n" }),
        };
        for destination in destinations {
            if let Some(destination) = self.file_to_change(&destination) {
                self.copy_files(handler, option, [sources.clone(), vec![destination]].concat());
            }
        }
    }

    fn new_item(&mut self, call: &Call<'_>, folder: &Argument, content: &[Item]) -> Item {
        let name = objects::joined(&call.items("-Name"), " ");
        let path = if call.has("-Name") {
            self.with_slashes(&below(folder, &name))
        } else {
            folder.clone()
        };
        let kind =
            call.word("-ItemType").map(|kind| if call.name == "mkdir" { "d".into() } else { kind });
        let target = path.with(objects::joined(content, " "));
        match kind.map(|kind| kind.chars().next().unwrap_or('f')) {
            Some('d' | 'c') => self.apply(OperandRole::MakeDirectory, &path, None),
            Some('f') => {
                self.show(content, &path.span);
                self.store(&path, target.value, !call.has("-Force"));
            }
            Some(kind @ ('s' | 'j' | 'h')) => {
                let operands =
                    Vec::from_iter(self.file_to_change(&target).into_iter().chain([path.clone()]));
                self.copy_files(Handler::Link, if kind == 'h' { "-f" } else { "-s" }, operands);
                if call.has("-Force") {
                    self.access(&path, PathAccess::REPLACE.of_link());
                }
            }
            _ => self.undescribed(&path.span),
        }
        match self.in_full(&path).as_slice() {
            [only] => Item::File(only.clone()),
            _ => Item::File(Value::unknown()),
        }
    }

    /// A file's object keeps its path, wherever the shell goes next.
    fn in_full(&mut self, path: &Argument) -> Vec<Value> {
        if matches!(path.value.pieces.as_slice(), [Piece::Found(_)]) {
            return vec![path.value.clone()];
        }
        let value = |target| match target {
            Target::Path(it) if !it.glob => Value::text(it.path),
            Target::Path(it) if !it.path.contains('\\') => Piece::Glob(it.path.into()).into(),
            _ => Value::unknown(),
        };
        self.targets(path).into_iter().map(value).collect()
    }

    /// What `Get-ChildItem` finds at a path.
    fn children(&mut self, call: &Call<'_>, path: &Argument) -> Vec<Item> {
        if call.has("-Name") {
            return vec![Item::Text(Piece::Name.into())];
        }
        let descends = call.has("-Recurse") || call.has("-Depth");
        let patterns = [call.arguments("-Filter"), call.arguments("-Include")].concat();
        let is_known =
            patterns.iter().all(|it| it.value.is_spelled_out() && !it.text.contains(['/', '\\']));
        let mut names = Vec::from_iter(patterns.iter().map(|it| it.text.to_string()));
        let mut found = Vec::new();
        for full in self.in_full(path) {
            let root = path.with(full.clone());
            let last = root.text.rsplit('/').next().unwrap_or_default();
            let is_pattern = last.contains(['*', '?']);
            found.push(match (&*full.pieces, &*names) {
                _ if !is_known => Value::unknown(),
                ([Piece::Found(_)], _) => full.any_line(),
                ([Piece::Glob(_)], _) if !descends && is_pattern => full.clone(),
                ([Piece::Text(_)], [name]) if !descends && !looks_like_file(last) => {
                    below(&root, &with_wildcards(&Value::text(name), "*?")).value
                }
                _ => {
                    if is_pattern && names.is_empty() && last != "*" {
                        names.push(last.to_owned());
                    }
                    let is_all = names.is_empty()
                        && !["-Exclude", "-Directory", "-Attributes"].iter().any(|it| call.has(it));
                    let sought = names.iter().flat_map(|name| names_sought(name)).collect();
                    self.found(std::slice::from_ref(&root), names.clone(), is_all)
                        .seeking(sought)
                        .into()
                }
            });
        }
        found.into_iter().map(Item::File).collect()
    }
}

/// What `Join-Path` and `Split-Path` give.
fn path_text(call: &Call<'_>, paths: Vec<Argument>) -> Vec<Item> {
    let parts = [call.items("-ChildPath"), call.items("-AdditionalChildPath")].concat();
    let is_parent =
        call.bound.iter().all(|it| ["-Path", "-LiteralPath", "-Parent"].contains(&&*it.name));
    let text =
        |path: Argument| match path.value.literal().map(|it| it.trim_end_matches(['/', '\\'])) {
            _ if call.name == "Join-Path" => below(&path, &objects::joined(&parts, "/")).value,
            Some(text) if is_parent => match text.rsplit_once(['/', '\\']) {
                Some((parent, _)) if parent.is_empty() || parent.ends_with(':') => {
                    Value::text(format!("{parent}/"))
                }
                other => Value::text(other.unwrap_or_default().0),
            },
            Some(text) if call.has("-Leaf") && !text.ends_with('.') => {
                Value::text(text.rsplit(['/', '\\']).next().unwrap_or_default())
            }
            _ => Value::unknown().with_origin(path.value.origin),
        };
    paths.into_iter().map(text).map(Item::Text).collect()
}
