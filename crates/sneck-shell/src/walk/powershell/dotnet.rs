//! Properties and methods of .NET's types and objects. The table `$dotnet` says what they do.

use super::super::Walker;
use super::super::objects::{self, Item};
use super::place;
use crate::programs::Invocation;
use crate::syntax::Span;
use crate::syntax::powershell::Member;
use crate::value::{Argument, Taint, Value};

const PATH_PROPERTIES: [&str; 4] = ["fullname", "path", "providerpath", "pspath"];
const NAME_PROPERTIES: [&str; 6] =
    ["name", "basename", "extension", "lastwritetime", "creationtime", "mode"];
/// These lead from a type to all others, and so to any method.
const REFLECTING: [&str; 2] = ["assembly", "module"];
/// These change the array or the table that they are called on.
const CHANGING: [&str; 9] =
    ["add", "append", "clear", "enqueue", "insert", "push", "remove", "set", "reverse"];

/// Whether a date or a name that is shaped by these is still no path.
pub(super) fn keeps_token(shaping: &[Item]) -> bool {
    let is_plain = |text: &str| !text.contains(['/', '\\', ':']) && !text.starts_with(['-', '.']);
    shaping.iter().all(|item| *item == Item::token() || item.literal().is_some_and(is_plain))
}

impl Walker<'_> {
    pub(super) fn member(&mut self, member: &Member) -> Vec<Item> {
        let Member { target, name, arguments, span } = member;
        let (items, name) = (self.objects(target), self.objects(name));
        let name = objects::literal(&name).map(str::to_lowercase);
        let Some(arguments) = arguments else {
            return match name.as_deref() {
                Some("count" | "length") => vec![Item::token()],
                Some(name) => items.iter().flat_map(|item| self.property(item, name)).collect(),
                None if items.iter().all(Item::is_data) => vec![objects::anything_like(&items)],
                None => vec![Item::Object(objects::origin(&items))],
            };
        };
        let (name, arguments) =
            (name.unwrap_or_default(), Vec::from_iter(arguments.iter().map(|it| self.objects(it))));
        match (name.as_str(), arguments.first().map(Vec::as_slice)) {
            ("foreach", Some([Item::Block(block)])) => return self.run_for_each(block, &items),
            ("where", Some([Item::Block(block)])) => {
                self.run_for_each(block, &items);
                return objects::some_of(&items);
            }
            _ if CHANGING.iter().any(|start| name.starts_with(start))
                && items != [Item::token()] =>
            {
                self.change(target, &items, &arguments.concat());
            }
            _ => {}
        }
        let items = if items.is_empty() { vec![Item::unknown(Taint::Local)] } else { items };
        items.iter().flat_map(|item| self.method(item, &name, &arguments, span)).collect()
    }

    pub(super) fn property(&mut self, item: &Item, name: &str) -> Vec<Item> {
        let name = name.to_lowercase();
        vec![match item {
            Item::Text(_) | Item::Type(_) if REFLECTING.contains(&&*name) => {
                Item::Object(item.origin())
            }
            Item::Table(entries) => match entries.iter().find(|(key, _)| *key == name) {
                Some((_, items)) => return items.clone(),
                None => objects::anything_like(std::slice::from_ref(item)),
            },
            Item::File(path) if PATH_PROPERTIES.contains(&&*name) => Item::Text(path.clone()),
            Item::File(_) if NAME_PROPERTIES.contains(&&*name) => Item::token(),
            Item::File(_) if ["directory", "parent", "root"].contains(&&*name) => {
                Item::File(Value::unknown())
            }
            Item::Type(owner) if owner == "datetime" => Item::token(),
            Item::Text(_) if *item == Item::token() => Item::token(),
            Item::Text(_) | Item::Type(_) => Item::unknown(item.origin()),
            _ if name.ends_with("name") || name == "line" || PATH_PROPERTIES.contains(&&*name) => {
                Item::unknown(item.origin())
            }
            _ => Item::Object(item.origin()),
        }]
    }

    pub(super) fn construct(
        &mut self,
        name: &str,
        arguments: &[Vec<Item>],
        span: &Span,
    ) -> Vec<Item> {
        self.method(&Item::Type(name.to_owned()), "new", arguments, span)
    }

    pub(super) fn method(
        &mut self,
        item: &Item,
        name: &str,
        arguments: &[Vec<Item>],
        span: &Span,
    ) -> Vec<Item> {
        let (owner, path) = match item {
            Item::Type(owner) | Item::Instance(owner) => (owner.as_str(), None),
            Item::File(path) => ("io.fileinfo", Some(path.clone())),
            _ if item.is_data() => ("data", None),
            _ => ("any", None),
        };
        let written = self.line.get(span.clone()).unwrap_or_default();
        let written = place(&sneck_core::text::shortened(written, 200).into(), span);
        let values = path.into_iter().chain(arguments.iter().map(|it| objects::joined(it, " ")));
        let mut words = vec![written.with_text(&format!("[{owner}]::{name}"))];
        words.extend(values.map(|value| written.with(value)));
        let (full, given) = (format!("{owner}.{name}"), arguments.concat());
        let general =
            if matches!(item, Item::Type(_)) { full.clone() } else { format!("any.{name}") };
        let origin = item.origin().max(objects::origin(&given));
        let output = self.at_site(&words, span, |walker| {
            let (program, operands) = words.split_first()?;
            if name.contains("write") || name.contains("append") {
                walker.show(&given, span);
            }
            if name == "kill" {
                walker.end_processes(&[written.with(item.value())]);
                return Some(Vec::new());
            } else if let Some(output) = walker.special_method(&full, operands) {
                return Some(output);
            }
            let Some(usage) = walker.programs.setting("$dotnet", &[&full, &general]) else {
                walker.unknown_program(program, operands);
                return Some(vec![Item::Object(origin)]);
            };
            if usage.does_nothing() {
                return usage.prints.map(|_| vec![Item::token()]);
            }
            let operands =
                operands.iter().take(usage.roles.len()).map(|it| walker.with_slashes(it));
            let call = Invocation {
                operands: operands.collect(),
                usage: usage.clone(),
                ..Invocation::default()
            };
            let printed =
                walker.also_from_start(|walker| walker.apply_invocation(program, &[], &call));
            Some(vec![Item::unknown(origin.max(printed.origin))])
        });
        output.unwrap_or_else(|| {
            vec![match (item, name) {
                (Item::Type(owner), "new") if owner.starts_with("net.") => {
                    Item::Instance(owner.clone())
                }
                (Item::Text(value) | Item::File(value), "tostring" | "trim")
                    if given.is_empty() && value.spelled("x").trim() == value.spelled("x") =>
                {
                    Item::Text(value.clone())
                }
                _ if *item == Item::token() && (keeps_token(&given) || name.starts_with("add")) => {
                    Item::token()
                }
                (_, "tostring") => Item::unknown(origin),
                (_, "gettype") => Item::Object(origin),
                (
                    _,
                    "contains" | "startswith" | "endswith" | "isnullorempty" | "isnullorwhitespace",
                ) => Item::token(),
                _ if given.iter().all(Item::is_data) && ["data", "string"].contains(&owner) => {
                    Item::unknown(origin)
                }
                (Item::Type(_), _) if given.iter().all(Item::is_data) => Item::unknown(origin),
                _ if name == "substring" || name.starts_with("trim") || name == "split" => {
                    Item::unknown(origin)
                }
                _ => Item::Object(origin),
            }]
        })
    }

    /// .NET finds a relative path from where the shell started, and not from its location.
    fn also_from_start<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        self.isolated(|walker| {
            let here = walker.state.clone();
            walker.enter(&walker.implied(&walker.surroundings.cwd));
            walker.join(here);
            step(walker)
        })
    }

    /// Those whose result is known, or that a table cannot describe.
    fn special_method(&mut self, name: &str, arguments: &[Argument]) -> Option<Vec<Item>> {
        let value = match (name, arguments) {
            ("io.fileinfo.new" | "io.directoryinfo.new", [path]) => {
                return Some(vec![Item::File(self.with_slashes(path).value)]);
            }
            ("io.path.gettemppath", []) => self.in_temp("/"),
            ("io.path.gettempfilename", []) => self.in_temp("/tmpXXXX.tmp"),
            ("io.path.combine", [first, later @ ..]) => {
                let mut path = first.value.clone();
                for part in later.iter().map(|part| self.with_slashes(part)) {
                    path.push_text("/");
                    // A part that starts at a root takes the place of all before it.
                    if part.text.starts_with('/') || part.text.contains(':') {
                        path = Value::default();
                    }
                    path.append(part.value);
                }
                path
            }
            ("environment.getenvironmentvariable", [name, ..]) => match name.value.literal() {
                Some(name) => self.environment(name),
                None => Value::unknown().with_origin(Taint::Secret),
            },
            ("environment.setenvironmentvariable", [name, value]) => {
                self.set_environment(name.value.literal()?, value.value.clone(), &name.span);
                return Some(Vec::new());
            }
            ("environment.getfolderpath", [folder]) => match &*folder.text.to_lowercase() {
                "userprofile" => self.in_home(""),
                "applicationdata" => self.environment("APPDATA"),
                "localapplicationdata" => self.environment("LOCALAPPDATA"),
                _ => Value::unknown(),
            },
            // It is followed here, since the place where it is run will not know it.
            ("scriptblock.create" | "management.automation.scriptblock.create", [code]) => {
                self.isolated(|walker| walker.shell_code(code));
                return Some(vec![Item::Object(Taint::Local)]);
            }
            ("diagnostics.process.start", [program, line @ ..]) if line.len() < 2 => {
                self.start_program(program, line);
                return Some(vec![Item::Object(Taint::Local)]);
            }
            (_, [file, content, ..])
                if name.starts_with("io.file.writeall")
                    || name.starts_with("io.file.appendall") =>
            {
                let (file, appends) = (self.with_slashes(file), name.contains("append"));
                self.also_from_start(|walker| walker.store(&file, content.value.clone(), appends));
                return Some(Vec::new());
            }
            _ => return None,
        };
        Some(vec![Item::Text(value)])
    }
}
