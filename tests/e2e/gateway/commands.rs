//! Starting the commands, and failing to.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use postern_tests::{Admission, Authority, Client, Postern, Process, Signal, binary, run};
use serde_json::Value;

use super::fixtures::*;

fn curl_line(server: &Process) -> String {
    server.until("it prints a curl line", || {
        server.stdout().lines().find(|line| line.starts_with("curl ")).map(str::to_owned)
    })
}

#[test]
fn the_curl_line_that_serve_prints_works_when_pasted() {
    let (policies, temporary) =
        (folder(RULES), tempfile::Builder::new().prefix("it's ").tempdir().unwrap());
    for token in [None, Some("chosen-token")] {
        let command = Postern::new(["serve", "--listen", "0", "-p"]).arg(policies.path());
        let command = command.args(token.iter().flat_map(|token| ["--api-path", token]));
        let server = command.env("TMPDIR", temporary.path()).start();
        let line = curl_line(&server);
        assert!(line.contains("--cacert") && line.contains("https://127.0.0.1:"), "{line}");
        let mut shell = Command::new("sh");
        let pasted =
            run(shell.args(["-c", &line]).envs(token.map(|token| ("POSTERN_API_PATH", token))), "");
        let answer: Value = serde_json::from_str(&pasted.exits(0).stdout).unwrap();
        assert_eq!(denial(&answer["response"]), "pin the image");

        server.signal(Signal::TERM);
        assert!(!server.wait().exits(143).stdout.contains("chosen-token"));
        assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn every_flag_has_a_variable_and_help_keeps_the_token() {
    for command in ["gateway", "evaluator", "serve"] {
        let help = Postern::new([command, "--help"]).env("POSTERN_API_PATH", "hush-hush").run();
        let help = help.exits(0).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(!help.contains("hush-hush"));
        let flags = help.split(' ').filter_map(|word| word.strip_prefix("--"));
        for flag in
            flags.map(|flag| flag.trim_end_matches([',', ';', ']'])).filter(|flag| *flag != "help")
        {
            let variable = format!("[env: POSTERN_{}", flag.to_uppercase().replace('-', "_"));
            assert!(help.contains(&variable), "{command} lacks {variable}");
        }
    }
}

#[test]
fn a_command_that_cannot_run_says_why_and_exits_with_2() {
    let (policies, broken) = (folder(RULES), folder(&RULES.replace("message:", "mesage:")));
    let (identity, taken) =
        (Authority::generate().server(), TcpListener::bind("127.0.0.1:0").unwrap());
    let taken = taken.local_addr().unwrap().to_string();
    let gateway = |url, token| {
        let command = gateway([url]).args(["--listen", "0", "--api-path", token]);
        command.args(["--tls-cert", &identity.cert_file, "--tls-key", &identity.key_file])
    };
    let evaluator_on =
        |address| Postern::new(["evaluator", "--listen", address, "-p"]).arg(policies.path());
    let swapped =
        ["--listen", "0", "--tls-cert", &identity.key_file, "--tls-key", &identity.cert_file];
    let local = format!("http://{taken}");
    for (command, reason) in [
        (serve(&broken), "rules.yaml:11"),
        (evaluator(&broken), "mesage"),
        (serve(&policies).args(["--listen", &taken]), "cannot listen on"),
        (serve(&policies).args(swapped), "holds no certificate"),
        (evaluator_on("0.0.0.0:0"), "--grpc-insecure"),
        (gateway(&*taken, "a"), "is not a URL"),
        (gateway(&*local.replace("http", "https"), "a"), "--grpc-cert"),
        (gateway(&*local, "hush hush"), "--api-path"),
        (gateway(&*local, "a").args(["--evaluator", &local]), "given twice"),
    ] {
        let stderr = command.run().exits(2).stderr;
        assert!(stderr.contains(reason) && !stderr.contains("hush"), "{reason}: {stderr}");
    }
}

#[test]
fn an_exception_may_name_a_backend_that_only_the_gateway_knows_unless_it_has_a_condition() {
    let module = |when: &str| {
        let exception = format!(
            "{{apiVersion: postern.dev/v1, kind: Exception, metadata: {{name: e}}, \
             spec: {{rules: [other/pinned], when: {when}}}}}"
        );
        folder(&format!("{RULES}---\n{exception}"))
    };
    let (own, other) = (module("{kind: Pod}"), folder(&RULES.replace("images", "other")));
    let backends = [&own, &other].map(|policies| evaluator(policies).start());
    let urls = backends.each_ref().map(url_of);
    let gateway = |policies: &tempfile::TempDir| {
        gateway(urls.iter().map(String::as_str)).arg("-p").arg(policies.path())
    };
    let admission = Admission::start(gateway(&own));
    assert_eq!(denial(&admission.review("validate", &latest())), "pin the image");
    assert!(serve(&own).run().exits(2).stderr.contains("there is no rule"));

    let conditional = module("{condition: 'true'}");
    let flags = ["--api-path", "a", "--tls-cert", "unread", "--tls-key", "unread"];
    let stderr = gateway(&conditional).args(flags).run().exits(2).stderr;
    assert!(stderr.contains("the evaluator has no rule `other/pinned`"), "{stderr}");
}

#[test]
fn several_threads_serve() {
    let policies = folder(RULES);
    let admission = Admission::start(serve(&policies).env("POSTERN_THREADS", "3"));
    assert_eq!(denial(&admission.review("validate", &latest())), "pin the image");
    admission.server.signal(Signal::TERM);
    admission.server.wait().exits(143);
}

#[test]
fn running_out_of_files_is_survived() {
    let policies = folder(RULES);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 48 && exec "$@""#, "sh"]).arg(binary());
    let arguments = ["evaluator", "--listen", "0", "--admin-listen", "0", "-p"];
    let server = Process::spawn(limited.args(arguments).arg(policies.path()));
    server.address("grpc");
    let admin = server.address("admin");
    let connections: Vec<_> = (0..60).map(|_| TcpStream::connect(admin).unwrap()).collect();
    server.wait_for_log("cannot accept");
    drop(connections);
    assert!(Client::plain().get(&format!("http://{admin}/readyz")).is_ok());
}
