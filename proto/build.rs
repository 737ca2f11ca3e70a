//! Compiles the protocol in pure Rust, so that building needs no `protoc`.

use std::path::PathBuf;
use std::{env, error, fs};

use prost::Message;

const SERVICES: [&str; 5] = ["cluster", "decisions", "evaluator", "operator", "store"];

fn main() -> Result<(), Box<dyn error::Error>> {
    println!("cargo::rerun-if-changed=postern");
    let descriptors =
        protox::compile(SERVICES.map(|name| format!("postern/v1/{name}.proto")), ["."])?;
    fs::write(
        PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"),
        descriptors.encode_to_vec(),
    )?;
    tonic_prost_build::configure()
        .bytes(".")
        .btree_map(".")
        .generate_default_stubs(true)
        .emit_rerun_if_changed(false)
        .compile_fds(descriptors)?;
    Ok(())
}
