//! Asks the linker for a release binary that takes little memory.
//!
//! Linux maps a binary in pieces of up to 2 MiB, so a service whose code is strewn over the whole
//! of it has most of it resident. Neither option changes behaviour, and each is used only if a
//! trial shows that this linker and this C library take it.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

fn main() {
    println!("cargo::rerun-if-changed=link/order.ld");
    if variable("PROFILE") != "release" || variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }
    // Puts the code that a gateway and an evaluator run side by side.
    // Cargo keeps this path when a checkout moves, and mends it only within OUT_DIR.
    let script = format!("{}/order.ld", variable("OUT_DIR"));
    let _ = std::fs::copy("link/order.ld", &script);
    let order = format!("-T{script}");
    // Shrinks a table that is read at each start from 2.7 MB to 35 kB. It needs glibc 2.36.
    let packed = "-Wl,-z,pack-relative-relocs";
    for option in [&order, packed] {
        if works(option) {
            println!("cargo::rustc-link-arg-bins={option}");
        } else {
            println!("cargo::warning=linking without {option}; the services will take more memory");
        }
    }
}

/// Whether a small program links with `option`, and then runs.
fn works(option: &str) -> bool {
    let program = PathBuf::from(variable("OUT_DIR")).join("trial");
    let source = program.with_extension("rs");
    let (flags, linker) = (variable("CARGO_ENCODED_RUSTFLAGS"), env::var("RUSTC_LINKER"));
    let mut link = Command::new(variable("RUSTC"));
    link.args(flags.split('\x1f').filter(|flag| !flag.is_empty()))
        .args(linker.map(|linker| format!("-Clinker={linker}")))
        .args([format!("--target={}", variable("TARGET")), format!("-Clink-arg={option}")])
        .arg(&source)
        .arg("-o")
        .arg(&program);
    // The script places its sections by `.rodata`, so there must be one.
    std::fs::write(&source, "fn main() { std::hint::black_box(&[7_u8; 99]); }").is_ok()
        && succeeds(&mut link)
        && succeeds(&mut Command::new(&program))
}

fn succeeds(command: &mut Command) -> bool {
    command.stdout(Stdio::null()).stderr(Stdio::null()).status().is_ok_and(|it| it.success())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
