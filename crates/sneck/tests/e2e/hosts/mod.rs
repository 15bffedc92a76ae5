mod asking;
mod catalog;
mod clients;
mod hook;
mod model;
mod scan;
mod setup;
mod user;
