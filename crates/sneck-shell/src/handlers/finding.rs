//! Programs that find files and run a command on each.

use crate::programs::Invocation;
use crate::value::{Argument, FoundFiles, Piece, Value};
use crate::walk::{PathAccess, Walker, names_sought};

/// Tests and options of `find` that take one value.
const WITH_VALUE: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -type -xtype \
    -size -perm -user -group -uid -gid -links -inum -samefile -fstype -maxdepth -mindepth -regextype -printf \
    -mtime -atime -ctime -mmin -amin -cmin -used -newer -anewer -cnewer -newermt -newerat -newerct -context";
/// Those that leave no file out.
const KEEPING: &str = "-type -mindepth -depth -xdev -mount -print -print0 -delete -exec -execdir";

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// Roughly the names that a regular expression asks for.
fn as_glob(expression: &str) -> String {
    let expression = expression.replace(".*", "*").replace(['^', '$', '\\'], "");
    expression.replace('(', "{").replace('|', ",").replace(')', "}")
}

impl Walker<'_> {
    pub(super) fn find(&mut self, words: &[Argument]) -> Value {
        let is_leading = |word: &&Argument| is_in("-H -L -P -E -X -x -s -d -f --", &word.text);
        let words = words.get(words.iter().take_while(is_leading).count()..).unwrap_or_default();
        let is_root = |word: &&Argument| !word.text.starts_with(['-', '(', '!']);
        let (roots, expression) = words.split_at(words.iter().take_while(is_root).count());
        let here = [self.implied(".")];
        for root in if roots.is_empty() { &here } else { roots } {
            self.access(root, PathAccess::LIST.recursive(true));
        }
        let mut filter = Filter::default();
        let mut output = None;
        let mut rest = expression.iter();
        while let Some(word) = rest.next() {
            if !self.spend((filter.names.len() + filter.sought.len()) * 64 + roots.len() * 64) {
                return Value::unknown();
            }
            filter.narrowed |= !is_in(KEEPING, &word.text);
            match &*word.text {
                "-delete" => {
                    let found = self.found_by(roots, &filter);
                    self.access(&word.with(found), PathAccess::DELETE.recursive(true));
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let found = self.found_by(roots, &filter);
                    let mut previous = "";
                    let command = rest.by_ref().take_while(|next| {
                        let ends = next.is(";") || (next.is("+") && previous == "{}");
                        previous = &next.text;
                        !ends
                    });
                    let command: Vec<_> =
                        command.map(|word| word.replacing("{}", &found)).collect();
                    output = Some(self.isolated(|walker| {
                        if word.text.ends_with("dir") {
                            walker.state.directories = [None].into();
                        }
                        walker.run_wrapped(&command).any_line()
                    }));
                }
                "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                    rest.next().into_iter().for_each(|file| self.access(file, PathAccess::REPLACE));
                }
                "-files0-from" => self.undescribed(&word.span),
                "-prune" => filter.sought.clear(),
                "-ls" => output = Some(Value::unknown()),
                test if is_in(WITH_VALUE, test) => {
                    let Some(value) = rest.next() else { break };
                    if value.splits {
                        self.undescribed(&value.span);
                    }
                    if test == "-printf" {
                        output = Some(Value::unknown());
                    }
                    filter.test(test, value);
                }
                _ if word.may_be_option() || word.value.literal().is_none() => {
                    self.undescribed(&word.span)
                }
                operator => filter.operator(operator),
            }
        }
        output.unwrap_or_else(|| self.found_by(roots, &filter))
    }

    fn found_by(&self, roots: &[Argument], filter: &Filter) -> Value {
        self.found(roots, filter.names(), !filter.narrowed).seeking(filter.sought.clone()).into()
    }

    pub(super) fn fd(&mut self, call: &Invocation) -> Value {
        let is_exec = |word: &Argument| {
            is_in("--exec --exec-batch", word.text.split('=').next().unwrap_or_default())
                || (!word.text.starts_with("--")
                    && word.text.starts_with('-')
                    && word.text.contains(['x', 'X']))
        };
        let (search, command) = call
            .operands
            .split_at(call.operands.iter().position(is_exec).unwrap_or(call.operands.len()));
        let (mut operands, mut sought) = (Vec::new(), Vec::new());
        let mut rest = search.iter();
        while let Some(word) = rest.next() {
            if word.may_be_option()
                || word.text.starts_with("--base-dir")
                || word.text.starts_with("--search-path")
            {
                self.undescribed(&word.span);
            } else if is_in(
                "-e -t -E -d -S -j -c --extension --type --exclude --max-depth --size --changed-within",
                &word.text,
            ) {
                let extension = rest.next().filter(|_| is_in("-e --extension", &word.text));
                sought.extend(extension.map(|it| format!("*.{}", it.text.trim_start_matches('.'))));
            } else if !word.text.starts_with('-') {
                operands.push(word.clone());
            }
        }
        let roots = operands.get(1..).unwrap_or_default();
        sought.extend(operands.first().into_iter().flat_map(|it| names_sought(&as_glob(&it.text))));
        let found = Value::from(self.found(roots, Vec::new(), false).seeking(sought));
        self.access(&self.implied(".").with(found.clone()), PathAccess::LIST);
        let Some((option, command)) = command.split_first() else { return found };
        if !option.text.ends_with(['x', 'X']) && !is_in("--exec --exec-batch", &option.text)
            || command.iter().any(|word| word.is(";"))
        {
            self.undescribed(&option.span);
        }
        self.run_on_each(
            command,
            "{}",
            &found,
            !command.iter().any(|word| word.text.contains("{}")),
        )
    }

    pub(super) fn xargs(&mut self, call: &Invocation) -> Value {
        let input = match call.value(&["-a", "--arg-file"]) {
            Some(file) => self.content(file),
            None => self.content(&self.implied("-")),
        };
        let placeholder =
            call.value(&["-I", "-J", "-i", "--replace"]).map(|placeholder| &*placeholder.text);
        let placeholder = placeholder
            .or(call.has(&["-i", "--replace"]).then_some("{}"))
            .filter(|text| !text.is_empty());
        let input = input.without_final_newlines();
        let is_plain = |text: &&str| {
            !text.contains(['\'', '"', '\\', '\0']) && !call.has(&["-d", "--delimiter"])
        };
        let items: Vec<Value> = match (input.literal().filter(is_plain), input.pieces.as_slice()) {
            (Some(text), _) if placeholder.is_some() => text.lines().map(Value::text).collect(),
            (Some(text), _) => {
                let items = text.split_whitespace().map(|item| self.implied(item));
                let command: Vec<_> = call.operands.iter().cloned().chain(items).collect();
                return if call.operands.is_empty() {
                    Value::unknown()
                } else {
                    self.run_wrapped(&command)
                };
            }
            (None, [Piece::Found(found)]) => {
                vec![Piece::Found(FoundFiles::clone(found).into()).into()]
            }
            (None, _) => vec![input.any_line()],
        };
        let mut output = Value::unknown();
        for item in items {
            output = self.run_on_each(
                &call.operands,
                placeholder.unwrap_or("\0"),
                &item,
                placeholder.is_none(),
            );
        }
        output
    }

    fn run_on_each(
        &mut self,
        command: &[Argument],
        placeholder: &str,
        item: &Value,
        appends: bool,
    ) -> Value {
        let Some(last) = command.last() else { return Value::unknown() };
        if !self.spend(
            command
                .iter()
                .map(|word| {
                    word.value.size() + word.text.matches(placeholder).count() * item.size()
                })
                .sum(),
        ) {
            return Value::unknown();
        }
        let mut words: Vec<_> =
            command.iter().map(|word| word.replacing(placeholder, item)).collect();
        if appends {
            let appended = Argument::new(item.clone(), &"{}".into(), &last.span);
            words.push(Argument { splits: item.has_unknown(), ..appended });
        }
        self.with_input(Value::unknown(), |walker| walker.run_wrapped(&words)).any_line()
    }
}

