//! Embeds the host's TypeScript, which is compiled only when a module is loaded.

#[path = "src/bundle/listing.rs"]
mod listing;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, error, fs};

fn main() -> Result<(), Box<dyn error::Error>> {
    listing::FOLDERS.iter().for_each(|folder| println!("cargo::rerun-if-changed=../../{folder}"));
    let mut code = "&[".to_owned();
    for (name, text) in listing::read(Path::new("../.."))? {
        writeln!(code, "({name:?}, {text:?}),")?;
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("sources.rs"), code + "]")?)
}
