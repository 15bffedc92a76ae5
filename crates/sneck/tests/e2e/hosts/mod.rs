mod asking;
#[cfg(unix)]
mod catalog;
mod clients;
#[cfg(unix)]
mod doctor;
mod editors;
#[cfg(unix)]
mod gaps;
mod hook;
#[cfg(unix)]
mod installed;
mod plugins;
#[cfg(unix)]
mod scan;
#[cfg(unix)]
mod secrets;
#[cfg(unix)]
mod setup;
pub mod user;
