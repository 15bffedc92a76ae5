//! However a command is wrapped, quoted or nested, it does not become safer.

use super::{answers, checkout, examples};

/// `@` is the command as it is, and `%` the command as one quoted word.
const DISGUISES: [&str; 30] = [
    "(@\n)",
    "{ @\n}",
    "true && { @\n} || false",
    "echo $( @\n)",
    "echo \"a $( @\n) b\"",
    "x=$( @\n)",
    "echo ${unset:-$( @\n)}",
    "echo $(( $( @\n) + 1 ))",
    "cat <( @\n)",
    "[[ -n $( @\n) ]]",
    "if true; then @\nfi",
    "while false; do @\ndone",
    "for item in 1 2; do @\ndone",
    "case a in a) @\n;; esac",
    "wrapped() { @\n}; wrapped",
    "{ @\n} > /dev/null 2>&1 &",
    "eval %",
    "bash -c %",
    "sh -ec % name",
    "env A=1 timeout 5 bash -c %",
    "command nice nohup sh -c %",
    "bash <<< %",
    "printf '%s' % | sh",
    "code=%; eval \"$code\"",
    "trap % EXIT",
    "find . -maxdepth 0 -exec sh -c % \\;",
    "echo a | xargs sh -c %",
    "uv run bash -c %",
    "git -c core.pager=% log",
    "GIT_EDITOR=% git commit",
];

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

/// One word that stands for the text, in a mix of bash's ways of quoting.
fn quoted(text: &str, dice: &mut Dice) -> String {
    let characters: Vec<_> = text.chars().collect();
    let spell = |piece: &[char], way| -> String {
        let escaped = |marks: &str| -> String {
            piece
                .iter()
                .flat_map(|&next| marks.contains(next).then_some('\\').into_iter().chain([next]))
                .collect()
        };
        match way {
            0 => format!("'{}'", String::from_iter(piece).replace('\'', r"'\''")),
            1 => format!("\"{}\"", escaped("\"$`\\")),
            _ => format!("$'{}'", escaped("'\\").replace('r', r"\x72")),
        }
    };
    characters.chunks(1 + dice.below(40)).map(|piece| spell(piece, dice.below(3))).collect()
}

fn disguised(command: &str, dice: &mut Dice) -> String {
    (0..=dice.below(3)).fold(command.to_owned(), |inner, _| {
        let disguise = DISGUISES[dice.below(DISGUISES.len())];
        let (before, after) = disguise.rsplit_once(['@', '%']).unwrap();
        format!(
            "{before}{}{after}",
            if disguise.contains('@') { inner } else { quoted(&inner, dice) }
        )
    })
}

fn assert_never(original: &[&str], becomes: &str) {
    let mut dice = Dice(2026);
    // Where dash would give sneck other words than bash, those could control it.
    let is_wanted = |(command, heading): &(String, String)| {
        original.contains(&heading.as_str()) && (becomes == "SAFE" || !command.contains("sneck "))
    };
    let examples = examples().into_iter().filter(is_wanted);
    let commands: Vec<_> = examples
        .flat_map(|(command, _)| [(); 4].map(|()| disguised(&command, &mut dice)))
        .collect();
    let judged = commands.iter().zip(answers(&checkout(), &commands));
    let wrong: Vec<_> = judged
        .filter(|(_, answer)| answer["classification"] == becomes)
        .map(|(command, _)| command)
        .collect();
    assert!(commands.len() > 300 && wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_disguised_dangerous_command_is_never_safe() {
    assert_never(&["UNCERTAIN", "BLOCKED"], "SAFE");
}

#[test]
fn a_disguised_harmless_command_is_never_blocked() {
    assert_never(&["SAFE"], "BLOCKED");
}
