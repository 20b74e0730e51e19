//! Tests the recipes, the configuration lines that `probe` suggests for turning the hybrid on. Each
//! real server is probed before and after its recipe is applied, with STARTTLS where it uses that.

use keyshare_endpoint::{MAILBOX_RECIPES, POSTGRES_RECIPES, Recipe, SMTP_RECIPES, WEB_RECIPES};
use serde_json::Value;

use crate::probe::findings;
use crate::sandbox::{HOST, Server};
use crate::servers;

mod debian {
    use super::*;

    #[test]
    #[ignore = "needs Debian 13's packages"]
    fn haproxy_gets_the_hybrid_from_its_recipe() {
        let classical = ["ssl-default-bind-curves X25519:prime256v1"];
        recipe_works("HAProxy", servers::haproxy, &classical, "");
    }

    #[test]
    #[ignore = "needs Debian 13's packages"]
    fn apache_gets_the_hybrid_from_its_recipe() {
        let classical = ["SSLOpenSSLConfCmd Groups X25519:prime256v1"];
        recipe_works("Apache", servers::apache, &classical, "");
    }

    #[test]
    #[ignore = "needs Debian 13's packages"]
    fn postfix_lacks_the_hybrid_by_default_and_gets_it_from_its_recipe() {
        recipe_works("Postfix", servers::postfix, &[], "--starttls smtp");
    }

    #[test]
    #[ignore = "needs Debian 13's packages"]
    fn dovecot_gets_the_hybrid_from_its_recipe_in_imap_and_pop3() {
        for protocol in ["imap", "pop3"] {
            let start = |lines: &[&str]| servers::dovecot(protocol, lines);
            let classical = ["ssl_curve_list = X25519:prime256v1"];
            recipe_works("Dovecot", start, &classical, &format!("--starttls {protocol}"));
        }
    }

    #[test]
    #[ignore = "needs Debian 13's packages"]
    fn postgres_17_has_only_p256_even_with_a_new_openssl() {
        let server = servers::postgres_17(&[]);
        let found = lacks_the_hybrid(&server, "PostgreSQL", "--starttls postgres");
        assert_eq!(accepted_groups(&found), ["secp256r1"], "{found}");
    }
}

mod conda_forge {
    use super::*;

    #[test]
    #[ignore = "needs nginx"]
    fn nginx_gets_the_hybrid_from_its_recipe() {
        recipe_works("nginx", servers::nginx, &["ssl_ecdh_curve X25519:prime256v1;"], "");
    }

    #[test]
    #[ignore = "needs Caddy"]
    fn caddy_gets_the_hybrid_from_its_recipe() {
        recipe_works("Caddy", servers::caddy, &["tls {", "curves x25519 secp256r1", "}"], "");
    }

    #[test]
    #[ignore = "needs PostgreSQL 18"]
    fn postgres_18_lacks_the_hybrid_by_default_and_gets_it_from_its_recipe() {
        recipe_works("PostgreSQL", servers::postgres_18, &[], "--starttls postgres");
    }
}

fn recipe_works(
    software: &str,
    start: impl Fn(&[&str]) -> Server,
    classical_lines: &[&str],
    options: &str,
) {
    lacks_the_hybrid(&start(classical_lines), software, options);

    let (status, found) = probe(&start(recipe_for(software).lines), options);
    assert!(status == 0 && found["hybrid"] == true, "{found}");
    assert_eq!(found["modern_client"]["group"], "X25519MLKEM768", "{found}");
    for classical in ["X25519", "secp256r1", "secp384r1"] {
        assert!(accepted_groups(&found).contains(&classical), "{classical}: {found}");
    }
}

fn lacks_the_hybrid(server: &Server, software: &str, options: &str) -> Value {
    let (status, found) = probe(server, options);
    assert!(status == 1 && found["hybrid"] == false, "{found}");
    let offered = found["recipes"].as_array().into_iter().flatten();
    let recipe = serde_json::to_value(recipe_for(software)).unwrap();
    assert!(Vec::from_iter(offered).contains(&&recipe), "{found}");
    found
}

/// Probes a sandboxed server, and returns the exit status and the JSON. Fails the test unless the
/// probe received and verified the server's certificates.
fn probe(Server { sandbox, .. }: &Server, options: &str) -> (i32, Value) {
    let port = sandbox.port();
    let options = format!("--resolve localhost:{port}:{HOST} {options}");
    let (status, found) = findings(&sandbox.folder, port, &options);
    assert_eq!(found["chain"]["trusted"], true, "{found}\n{}", sandbox.log());
    (status, found)
}

fn accepted_groups(found: &Value) -> Vec<&str> {
    let trials = found["groups"].as_array().unwrap().iter();
    let accepted = trials.filter(|trial| trial["outcome"] == "accepted");
    accepted.map(|trial| trial["group"].as_str().unwrap()).collect()
}

fn recipe_for(software: &str) -> &'static Recipe {
    let all = [WEB_RECIPES, SMTP_RECIPES, MAILBOX_RECIPES, POSTGRES_RECIPES];
    all.into_iter().flatten().find(|recipe| recipe.software == software).unwrap()
}
