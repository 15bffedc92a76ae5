//! How this system spells paths.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

use sneck_core::{AbsPath, windows};

/// In bytes of UTF-8, of which one of the 255 units takes up to three.
pub const MAX_NAME: usize = 3 * 255;

/// As sneck spells an absolute path. Halves of a character are replaced.
pub fn portable(path: impl AsRef<Path>) -> AbsPath {
    windows::portable(&path.as_ref().to_string_lossy())
}

pub fn native(path: &AbsPath) -> PathBuf {
    windows::native(path).into()
}

/// A path as a program such as git prints it. Bytes that are no UTF-8 give a name that no file has.
pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or("\0"))
}

/// With links, short names and letter case resolved, but without the `\\?\` that makes the standard
/// library's result differ from every other spelling, and that cmd cannot work in.
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let real = path.as_ref().canonicalize()?;
    let mut parts = real.components();
    let Some(Component::Prefix(prefix)) = parts.next() else { return Ok(real) };
    let start: OsString = match prefix.kind() {
        Prefix::VerbatimDisk(letter) => format!("{}:", char::from(letter)).into(),
        Prefix::VerbatimUNC(host, share) => [r"\".as_ref(), host, share].join(OsStr::new(r"\")),
        _ => return Ok(real),
    };
    let plain = Path::new(&start).join(PathBuf::from_iter(parts));
    // A name such as `nul` or `a.` leads elsewhere in the plain form.
    Ok(if std::path::absolute(&plain)? == plain { plain } else { real })
}

/// The file system ignores case and knows short names, so `~/SSH~1` may be `~/.ssh`.
pub fn true_case(path: PathBuf) -> PathBuf {
    let respelled = path.ancestors().filter(|start| !start.is_symlink()).find_map(|start| {
        let rest = path.strip_prefix(start).ok()?;
        Some(canonical(start).ok()?.components().chain(rest.components()).collect())
    });
    respelled.unwrap_or(path)
}

/// A path that every shell takes for one word with no quotes, if short names allow it.
pub fn plain_word(path: &str) -> String {
    use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
    let shortened = |start: &Path| {
        let (long, mut short) = (super::win32::wide(start), [0; 1024]);
        // SAFETY: the path ends with a zero, and the buffer has that length.
        let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), 1024) };
        let short = String::from_utf16(short.get(..length as usize)?).ok()?;
        Path::new(&short).file_name().map(OsStr::to_owned)
    };
    let is_plain = |it: char| it.is_alphanumeric() || r"-_.~:\".contains(it);
    let mut word = PathBuf::new();
    for part in Path::new(path).components() {
        word.push(part);
        if !part.as_os_str().to_string_lossy().chars().all(is_plain)
            && let Some(short) = shortened(&word)
        {
            word.set_file_name(short);
        }
    }
    word.to_string_lossy().replace('\\', "/")
}

/// The place of a file in `/etc` that only an administrator may write. Any user could make `C:\etc`.
pub fn administrators(in_etc: &str) -> PathBuf {
    let below = in_etc.trim_start_matches("/etc/").replace('/', r"\");
    super::win32::system_folder().with_file_name("Program Files").join(below)
}

/// There is no sandbox, and no folder has this name.
pub fn sandbox_folder(_temp: &Path) -> PathBuf {
    PathBuf::new()
}
