//! What Windows tells of another process.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{FILETIME, STILL_ACTIVE};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, TCP_TABLE_OWNER_PID_LISTENER,
};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_VM_READ, QueryFullProcessImageNameW,
};

use super::super::access::User;
use super::super::path::canonical;
use super::super::win32::{check, owned};
use crate::process::{Process, ProcessId};

/// Places in a 64-bit process's environment block and its parameters, in words.
const PARAMETERS: usize = 4;
const CONSOLE: usize = 2;
const DIRECTORY: usize = 7;
const COMMAND_LINE: usize = 14;
const _: () = assert!(size_of::<usize>() == 8);

pub(in super::super) fn open(pid: u32, rights: u32) -> Option<OwnedHandle> {
    // SAFETY: the handle is new.
    unsafe { owned(OpenProcess(rights, 0, pid)).ok() }
}

struct Running(OwnedHandle, PROCESS_BASIC_INFORMATION);

impl Running {
    /// The memory of another user's process, or of an elevated one, cannot be read.
    fn open(pid: u32) -> Option<Self> {
        let rights = PROCESS_QUERY_LIMITED_INFORMATION;
        let handle = open(pid, rights | PROCESS_VM_READ).or_else(|| open(pid, rights))?;
        let mut basic = PROCESS_BASIC_INFORMATION::default();
        let (bytes, buffer) = (size_of_val(&basic) as u32, (&raw mut basic).cast());
        // SAFETY: the process is open, and the buffer has that size.
        let status = unsafe {
            let process = handle.as_raw_handle();
            NtQueryInformationProcess(process, ProcessBasicInformation, buffer, bytes, null_mut())
        };
        (status == 0 && basic.ExitStatus == STILL_ACTIVE).then_some(Self(handle, basic))
    }

    fn started(&self) -> Option<u64> {
        let [mut made, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
        let process = self.0.as_raw_handle();
        // SAFETY: the process is open.
        check(unsafe { GetProcessTimes(process, &mut made, &mut ended, &mut kernel, &mut user) })
            .ok()?;
        Some(u64::from(made.dwHighDateTime) << 32 | u64::from(made.dwLowDateTime))
    }

    fn name(&self) -> Option<String> {
        let (mut path, mut length) = ([0; 2048], 2048);
        let process = self.0.as_raw_handle();
        // SAFETY: the process is open, and the buffer has that length.
        check(unsafe { QueryFullProcessImageNameW(process, 0, path.as_mut_ptr(), &mut length) })
            .ok()?;
        Some(program_name(&String::from_utf16_lossy(path.get(..length as usize)?)))
    }

    /// For integers only.
    fn read<T: Copy + Default>(&self, address: usize, count: usize) -> Option<Vec<T>> {
        let mut read = vec![T::default(); count];
        let (bytes, buffer) = (size_of_val(read.as_slice()), read.as_mut_ptr().cast());
        // SAFETY: the buffer has that size, and a wrong address only fails.
        let done = unsafe {
            ReadProcessMemory(self.0.as_raw_handle(), address as _, buffer, bytes, null_mut())
        };
        (done != 0).then_some(read)
    }

    fn parameters(&self) -> Option<Vec<usize>> {
        let address = self.read(self.1.PebBaseAddress as usize, PARAMETERS + 1)?.pop()?;
        self.read(address, COMMAND_LINE + 2)
    }

    /// A text is its length in bytes, in the low 16 bits of a word, and then its address.
    fn units(&self, place: usize) -> Option<Vec<u16>> {
        let &[length, address] = self.parameters()?.get(place..)?.first_chunk()?;
        self.read(address, (length & 0xffff) / 2)
    }

    fn text(&self, place: usize) -> Option<String> {
        self.units(place).map(|units| String::from_utf16_lossy(&units))
    }
}

/// With a zero at its end.
pub(super) fn own_command_line() -> Option<Vec<u16>> {
    Some([Running::open(std::process::id())?.units(COMMAND_LINE)?, vec![0]].concat())
}

/// As the same program is called on other systems: `C:\Tools\Node.EXE` is `node`.
fn program_name(path: &str) -> String {
    let name = path.rsplit(['\\', '/']).next().unwrap_or(path).to_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}

pub fn inspect(pid: u32) -> Option<Process> {
    let process = Running::open(pid)?;
    let (started, parent) = (process.started()?, process.1.InheritedFromUniqueProcessId as u32);
    // The number of a parent that has ended stays, and may be a later process's by now.
    let parent_started = Running::open(parent).and_then(|parent| parent.started());
    let console = process.parameters().and_then(|all| all.get(CONSOLE).copied());
    Some(Process {
        id: ProcessId { pid, started: started.to_string() },
        parent: if parent_started.is_some_and(|time| time <= started) { parent } else { 0 },
        name: process.name().unwrap_or_default(),
        has_terminal: console.is_some_and(|handle| handle.cast_signed() > 0),
    })
}

pub fn owner(pid: u32) -> Option<u32> {
    User::of(Running::open(pid)?.0.as_raw_handle()).ok().map(|user| user.number())
}

/// The first is the program's bare name.
pub fn arguments(pid: u32) -> Vec<String> {
    let mut words =
        words(&Running::open(pid).and_then(|it| it.text(COMMAND_LINE)).unwrap_or_default());
    words.iter_mut().take(1).for_each(|program| *program = program_name(program));
    words
}

pub fn directory(pid: u32) -> Option<PathBuf> {
    canonical(Path::new(&Running::open(pid)?.text(DIRECTORY)?)).ok()
}

/// As C programs split their line. The system's function for it would load the whole desktop shell.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted, mut slashes) = (Vec::new(), None::<String>, false, 0);
    for character in line.chars() {
        if !is_quoted && matches!(character, ' ' | '\t') {
            words.extend(word.take());
        } else if character == '"' {
            let word = word.get_or_insert_default();
            word.truncate(word.len() - usize::div_ceil(slashes, 2));
            if slashes % 2 == 1 { word.push('"') } else { is_quoted = !is_quoted }
        } else {
            word.get_or_insert_default().push(character);
        }
        slashes = if character == '\\' { slashes + 1 } else { 0 };
    }
    words.extend(word);
    words
}

/// The processes that listen on a TCP port. `None` if they cannot be listed.
pub fn listeners(port: u16) -> Option<Vec<u32>> {
    let mut holders = Vec::new();
    // For IPv4 and IPv6: the family, a row's length and the port's place. The process is last.
    for (family, row_length, port_place) in [(2, 6, 2), (23, 14, 5)] {
        let (mut table, mut bytes) = (vec![0_u32; 1 << 16], 4 << 16);
        // SAFETY: the buffer has that size.
        let failure = unsafe {
            let table = table.as_mut_ptr().cast();
            GetExtendedTcpTable(table, &mut bytes, 0, family, TCP_TABLE_OWNER_PID_LISTENER, 0)
        };
        let (count, rows) = table.split_first().filter(|_| failure == 0)?;
        let rows = rows.chunks_exact(row_length).take(*count as usize);
        let is_it = |row: &&[u32]| row.get(port_place).is_some_and(|it| *it as u16 == port.to_be());
        holders.extend(rows.filter(is_it).filter_map(<[u32]>::last));
    }
    Some(holders)
}
