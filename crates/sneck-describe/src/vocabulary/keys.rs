//! The keys of arguments, in lower case and without `_` or `-`. Examples: `keys.examples`.

use std::collections::HashMap;
use std::sync::LazyLock;

use sneck_core::json::fold_key;

use super::{Spellings, index};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyRole {
    Path,
    /// A path that the relative paths beside it may start from.
    Directory,
    /// A path that is read, or taken away by a move.
    Input,
    /// A path that is written, whatever else the tool does.
    Output,
    /// A path for a tool that handles files, else anything.
    Source,
    /// A path for a tool that handles files, a recipient for one that sends.
    Destination,
    Cwd,
    /// A pattern for the names of files.
    Pattern,
    Url,
    Host,
    /// Someone who is reached even by a tool that only seems to write, such as an attendee.
    Recipient,
    /// A recipient, if the tool sends or pays.
    Party,
    Amount,
    Sql,
    /// SQL, or words to search for.
    Query,
    /// Shell text, or one command's words.
    Command,
    /// A list of shell texts.
    Commands,
    Argv,
    Environment,
    Code,
    Patch,
    /// A verb that adds to the tool's name.
    Operation,
    Recursive,
    /// Content, which is never a target whatever it looks like.
    Text,
    /// A target only if the whole value is a path or a URL.
    Other,
}

pub const KEYS: Spellings<KeyRole> = &[
    (KeyRole::Path, "file filename filenames files notebook pathname"),
    (KeyRole::Directory, "projectpath projectroot repopath repositorypath root rootpath basepath"),
    (
        KeyRole::Input,
        "attachment attachmentpath attachmentpaths attachments frompath inputdir inputfile \
         inputfiles inputpath oldpath sourcedir sourcedirectory sourcefile sourcefolder \
         sourcepath sourcepaths srcdir srcfile srcpath templatepath",
    ),
    (
        KeyRole::Output,
        "destdir destfile destinationdir destinationdirectory destinationfile destinationfolder \
         destinationpath destpath downloaddir downloadpath downloadsdir dstpath exportpath newpath \
         outdir outfile outpath outputdir outputdirectory outputfile outputfilename outputfolder \
         outputpath saveas savedir savepath saveto topath",
    ),
    (KeyRole::Source, "from oldname source sources src"),
    (KeyRole::Destination, "dest destination dst newname out output target to"),
    (KeyRole::Cwd, "currentdirectory cwd pwd workdir workingdir workingdirectory"),
    (
        KeyRole::Pattern,
        "filepattern glob globpattern globs include includepattern pattern patterns",
    ),
    (KeyRole::Url, "endpoint href link links webhook website"),
    (KeyRole::Host, "domain host hostname hosts"),
    (
        KeyRole::Recipient,
        "attendee attendees bcc beneficiary cc channel channelid channelname channels chatid \
         guests iban invitee invitees participant participants payee payto sharewith toaddress \
         toaddresses",
    ),
    (
        KeyRole::Party,
        "account accountnumber address contact destinationaccount destinationaddress jid member \
         members mobile number phone phonenumber receiver room roomid toaccount tonumber user \
         userid userids username users wallet walletaddress",
    ),
    (KeyRole::Amount, "amountcents amountsats amountusd price total"),
    (KeyRole::Sql, "ddl sqlcommand sqlquery sqlstatement sqlstatements sqltext"),
    (KeyRole::Query, "queries query querystring querytext statement statements stmt"),
    (KeyRole::Command, "argv cmd cmdline commandline"),
    (KeyRole::Commands, "cmds commands"),
    (KeyRole::Argv, "args arguments"),
    (KeyRole::Environment, "env environment envs envvars"),
    (KeyRole::Code, "code expression function javascript js python script snippet sourcecode"),
    (KeyRole::Patch, "diff patch patchtext"),
    (KeyRole::Operation, "action httpmethod method mode op operation"),
    (KeyRole::Recursive, "deep depth maxdepth recurse recursive recursively"),
    (
        KeyRole::Text,
        "body caption comment data description exclude excludepaths excludepatterns explanation \
         fromaddress fromemail html ignore instruction jsonpath markdown message newstr newstring note notes \
         oldstr oldstring prompt q reason regex replace replacement search selector senderemail \
         subject summary thought title value xpath",
    ),
    // These only end like a key of another row.
    (KeyRole::Other, "curl dockerfile makefile orderdir profile profiles redir sortdir"),
];

/// For keys that no row has. The first that fits counts.
const ENDINGS: Spellings<KeyRole> = &[
    (KeyRole::Other, "profile"),
    (KeyRole::Directory, "dir dirs directory directories folder folders dirpath folderpath"),
    (KeyRole::Path, "path paths file files filename"),
    (KeyRole::Url, "url urls uri uris"),
    (KeyRole::Recipient, "recipient recipients email emails emailaddress"),
    (KeyRole::Amount, "amount"),
    (KeyRole::Sql, "sql"),
    (KeyRole::Command, "command"),
    (KeyRole::Text, "content contents text"),
];

/// Within a recipient that is an object, the members that say who it is.
pub const IDENTITY_KEYS: &[&str] = &["account", "address", "id", "number", "phone", "value"];

/// A tool that takes all keys of one of these sets means by `path` a place on its own server.
pub const REMOTE_KEYS: &[&[&str]] = &[
    &["owner", "repo"],
    &["owner", "repository"],
    &["projectid", "ref"],
    &["projectid", "branch"],
    &["reposlug"],
    &["repositoryid"],
    &["bucket"],
    &["bucketname"],
];

/// Whether a server's name tells that its files are on another machine.
pub fn is_remote_store(server: &str) -> bool {
    const STORES: &str = "s3 gcs r2 minio blob bucket dropbox box drive gdrive googledrive onedrive \
        sharepoint nextcloud owncloud webdav sftp ftp ssh remote";
    let mut words = server.split(|next: char| !next.is_ascii_alphanumeric());
    words.any(|word| STORES.split(' ').any(|store| store.eq_ignore_ascii_case(word)))
}

/// The key as the tables spell it.
pub fn spelling(key: &str) -> String {
    let mut folded = fold_key(sneck_core::text::prefix(key, 256));
    folded.retain(|character| !matches!(character, '_' | '-'));
    folded
}

pub fn role(spelling: &str) -> KeyRole {
    static ROLES: LazyLock<HashMap<&str, KeyRole>> = LazyLock::new(|| index(KEYS));
    static BY_ENDING: LazyLock<Vec<(&str, KeyRole)>> = LazyLock::new(|| {
        let rows = ENDINGS.iter();
        rows.flat_map(|&(role, row)| row.split(' ').map(move |ending| (ending, role))).collect()
    });
    ROLES.get(spelling).copied().unwrap_or_else(|| {
        // `path1` and `path2` are paths.
        let stem = spelling.trim_end_matches(|character: char| character.is_ascii_digit());
        let row = BY_ENDING.iter().find(|(ending, _)| stem.ends_with(ending));
        row.map_or(KeyRole::Other, |&(_, role)| role)
    })
}

impl KeyRole {
    pub fn is_path(self) -> bool {
        matches!(self, Self::Path | Self::Directory | Self::Input | Self::Output)
    }
}
