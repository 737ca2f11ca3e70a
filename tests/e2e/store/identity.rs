//! Who may reach which keys, over mutual TLS.

use postern_tests::{Authority, Identity, Output, Postern, free_port};

use super::backend::{Backend, capability};
use super::fixtures::{Site, Storage};

#[test]
fn a_certificate_reaches_only_its_own_backends_keys() {
    let (site, authority) = (Site::new(Storage::Cluster), Authority::generate());
    let with = |command: Postern, identity: &Identity| {
        let command =
            command.args(["--grpc-cert", &identity.cert_file, "--grpc-key", &identity.key_file]);
        command.args(["--grpc-ca", &authority.file])
    };
    let quota = Backend::new([capability("limits", [])]).serve(0);
    let billing = Backend::new([capability("invoices", []), capability("limits", [])]).serve(0);
    let down = format!("http://127.0.0.1:{}", free_port());
    let last = Backend::new([capability("maybe-taken", [])]).serve(0);
    let backends = format!("quota={quota} billing={billing} down={down} last={last}");
    let own = authority.server();
    let watcher = with(site.command(), &own).args(["--evaluator", &backends]).start();
    let url = format!("https://{}", watcher.address("grpc"));
    watcher.until("every backend is known", || {
        (watcher.logs().matches("found replicas").count() == 4).then_some(())
    });
    let call = |identity: &Identity, arguments: &[&str]| -> Output {
        with(Postern::new(["store", "--watcher", &url]).args(arguments), identity).run()
    };
    let named = |name| authority.client(name, "backends");
    let (quota, billing) = (named("quota"), authority.server_for(&["billing.apps.svc"]));

    call(&quota, &["set", "limits", "k", "v"]).exits(0);
    call(&billing, &["set", "invoices", "k", "v"]).exits(0);
    for (identity, arguments, reason) in [
        (&quota, &["get", "invoices", "k"][..], "does not describe"),
        (&quota, &["clear", "invoices"], "does not describe"),
        (&quota, &["list", "postern.dev/schedules"], "does not describe"),
        (&quota, &["export"], "may not survey"),
        (&billing, &["remove", "limits", "k"], "the backend quota describes first"),
        (&named("gateway"), &["get", "limits", "k"], "a gateway may not"),
        (&named("down"), &["get", "limits", "k"], "until the watcher has reached"),
        (&named("last"), &["get", "maybe-taken", "k"], "until the backend down"),
        (&named("stranger"), &["get", "limits", "k"], "neither `admin` nor a backend"),
    ] {
        let error = call(identity, arguments).exits(2).stderr;
        assert!(error.contains(reason), "{arguments:?}: {error}");
    }
    for capability in ["limits", "invoices"] {
        assert_eq!(call(&named("admin"), &["get", capability, "k"]).exits(0).stdout, "v\n");
    }
}
