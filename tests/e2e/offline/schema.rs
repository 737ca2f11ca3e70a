use postern_tests::{Postern, workspace_root};

#[test]
fn the_committed_schemas_are_fresh() {
    for kind in [None, Some("module"), Some("capability"), Some("exception"), Some("test")] {
        let file = format!("schemas/{}.json", kind.unwrap_or("postern"));
        let printed = Postern::new(["schema"]).args(kind).run().exits(0).stdout;
        let committed = std::fs::read_to_string(workspace_root().join(&file)).unwrap();
        assert!(printed == committed, "{file} is stale: run scripts/update-schemas");
    }
}
