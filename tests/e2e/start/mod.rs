//! A module's first steps: `init`, `dev`, and a binary that has left the checkout.

mod dev;
mod init;
mod operator;
