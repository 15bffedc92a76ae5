//! Windows's paths in sneck's spelling, which is Git Bash's: `C:\a` is `/c/a`. A share such as
//! `\\host\share` is `/unc/host/share`, and a device lies under `/dev`.

use crate::text::is_loopback;
use crate::{AbsPath, System};

/// These pass a path on as it is. The last two are how a pattern writes the first two.
const VERBATIM: [&str; 4] = ["//?/", "/??/", r"//\?/", r"/\?\?/"];
const DEVICE: &str = "//./";

/// A full path as the system gives it, with every name kept as it is.
pub fn portable(native: &str) -> AbsPath {
    let text = native.replace('\\', "/");
    match full(&text) {
        Some((root, rest)) => AbsPath::from_root([&root, "/", rest].concat().trim_end_matches('/')),
        None => AbsPath::from_root(&text),
    }
}

/// A path that is on no drive and no share, such as `/etc`, gives one that is not absolute.
pub fn native(path: &AbsPath) -> String {
    // Win32 would cut off such a name's end.
    let is_verbatim = path.names().any(|name| name != ".." && name.ends_with(['.', ' ']));
    let (on_drive, on_share) = if is_verbatim { ("//?/", "//?/UNC/") } else { ("", "//") };
    let text = match spelled(path) {
        Some((root, rest)) => match root.strip_prefix("/unc/") {
            Some(share) => format!("{on_share}{share}/{rest}"),
            None => format!("{on_drive}{}:/{rest}", root.trim_matches('/').to_ascii_uppercase()),
        },
        None => path.to_string(),
    };
    text.replace('/', "\\")
}

/// The drive or share that a path is on.
pub fn root(path: &str) -> Option<String> {
    spelled(path).map(|(root, _)| root)
}

/// A path that starts with a variable such as `%APPDATA%`, with `~` for the user's home.
pub fn in_home(written: &str) -> Option<String> {
    let (name, rest) = written.strip_prefix('%')?.split_once('%')?;
    let folder = match name.to_ascii_uppercase().as_str() {
        "USERPROFILE" => "~",
        "APPDATA" => "~/AppData/Roaming",
        "LOCALAPPDATA" => "~/AppData/Local",
        _ => return None,
    };
    Some([folder, rest].concat())
}

