//! The file in which `serve` keeps the store.

use std::os::unix::fs::PermissionsExt;

use super::fixtures::{Server, Site, Storage, get, keys, set, wait};
use postern_tests::Postern;

#[test]
fn the_file_is_made_by_the_first_write_and_belongs_to_one_process() {
    let site = Site::new(Storage::File);
    let (first, second) = (site.start(&[]), site.start(&[]));
    assert_eq!((get(&first.store("app"), "k"), keys(&second.store("app"), "")), (None, vec![]));
    assert!(!site.file().parent().unwrap().exists());
    set(&first.store("app"), "k", "v");
    assert_eq!(site.file().metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let error = wait(second.store("app").get("k")).unwrap_err().to_string();
    assert!(error.contains("another process has it open"), "{error}");
    drop(first);
    assert_eq!(get(&second.store("app"), "k").unwrap(), "v");
}

#[test]
fn a_file_that_is_no_store_is_named_and_left_alone() {
    let site = Site::new(Storage::File);
    std::fs::create_dir(site.file().parent().unwrap()).unwrap();
    std::fs::write(site.file(), "my notes\n").unwrap();
    let error = wait(site.start(&[]).store("app").set("k", "v", None)).unwrap_err().to_string();
    assert!(error.contains("store.redb") && error.contains("--store-file"), "{error}");
    assert_eq!(std::fs::read_to_string(site.file()).unwrap(), "my notes\n");
}

#[test]
fn by_default_each_module_has_a_file_however_its_path_is_written() {
    let [one, other] = [Storage::File; 2].map(Site::new);
    let serve = || Postern::new(["serve", "--listen", "127.0.0.1:0"]);
    set(&Server::start(serve().current_dir(&one.module)).store("app"), "k", "v");
    let value = |site: &Site| {
        let path = site.module.path().canonicalize().unwrap().join("");
        get(&Server::start(serve().arg("-p").arg(path)).store("app"), "k")
    };
    assert_eq!((value(&one), value(&other)), (Some("v".into()), None));
}
