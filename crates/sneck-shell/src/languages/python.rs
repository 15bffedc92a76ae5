//! Inline Python that only computes and prints, as when it picks a field out of JSON.
//!
//! Python reaches the machine through imports, attributes and a few builtins. So every import and
//! every attribute must be on a list of harmless ones, and those builtins must not be named.

use super::Touches;

const MODULES: &str = "json sys re math collections itertools datetime time string textwrap statistics \
    decimal fractions random hashlib base64 csv pprint uuid ast tomllib yaml unicodedata";

const ATTRIBUTES: &str = "load loads dump dumps safe_load JSONDecodeError stdin stdout stderr argv exit version \
    version_info executable platform maxsize read readline readlines write flush close get items keys values \
    append extend insert pop add update setdefault sort reverse copy index count remove discard union \
    intersection difference strip lstrip rstrip split rsplit splitlines join replace startswith endswith find \
    rfind lower upper title capitalize ljust rjust center zfill partition rpartition encode decode isdigit \
    isalpha isalnum isspace isupper islower removeprefix removesuffix hex search match fullmatch findall \
    finditer sub group groups groupdict start end span escape I M S DOTALL MULTILINE IGNORECASE sqrt floor \
    ceil log log2 log10 exp pi e inf sin cos gcd Counter defaultdict OrderedDict deque most_common chain \
    product islice groupby combinations permutations datetime date timedelta timezone utc now utcnow today \
    fromtimestamp fromisoformat isoformat strftime strptime timestamp total_seconds days time sleep mean median \
    stdev Decimal Fraction random randint choice md5 sha1 sha256 hexdigest digest b64decode b64encode \
    urlsafe_b64decode reader DictReader pprint uuid4 parse literal_eval dedent indent wrap shorten __name__";

const REACHING: &str = "eval exec compile getattr setattr delattr globals locals vars breakpoint help \
    license type super memoryview class match execfile file input reload";

#[derive(PartialEq)]
enum Lexeme<'a> {
    Name(&'a str),
    /// A string with no prefix and no escape.
    Plain(&'a str),
    Mark(char),
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub(crate) fn python(code: &str) -> Option<Touches> {
    let mut tokens = Vec::new();
    // A declared encoding can turn a comment into code.
    if code.lines().take(2).any(|line| line.contains("coding"))
        && code.trim_start().starts_with('#')
        || code.contains('\r')
    {
        return None;
    }
    tokenize(code, &mut tokens, 0)?;
    let mut touches = Touches::default();
    let uses_yaml = code.contains("yaml");
    let mut imported = None;
    let mut rest = tokens.as_slice();
    loop {
        use Lexeme::{Mark, Name, Plain};
        rest = match rest {
            [] => return Some(touches),
            [Name("from"), Name(module), Name("import"), rest @ ..]
                if is_in(MODULES, module) && *module != "yaml" =>
            {
                imported = Some(ATTRIBUTES);
                rest
            }
            [Name("from"), ..] => return None,
            [Name("import"), rest @ ..] => {
                imported = Some(MODULES);
                rest
            }
            [Mark(';' | '\n'), rest @ ..] => {
                imported = None;
                rest
            }
            [Name("as"), Name(_), rest @ ..] | [Mark(','), rest @ ..] if imported.is_some() => rest,
            [Name(name), rest @ ..] if imported.is_some_and(|list| is_in(list, name)) => rest,
            _ if imported.is_some() => return None,
            // With an unsafe loader, `yaml.load` builds any object.
            [Mark('.'), Name("load"), ..] if uses_yaml => return None,
            [Mark('.'), Name(name), rest @ ..] if is_in(ATTRIBUTES, name) => rest,
            [Mark('.'), ..] => return None,
            [Name("open"), Mark('('), Plain(file), Mark(')'), rest @ ..]
            | [
                Name("open"),
                Mark('('),
                Plain(file),
                Mark(','),
                Plain("r" | "rb"),
                Mark(')'),
                rest @ ..,
            ]
            | [
                Name("open"),
                Mark('('),
                Plain(file),
                Mark(','),
                Name("encoding"),
                Mark('='),
                Plain(_),
                Mark(')'),
                rest @ ..,
            ] => {
                touches.reads.push((*file).to_owned());
                rest
            }
            // With one argument, `type` only tells a type.
            [Name("type"), Mark('('), Name(name), Mark(')'), rest @ ..] if is_harmless(name) => {
                rest
            }
            [Name(name), ..] if !is_harmless(name) => return None,
            [_, rest @ ..] => rest,
        };
    }
}

fn is_harmless(name: &str) -> bool {
    name != "open" && !name.starts_with("__") && !is_in(REACHING, name)
}

fn tokenize<'a>(mut rest: &'a str, tokens: &mut Vec<Lexeme<'a>>, depth: usize) -> Option<()> {
    while let Some(next) = rest.chars().next() {
        let is_word = |next: char| next.is_ascii_alphanumeric() || next == '_';
        let (word, after) = rest.split_at(rest.find(|next| !is_word(next)).unwrap_or(rest.len()));
        rest = if after.starts_with(['"', '\'']) {
            string(word, after, tokens, depth)?
        } else if next.is_ascii_digit() {
            let number = rest.trim_start_matches(|next: char| next.is_ascii_digit());
            let is_fraction = |after: &&str| after.starts_with(|next: char| next.is_ascii_digit());
            number.strip_prefix('.').filter(is_fraction).unwrap_or(number)
        } else if !word.is_empty() {
            tokens.push(Lexeme::Name(word));
            after
        } else if next == '#' && depth == 0 {
            rest.trim_start_matches(|next| next != '\n')
        } else if !next.is_ascii() || next == '\\' {
            return None;
        } else {
            let after = rest.get(1..)?;
            let is_fraction = next == '.' && after.starts_with(|next: char| next.is_ascii_digit());
            tokens.extend((next != ' ' && !is_fraction).then_some(Lexeme::Mark(next)));
            after
        };
    }
    Some(())
}

/// Reads one string, and returns what follows it. The fields of an f-string are code.
fn string<'a>(
    prefix: &'a str,
    text: &'a str,
    tokens: &mut Vec<Lexeme<'a>>,
    depth: usize,
) -> Option<&'a str> {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    let inside = text.strip_prefix(quote)?;
    let mut length = 0;
    while !inside.get(length..)?.starts_with(quote) {
        let mut characters = inside.get(length..)?.chars();
        let next = characters.next()?;
        length += next.len_utf8() + if next == '\\' { characters.next()?.len_utf8() } else { 0 };
    }
    let (content, after) = inside.split_at_checked(length)?;
    let is_plain = prefix.is_empty() && !content.contains('\\');
    tokens.push(Lexeme::Name(prefix));
    tokens.pop_if(|_| prefix.is_empty());
    tokens.push(if is_plain { Lexeme::Plain(content) } else { Lexeme::Mark('"') });
    if is_in("f fr rf t tr rt", &prefix.to_ascii_lowercase()) {
        let mut fields = content;
        while let Some((_, field)) = fields.split_once('{') {
            // A field with a brace or an open quote inside does not tokenize, which gives up.
            let (code, after) =
                field.split_once('}').filter(|(code, _)| !code.contains('{') && depth < 4)?;
            tokenize(code, tokens, depth + 1)?;
            fields = after;
        }
    }
    after.strip_prefix(quote)
}