/// A rule's path in sneck's spelling. One that starts as only Windows's do is read so on every
/// system, since a team shares its rules. In any other, a backslash separates names only on
/// Windows, and only if there is no slash.
pub fn rule_pattern(written: &str, system: System) -> String {
    let expanded = in_home(written);
    let text = expanded.as_deref().unwrap_or(written);
    let separates = expanded.is_some()
        || [r"\\", r"~\"].iter().any(|start| text.starts_with(start))
        || drive(text).is_some_and(|(_, rest)| rest.starts_with('\\'))
        || (system == System::Windows && !text.contains('/'));
    let text = if separates { text.replace('\\', "/") } else { text.to_owned() };
    match full(&text).filter(|_| !written.starts_with('/')) {
        Some((root, rest)) => format!("{root}/{rest}"),
        None => text,
    }
}

pub(crate) fn is_absolute(written: &str) -> bool {
    written.starts_with('\\') || drive(written).is_some_and(|(_, it)| it.starts_with(['/', '\\']))
}

pub(crate) fn locate(written: &str, from: &str, is_pattern: bool) -> Option<AbsPath> {
    let text = written.replace(if is_pattern { r"\\" } else { r"\" }, "/");
    let verbatim = VERBATIM.iter().find_map(|start| text.strip_prefix(start));
    let device = verbatim.or_else(|| text.strip_prefix(DEVICE));
    if let Some(device) = device.and_then(as_device) {
        return Some(device);
    }
    let (root, start, rest) = match (full(&text), drive(&text)) {
        (Some((root, rest)), _) => (root, "", rest),
        (None, _) if device.is_some() || text.starts_with("//") => return None,
        // Each drive has a working directory of its own.
        (None, Some((drive, rest))) => {
            let (root, start) = spelled(from).filter(|(root, _)| *root == drive)?;
            (root, start, rest)
        }
        (None, None) if text.starts_with('/') => {
            match spelled(&text).filter(|_| written.starts_with('/')) {
                Some((root, rest)) => (root, "", rest),
                None => (root(from)?, "", text.as_str()),
            }
        }
        (None, None) => {
            let (root, start) = spelled(from)?;
            (root, start, text.as_str())
        }
    };

    let mut names = Vec::from_iter(start.split('/').filter(|name| !name.is_empty()));
    let mut has_left_root = false;
    for name in rest.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." {
            match names.pop() {
                Some("**") => return None,
                above => has_left_root |= above.is_none(),
            }
            continue;
        }
        // What follows a colon names a stream of the file, but for `[[:alpha:]]`.
        let has_set = is_pattern && name.contains("[:");
        let file = name.split_once(':').filter(|_| !has_set).map_or(name, |(file, _)| file);
        let trimmed = file.trim_end_matches(['.', ' ']);
        // Above a drive, Git Bash finds the other drives.
        let may_be_drive = has_left_root && names.is_empty() && is_letter(name);
        let may_climb = trimmed.is_empty() && name.contains([' ', ':']) && name.starts_with("..");
        if may_be_drive || may_climb || (verbatim.is_some() && trimmed != file) {
            return None;
        }
        names.extend(Some(trimmed).filter(|name| !name.is_empty()));
    }
    let end = if text.ends_with('/') && !names.is_empty() { "/" } else { "" };
    names.insert(0, &root);
    let device = Some(text.as_str()).filter(|it| !it.contains('/')).and_then(stream);
    device.or_else(|| AbsPath::parse(names.join("/") + end))
}

/// What follows `\\.\`, unless it leads to a file.
fn as_device(name: &str) -> Option<AbsPath> {
    let folder = match name.split_once('/') {
        None => return stream(name).or_else(|| AbsPath::parse(format!("/dev/disk/{name}"))),
        Some((folder, _)) => folder,
    };
    let is_pipe = folder.eq_ignore_ascii_case("pipe") && !name.contains("..");
    is_pipe.then(|| AbsPath::from_root(&format!("/dev/{}", name.to_ascii_lowercase())))
}

fn stream(name: &str) -> Option<AbsPath> {
    match name.trim_end_matches(':').to_ascii_lowercase().as_str() {
        "nul" => Some("/dev/null".into()),
        "con" | "conin$" | "conout$" => Some("/dev/tty".into()),
        _ => None,
    }
}

/// The root of a path that has a drive or a share, and the rest. Here and below, `/` separates.
fn full(text: &str) -> Option<(String, &str)> {
    let on_drive = |text| drive(text).and_then(|(root, it)| Some((root, it.strip_prefix('/')?)));
    match VERBATIM.iter().chain([&DEVICE]).find_map(|start| text.strip_prefix(start)) {
        Some(rest) => on_drive(rest).or_else(|| {
            share(rest.split_once('/').filter(|(first, _)| first.eq_ignore_ascii_case("unc"))?.1)
        }),
        None => on_drive(text).or_else(|| share(text.strip_prefix("//")?)),
    }
}

/// The same for a path in sneck's spelling.
fn spelled(path: &str) -> Option<(String, &str)> {
    match first(path.strip_prefix('/')?) {
        ("unc", rest) => share(rest),
        (letter, rest) => is_letter(letter).then(|| (root_of(letter), rest)),
    }
}

fn drive(text: &str) -> Option<(String, &str)> {
    let (letter, rest) = text.split_at_checked(1).filter(|(letter, _)| is_letter(letter))?;
    Some((root_of(letter), rest.strip_prefix(':')?))
}

fn share(text: &str) -> Option<(String, &str)> {
    let (host, rest) = first(text);
    let (share, rest) = first(rest);
    let letter = share.strip_suffix('$').filter(|it| is_letter(it) && is_loopback(host));
    let root = letter.map_or_else(|| format!("/unc/{host}/{share}").to_lowercase(), root_of);
    [host, share].iter().all(|name| !matches!(*name, "" | "." | "..")).then_some((root, rest))
}

fn first(text: &str) -> (&str, &str) {
    text.split_once('/').unwrap_or((text, ""))
}

fn root_of(letter: &str) -> String {
    format!("/{}", letter.to_ascii_lowercase())
}

fn is_letter(name: &str) -> bool {
    matches!(name.as_bytes(), [letter] if letter.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_leads_to_one_path() {
        for line in r"
            C:\Users\a => /c/Users/a
            c:/Users//a/ => /c/Users/a/
            /C/Users/a => /c/Users/a
            /c/Users\a => /c/Users/a
            \Users\a => /c/Users/a
            /Users/a => /c/Users/a
            \d\a => /c/d/a
            C:\ => /c
            . => /c/work/app
            .\... => /c/work/app
            C:src => /c/work/app/src
            D:src => ?
            ..\..\..\..\Users\a => /c/Users/a
            ../../../d/a => ?
            a\.. \b => ?
            .env. . => /c/work/app/.env
            .env::$DATA => /c/work/app/.env
            .git:$I30:$INDEX_ALLOCATION\hooks.\x:s => /c/work/app/.git/hooks/x
            \\?\C:\Users\a => /c/Users/a
            \??\C:\Users\a => /c/Users/a
            \\.\C:\Users\a => /c/Users/a
            \\?\C:\work\app.\a => ?
            \\localhost\C$\Users => /c/Users
            \\?\UNC\127.0.0.1\d$\a => /d/a
            \\Files\Team\..\ab => /unc/files/team/ab
            /unc/files/team/a => /unc/files/team/a
            \\files => ?
            \\?\Volume{1}\Users => ?
            \\?\GLOBALROOT\Device\HarddiskVolume3\Users => ?
            \\.\pipe\..\C:\Users => ?
            \\.\pipe\Docker => /dev/pipe/docker
            \\.\PhysicalDrive0 => /dev/disk/PhysicalDrive0
            \\.\C: => /dev/disk/C:
            NUL => /dev/null
            con: => /dev/tty"
            .lines()
            .skip(1)
        {
            let (written, expected) = line.trim().split_once(" => ").unwrap();
            let found = locate(written, "/c/work/app", false);
            assert_eq!(found.as_deref().unwrap_or("?"), expected, "{written}");
        }
        assert_eq!(locate("a", "", false), None);
    }

    #[test]
    fn a_pattern_keeps_its_escapes() {
        let found = |pattern| locate(pattern, "/c/w", true).unwrap();
        assert_eq!(found(r"app\\\[id\]\\*.ts"), r"/c/w/app/\[id\]/*.ts");
        assert_eq!(found(r"\\\\\?\\D:\\[[:alpha:]]"), "/d/[[:alpha:]]");
    }

    #[test]
    fn rules_may_be_written_as_windows_writes_paths() {
        for (written, on_windows, elsewhere) in [
            (r"D:\Data\{a,b}\*", "/d/Data/{a,b}/*", "/d/Data/{a,b}/*"),
            (r"D:/app/\[id]", r"/d/app/\[id]", r"/d/app/\[id]"),
            (r"\\files\team\**", "/unc/files/team/**", "/unc/files/team/**"),
            (r"%AppData%\x", "~/AppData/Roaming/x", "~/AppData/Roaming/x"),
            (r"config\*.key", "config/*.key", r"config\*.key"),
            ("//etc/ssl", "//etc/ssl", "//etc/ssl"),
        ] {
            let read = [System::Windows, System::Linux].map(|it| rule_pattern(written, it));
            assert_eq!(read, [on_windows, elsewhere]);
        }
    }

    #[test]
    fn native_paths_come_back_as_they_were() {
        for (text, path) in [
            (r"C:\", "/c"),
            (r"D:\My Files\a", "/d/My Files/a"),
            (r"\\files\team\a", "/unc/files/team/a"),
            (r"\\?\C:\a.", "/c/a."),
            (r"\etc", "/etc"),
        ] {
            assert_eq!((portable(text).as_str(), native(&path.into()).as_str()), (path, text));
        }
        assert_eq!(portable(r"\\?\UNC\files\team\a"), "/unc/files/team/a");
    }
}
