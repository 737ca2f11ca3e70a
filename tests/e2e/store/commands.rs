//! `postern store`.

use postern_tests::Postern;
use serde_json::{Value, json};

use super::fixtures::{Server, Site, Storage};

#[test]
fn each_command_prints_its_result_and_no_more() {
    let site = Site::new(Storage::File);
    let server = site.start(&[]);
    for (line, status, output) in [
        ("list app", 0, "{}\n"),
        ("get app k", 1, ""),
        ("set app k -v", 0, ""),
        ("get app k", 0, "-v\n"),
        ("ttl app k", 0, "never\n"),
        ("increment app k", 2, ""),
        ("increment app n", 0, "1\n"),
        ("increment app n -5", 0, "-4\n"),
        ("increment app n --dry-run", 0, "-3\n"),
        ("compare-and-set app k new", 1, "-v\n"),
        ("compare-and-set app k new --expect -v --ttl 1h", 0, ""),
        ("list app", 0, "{\"k\":\"new\",\"n\":\"-4\"}\n"),
        ("list app n", 0, "{\"n\":\"-4\"}\n"),
        ("compare-and-set app n --remove --expect -4", 0, ""),
        ("remove app n", 0, ""),
        ("set app k", 2, ""),
        ("set a/b k v", 2, ""),
    ] {
        let arguments: Vec<_> = line.split(' ').collect();
        assert_eq!(server.cli(&arguments).exits(status).stdout, output, "{line}");
    }
    let left: u32 = server.cli(&["ttl", "app", "k"]).stdout.trim().parse().unwrap();
    assert!((3000..=3600).contains(&left));
    let from_input = Postern::new(["store", "set", "app", "file", "--from-file", "-"]);
    from_input.args(["--watcher", &server.url]).stdin("a\r\n").run().exits(0);
    assert_eq!(server.cli(&["get", "app", "file"]).stdout, "a\r\n\n");
    assert_eq!(server.cli(&["clear", "app"]).exits(0).stdout, "2\n");

    let url = server.url.clone();
    drop(server);
    let error = Postern::new(["store", "--watcher", &url, "get", "app", "k"]).run().exits(2).stderr;
    assert!(error.contains(&url) && error.contains("cannot connect"), "{error}");
}

fn import(server: &Server, backup: impl Into<Vec<u8>>) -> postern_tests::Output {
    Postern::new(["store", "--watcher", &server.url, "import", "-"]).stdin(backup).run()
}

#[test]
fn a_backup_moves_the_store_from_a_file_to_a_cluster() {
    let sites = [Storage::File, Storage::Cluster].map(Site::new);
    let [from, to] = sites.each_ref().map(|site| site.start(&[]));
    from.cli(&["set", "app", "text", "é\u{85}\u{2028}\u{7f}\n\"😀"]).exits(0);
    from.cli(&["set", "other", "brief", "", "--ttl", "1h"]).exits(0);
    from.cli(&["set", "postern.dev/schedules", "app/tick", "{}"]).exits(0);
    to.cli(&["set", "app", "kept", "1"]).exits(0);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("backup.json");
    from.cli(&["export", "-o", file.to_str().unwrap()]).exits(0);

    assert_eq!(to.cli(&["import", file.to_str().unwrap()]).exits(0).stdout, "imported 3 keys\n");
    assert_eq!(to.cli(&["get", "app", "text"]).stdout, from.cli(&["get", "app", "text"]).stdout);
    assert_eq!(to.cli(&["get", "app", "kept"]).stdout, "1\n");
    assert_ne!(to.cli(&["ttl", "other", "brief"]).exits(0).stdout, "never\n");
    let usage = to.cli(&["usage"]).json_lines().remove(0);
    assert_eq!(usage["capabilities"]["postern.dev/schedules"]["keys"], 1);
}

#[test]
fn a_bad_backup_changes_nothing() {
    let site = Site::new(Storage::File);
    let server = site.start(&["--store-max-keys", "2", "--store-max-value-size", "10"]);
    let entry = |key: &str, value: Value| json!({"capability": "app", "key": key, "value": value});
    let with = |more: &[Value]| {
        let entries = [&[entry("good", "v".into())], more].concat();
        json!({"posternStoreBackup": 1, "entries": entries}).to_string()
    };
    for (backup, reason) in [
        (String::new(), "not one backup"),
        (r#"{"k": "v"}"#.into(), "no `posternStoreBackup`"),
        (with(&[]).replace(":1,", ":2,"), "format 2"),
        (with(&[]).replace("]}", ""), "standard input"),
        (with(&[entry("good", "w".into())]), "twice"),
        (with(&[entry("n", 1.into())]), "string"),
        (with(&[entry("", "v".into())]), "the key is empty"),
        (with(&[entry("long", "v".repeat(11).into())]), "--store-max-value-size"),
        (with(&[entry("a", "v".into()), entry("b", "v".into())]), "would hold 3 keys"),
    ] {
        let error = import(&server, backup).exits(2).stderr;
        assert!(error.contains("nothing has changed") && error.contains(reason), "{error}");
    }
    assert!(!site.file().exists());
    let expired =
        json!({"capability": "app", "key": "old", "value": "", "expires": "2001-01-01T00:00:00Z"});
    assert_eq!(
        import(&server, format!("\u{feff}{}\r\n", with(&[expired]))).stdout,
        "imported 1 key\n"
    );
}
