mod asking;
mod clients;
mod hook;
mod model;
mod scan;
mod setup;
mod user;