/// What the tests of a `find` expression say about the files that reach its actions.
#[derive(Default)]
struct Filter {
    narrowed: bool,
    names: Vec<String>,
    sought: Vec<String>,
    negated: bool,
    /// The present alternative of an `-o` has a test of the name.
    is_named: bool,
    has_unnamed_alternative: bool,
}

impl Filter {
    fn test(&mut self, test: &str, value: &Argument) {
        if test == "-name" && !self.negated && value.value.is_spelled_out() {
            self.names.push(value.text.to_string());
            self.is_named = true;
        }
        if !self.negated && value.value.is_spelled_out() {
            self.sought.extend(match test {
                "-name" | "-path" | "-wholename" => names_sought(&value.text),
                "-iname" | "-ipath" | "-iwholename" => names_sought(&value.text.to_lowercase()),
                "-regex" | "-iregex" => names_sought(&as_glob(&value.text)),
                _ => Vec::new(),
            });
        }
        self.negated = false;
    }

    fn operator(&mut self, operator: &str) {
        match operator {
            "!" | "-not" => self.negated = true,
            "(" if self.negated => self.has_unnamed_alternative = true,
            "-o" | "-or" | "," => {
                self.has_unnamed_alternative |= !std::mem::take(&mut self.is_named)
            }
            _ => self.negated = false,
        }
    }

    fn names(&self) -> Vec<String> {
        if self.is_named && !self.has_unnamed_alternative { self.names.clone() } else { Vec::new() }
    }
}
